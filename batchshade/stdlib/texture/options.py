"""The optional arguments of `texture`, `environment` and `texture3d`."""

from __future__ import annotations

from typing import Any

from batchshade.errors import did_you_mean
from batchshade.lanes import Bool, Float, Int, select
from batchshade.stdlib.call import Call, Ref
from batchshade.stdlib.texture.footprints import Pair
from batchshade.stdlib.texture.layout import Choice
from batchshade.stdlib.texture.probes import Interpolation
from batchshade.stdlib.values import Str, convert, fits
from batchshade.types import COLOR, FLOAT, INT, STRING

OUTPUTS = ("alpha", "errormessage")
_FOR_EACH_AXIS = {"width": FLOAT, "blur": FLOAT, "wrap": STRING}
_TYPES = {axis + name: type_ for name, type_ in _FOR_EACH_AXIS.items() for axis in ("", "s", "t", "r")} | {
    "firstchannel": INT,
    "subimage": INT,
    "fill": FLOAT,
    "interp": STRING,
    "colorspace": STRING,
    "missingcolor": COLOR,
    "missingalpha": FLOAT,
    "time": FLOAT,
    "alpha": FLOAT,
    "errormessage": STRING,
}
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("swidth", "twidth"), 1),
    **dict.fromkeys(("sblur", "tblur", "firstchannel", "subimage"), 0),
    **dict.fromkeys(("swrap", "twrap"), "default"),
    **dict.fromkeys(("subimagename", "colorspace"), ""),
    "interp": "smartcubic",
}


class Options:
    def __init__(self, call: Call, start: int) -> None:
        self.outputs: dict[str, Ref] = {}
        self._values: dict[str, Any] = {}
        for name, given in call.options(start).items():
            if name == "subimage" and given.type == STRING:
                self._values["subimagename"] = given.get()
            elif name in OUTPUTS and given.type == _TYPES[name]:
                self.outputs[name] = given
            elif name in _TYPES and name not in OUTPUTS and fits(given.type, _TYPES[name]):
                names = [axis + name for axis in "str"] if name in _FOR_EACH_AXIS else [name]
                self._values.update(dict.fromkeys(names, convert(given.get(), _TYPES[name])))
            elif name:
                hint = "" if name in _TYPES else did_you_mean(name, _TYPES)
                call.fault(Bool.of(True), '%s has no %s option "%s"%s', call.name, str(given.type), name, hint)

    def _number(self, name: str, default: float) -> Float:
        return Float.of(self._values.get(name, default)).value

    @property
    def width(self) -> Pair:
        return self._number("swidth", 1), self._number("twidth", 1)

    @property
    def blur(self) -> Pair | None:
        blur = self._number("sblur", 0), self._number("tblur", 0)
        return None if blur[0].literal == blur[1].literal == 0 else blur

    @property
    def fill(self) -> Float:
        return self._number("fill", 0)

    @property
    def interpolation(self) -> Int | Interpolation:
        """A Python value where it is constant, so that the filter is traced without the others."""
        name, how = Str.of(self._values.get("interp", "")), Int.of(Interpolation.SMARTCUBIC)
        for each in Interpolation:
            how = select(name == each.name.lower(), int(each), how)
        return how if how.literal is None else Interpolation(how.literal)

    @property
    def choice(self) -> Choice:
        names = ("subimage", "subimagename", "firstchannel", "swrap", "twrap", "rwrap", "colorspace")
        pairs = zip(names, Choice(), strict=True)
        return Choice(*((Str if isinstance(d, str) else Int).of(self._values.get(name, d)) for name, d in pairs))

    def changes(self) -> dict[str, Bool]:
        """For each option that steers the filtering or chooses the texels, whether it differs from its default."""
        return {name: self._values[name] != default for name, default in _DEFAULTS.items() if name in self._values}

    @property
    def expects_missing(self) -> bool:
        return "missingcolor" in self._values or "missingalpha" in self._values

    def missing(self, channels: int) -> list[Float]:
        """The result's channels, and then the alpha, where there is no texture."""
        values = [*(each.value for each in self._values.get("missingcolor", (self.fill,) * 3)), self.fill]
        return [*values[:channels], Float.of(self._values.get("missingalpha", values[channels])).value]
