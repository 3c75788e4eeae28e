"""The flags of `testshade`, whose order and `:name=value` modifiers matter in ways that argparse cannot express."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

from batchshade.cli.parser import spell
from batchshade.errors import InputError, did_you_mean


class Flag(NamedTuple):
    operands: str
    summary: str


FLAGS = {
    "layer": Flag("NAME", "name the next shader's layer"),
    "param": Flag("NAME VALUE", "set a parameter of the next shader (:type=T, :interpolated=1, :interactive=1)"),
    "shader": Flag("SHADER LAYER", "add a shader as a named layer"),
    "expr": Flag("CODE", "add a shader with this body, the inputs s and t, and the outputs result and alpha"),
    "group": Flag("FILE_OR_TEXT", "start from a serialised group"),
    "connect": Flag("LAYER OUTPUT LAYER INPUT", "connect two layers"),
    "entry": Flag("LAYER", "run this layer, rather than the last; may be repeated"),
    "groupname": Flag("NAME", "name the group"),
    "inbuffer": Flag("", "compile shaders from source even where a newer .oso exists"),
    "g": Flag("WIDTH HEIGHT", "the size of the grid (default 1 1)"),
    "center": Flag("", "shade at the centres of pixels rather than from corner to corner"),
    "scaleuv": Flag("U V", "multiply u and v"),
    "offsetuv": Flag("U V", "add to u and v"),
    "vary_pdxdy": Flag("", "make the derivatives of P vary"),
    "vary_udxdy": Flag("", "make the derivatives of u vary"),
    "vary_vdxdy": Flag("", "make the derivatives of v vary"),
    "raytype": Flag("NAME", "the type of ray (default camera)"),
    "userdata": Flag("NAME VALUE", "give every point this userdata (:type=T)"),
    "userdata_isconnected": Flag("", "let isconnected count interpolated parameters"),
    "colorspace": Flag("NAME", "the working colour space (default Rec709)"),
    "o": Flag("OUTPUT FILE", "write an output as an image; the file 'null' is not written"),
    "d": Flag("FORMAT", "the images' data format: uint8, uint16, half or float"),
    "print": Flag("", "print the outputs of each point instead of writing images"),
    "preview": Flag("FILE", "draw the outputs in one picture: closures on a ball, values on a square"),
    "show": Flag("OUTPUT", "with --preview, draw only this; may be repeated"),
    "watch": Flag("", "with --preview, draw again whenever a file that it read is saved"),
    "v": Flag("", "print the group"),
    "oslquery": Flag("", "print the group and its parameters"),
    "runstats": Flag("", "print statistics"),
    "engine": Flag("NAME", "interp, jit or auto (default)"),
    "device": Flag("NAME", "cpu (default), cuda or cuda:N"),
    "policy": Flag("NAME", "when the interpreter makes a symbol varying: diverged (default) or all-points-on"),
    "t": Flag("THREADS", "the number of threads (default 0: one for each core)"),
    "iters": Flag("COUNT", "shade the grid this many times"),
    "reparam": Flag("LAYER NAME VALUE", "change an interactive parameter after the first time (:type=T)"),
    "debugnan": Flag("", "report NaNs and infinities"),
    "debuguninit": Flag("", "report the use of uninitialised values"),
    "options": Flag("LIST", "OSL's options, as name=value,name=value"),
    "help": Flag("", "print this"),
}
_OTHER_NAMES = {
    "color-space": "colorspace",
    "res": "g",
    "od": "d",
    "stats": "runstats",
    "scalest": "scaleuv",
    "offsetst": "offsetuv",
    "h": "help",
}
# These choose how OSL goes about its work, and never what a shader computes.
_WITHOUT_EFFECT = {
    **dict.fromkeys(("O0", "O1", "O2", "batched", "groupoutputs", "raytype_opt", "warmup"), Flag("", "")),
    "no-output-placement": Flag("", ""),
    "llvm_opt": Flag("LEVEL", ""),
    "jbufferMB": Flag("SIZE", ""),
}
_HINTS = ("type", "interpolated", "interactive", "lockgeom")
_MODIFIERS = {"param": _HINTS, "reparam": _HINTS, "userdata": ("type",)}


class Given(NamedTuple):
    """One flag on the command line. A bare shader name has the empty name."""

    name: str
    operands: tuple[str, ...]
    modifiers: dict[str, str]


class CommandLine:
    """Where a flag that takes one value is repeated, the last counts."""

    def __init__(self, argv: Sequence[str]) -> None:
        self.given: list[Given] = []
        words = iter(argv)
        for word in words:
            if not word.startswith("-"):
                self.given.append(Given("", (word,), {}))
                continue
            spelling, *modifiers = word.split(":")
            name = spelling.removeprefix("-").removeprefix("-")
            name = _OTHER_NAMES.get(name, name)
            flag = FLAGS.get(name) or _WITHOUT_EFFECT.get(name)
            if flag is None:
                raise InputError(f"the flag '{spelling}' is not supported{did_you_mean(spelling, map(spell, FLAGS))}")
            operands = tuple(islice(words, len(flag.operands.split())))
            if len(operands) < len(flag.operands.split()):
                raise InputError(f"{spelling} takes {flag.operands}")
            self.given.append(Given(name, operands, _modifiers(name, modifiers)))

    def __contains__(self, name: object) -> bool:
        return any(each.name == name for each in self.given)

    def every(self, name: str) -> list[Given]:
        return [each for each in self.given if each.name == name]

    def words(self, name: str, *default: str) -> tuple[str, ...]:
        return self.every(name)[-1].operands if name in self else default

    def choice(self, name: str, *choices: str) -> str:
        """The first choice is the default."""
        (word,) = self.words(name, choices[0])
        if word not in choices:
            raise InputError(f"{spell(name)} takes one of {', '.join(filter(None, choices))}, not '{word}'")
        return word

    def counts(self, name: str, *default: str, least: int) -> list[int]:
        words = self.words(name, *default)
        if not all(word.isdecimal() and len(word) < 11 and int(word) >= least for word in words):
            raise InputError(f"{spell(name)} takes whole numbers from {least} up, not '{' '.join(words)}'")
        return [int(word) for word in words]

    def numbers(self, name: str, *default: str) -> list[float]:
        words = self.words(name, *default)
        try:
            numbers = [float(word) for word in words]
        except ValueError:
            numbers = [math.nan]
        if not all(abs(number) < 1e30 for number in numbers):
            raise InputError(f"{spell(name)} takes finite numbers, not '{' '.join(words)}'")
        return numbers

    def running(self) -> dict[str, Any]:
        """The options of `Group.shade` that say how to run."""
        return {
            "engine": self.choice("engine", "auto", "interp", "jit"),
            "policy": self.choice("policy", "diverged", "all-points-on"),
            "device": self.words("device", "cpu")[0],
            "threads": self.counts("t", "0", least=0)[0],
        }


def _modifiers(flag: str, texts: Sequence[str]) -> dict[str, str]:
    modifiers = dict(text.partition("=")[::2] for text in texts)
    for name, value in modifiers.items():
        if name not in _MODIFIERS.get(flag, ()):
            raise InputError(f"{spell(flag)} has no modifier '{name}'{did_you_mean(name, _MODIFIERS.get(flag, ()))}")
        if name != "type" and value not in ("0", "1"):
            raise InputError(f"the modifier '{name}' of {spell(flag)} takes 0 or 1, not '{value}'")
    return modifiers


def usage() -> str:
    lines = ["usage: batchshade shade [FLAG...] SHADER...", "", "Flags take one dash or two.", ""]
    lines += [f"  {f'{spell(name)} {flag.operands}':36}{flag.summary}" for name, flag in FLAGS.items()]
    lines += ["", "Other names: " + ", ".join(f"{spell(a)} for {spell(b)}" for a, b in _OTHER_NAMES.items())]
    return "\n".join([*lines, "Accepted, without effect: " + ", ".join(map(spell, _WITHOUT_EFFECT))])
