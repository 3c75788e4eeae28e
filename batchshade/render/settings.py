"""How a scene is rendered."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from batchshade.api.group import ENGINES, POLICIES
from batchshade.errors import InputError
from batchshade.jit.codegen.width import WIDTHS
from batchshade.jit.compile.promotion import POINTS_WORTH_A_KERNEL
from batchshade.support.threads import core_count

VIEWS = ("albedo", "normals", "geonormals", "utangents", "vtangents", "uvs")
_LIMITS = {
    "width": (1, 65535),
    "height": (1, 65535),
    "samples": (1, 1 << 24),
    "seed": (0, 2**31 - 1),
    "threads": (0, 1024),
}


def check_whole_numbers(owner: object, limits: Mapping[str, tuple[int, int]]) -> None:
    for name, (least, most) in limits.items():
        if not isinstance(value := getattr(owner, name), int) or not least <= value <= most:
            raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")


@dataclass(frozen=True)
class Settings:
    """`samples` are for each pixel. `view` shows one of `VIEWS`, times `view_scale`, in place of the lit picture.

    The rest leave the picture as it is. `threads` of 0 is one for each core, and `lanes` is the width of the
    renderer's own kernels. With `itemizes` every batch is timed, and with `counts` its assignments are counted too.
    """

    width: int = 640
    height: int = 480
    samples: int = 1
    seed: int = 0
    time: float = 0.0
    jitter: bool = True
    view: str | None = None
    view_scale: float = 1.0
    engine: str = "auto"
    policy: str | None = None
    threads: int = 0
    lanes: int | None = None
    itemizes: bool = False
    counts: bool = False

    def __post_init__(self) -> None:
        check_whole_numbers(self, _LIMITS)
        for name in ("time", "view_scale"):
            if not isinstance(value := getattr(self, name), int | float) or not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value!r}")
        choices = {"view": (None, *VIEWS), "engine": ENGINES, "policy": (None, *POLICIES), "lanes": (None, *WIDTHS)}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} must be one of {', '.join(map(str, allowed))}, not {getattr(self, name)!r}")

    @property
    def compiles_first(self) -> bool:
        """Whether the groups' kernels are sure to pay, so that they are compiled before the render starts."""
        paths = self.width * self.height * self.samples
        return self.engine == "jit" or (self.engine == "auto" and paths >= POINTS_WORTH_A_KERNEL)

    @property
    def thread_count(self) -> int:
        return self.threads or core_count()
