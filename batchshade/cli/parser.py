"""What the subcommands' parsers share."""

from __future__ import annotations

import argparse
from collections.abc import Container, Iterable
from typing import Any, NoReturn

from batchshade.errors import InputError
from batchshade.stdlib.color.ocio import name_in_ocio
from batchshade.stdlib.color.working_space import CHROMATICITIES
from batchshade.textures import Textures


class Parser(argparse.ArgumentParser):
    def __init__(self, name: str, description: str | None = None, **options: Any) -> None:
        super().__init__(f"batchshade {name}", description=description, allow_abbrev=False, add_help=False, **options)
        self.flag("help h", "print this", action="help")

    def flag(self, names: str, summary: str, **options: Any) -> None:
        """One that takes one dash or two, under each of these names."""
        spellings = names.split()
        options.setdefault("dest", spellings[0].replace("-", "_"))
        self.add_argument(*(f"{'-' * min(len(name), 2)}{name}" for name in spellings), help=summary, **options)
        others = (f"{'-' * (3 - min(len(name), 2))}{name}" for name in spellings)
        self.add_argument(*others, help=argparse.SUPPRESS, **options)

    def color_space_flag(self) -> None:
        """Its value, `color_space`, is for `Renderer(color_space=)`."""
        summary = "the working colour space, such as ACEScg (default Rec709)"
        self.flag("color-space colorspace", summary, choices=CHROMATICITIES, default="Rec709", metavar="NAME")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see '{self.prog} --help'")


def textures_for(color_space: str, folders: Iterable[str]) -> Textures:
    """On the command line, a lookup's "colorspace" option converts to the working space."""
    return Textures(search_paths=folders, working_space=name_in_ocio(color_space))


def spell(name: str) -> str:
    return f"-{name}" if len(name) == 1 or name[0].isupper() else f"--{name}"


def refuse(names: Iterable[str], given: Container[str], when: str) -> None:
    """A flag that would be ignored is an error."""
    for name in names:
        if name in given:
            raise InputError(f"{spell(name)} has no meaning {when}")


def flags_in(given: argparse.Namespace) -> set[str]:
    """Those that were given, of the flags whose default is None or False."""
    return {name.replace("_", "-") for name, value in vars(given).items() if value is not None and value is not False}
