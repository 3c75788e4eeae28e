"""`--options`: the settings of OSL's shading system that change what shaders do."""

from __future__ import annotations

import os
import re

from batchshade.cli.shade.flags import CommandLine
from batchshade.errors import InputError, did_you_mean
from batchshade.stdlib.call import Checks
from batchshade.stdlib.color.working_space import xyz_matrices

_SWITCHES = {
    "range_checking": True,
    "debug_nan": False,
    "debug_uninit": False,
    "error_repeats": False,
    "userdata_isconnected": False,
    "lazylayers": True,
    "lazyglobals": True,
    "lazyunconnected": True,
    "lazyerror": True,
    "lazytrace": True,
}
_CHECKS = ("range_checking", "debug_nan", "debug_uninit")
LAZINESS = tuple(name for name in _SWITCHES if name.startswith("lazy"))
_TEXTS = {"colorspace": "Rec709", "searchpath:shader": "", "searchpath:texture": ""}
_FROM_FLAGS = {"debugnan": "debug_nan", "debuguninit": "debug_uninit", "userdata_isconnected": "userdata_isconnected"}
# These steer OSL's own optimiser and its dumps.
_WITHOUT_EFFECT = re.compile(r"(opt|llvm|dump)_\w+|optimize|lazy_userdata")


class Options:
    def __init__(self, line: CommandLine) -> None:
        self.switches = _SWITCHES | {option: True for flag, option in _FROM_FLAGS.items() if flag in line}
        self.texts = _TEXTS | {"colorspace": line.words("colorspace", _TEXTS["colorspace"])[0]}
        self.names_a_color_space = "colorspace" in line
        for given in line.every("options"):
            for setting in re.findall(r'(?:"[^"]*"|[^,])+', given.operands[0]):
                name, _, value = setting.partition("=")
                self._set(name.strip(), value.strip().strip('"'))
        xyz_matrices(self.texts["colorspace"])  # an unknown name is refused now, whether or not a shader asks

    @property
    def checks(self) -> Checks:
        return Checks(*(self.switches[name] for name in _CHECKS))

    def refuse_all_but(self, *heeded: str, command: str) -> None:
        for name, value in (self.switches | self.texts).items():
            if name not in (*_CHECKS, "searchpath:shader", *heeded) and value != (_SWITCHES | _TEXTS)[name]:
                raise InputError(f"the option '{name}' has no meaning for {command}")

    def folders(self, name: str) -> list[str]:
        return [folder for folder in self.texts[name].split(os.pathsep) if folder]

    def _set(self, name: str, value: str) -> None:
        if name in _TEXTS:
            self.texts[name] = value
            self.names_a_color_space |= name == "colorspace"
        elif name in _SWITCHES:
            if not value.isdecimal():
                raise InputError(f"the option '{name}' takes 0 or 1, not '{value}'")
            self.switches[name] = bool(value.strip("0"))
        elif not _WITHOUT_EFFECT.fullmatch(name):
            raise InputError(f"the option '{name}' is not supported{did_you_mean(name, _SWITCHES | _TEXTS)}")
