"""The processor that code is generated for."""

from __future__ import annotations

import functools
import os
import re
from dataclasses import dataclass

from batchshade.errors import InputError
from batchshade.support.forks import cached_property
from batchshade.support.llvm import in_llvm

# LLVM derives a processor's features from its name. These are the ones that our own emitter looks for.
_AVX2 = "+avx2,+fma,+f16c,+fast-gather"
X86_LEVELS = {"x86-64": "", "x86-64-v2": "", "x86-64-v3": _AVX2, "x86-64-v4": f"{_AVX2},+avx512f"}


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f",+{feature}," in f",{self.features},"

    @cached_property
    def register_lanes(self) -> int:
        return 16 if self.has("avx512f") else 8 if self.has("avx2") else 4

    @property
    def lacks_fma(self) -> bool:
        return self.triple.startswith("x86") and not self.has("fma")


@functools.cache
def host_target() -> Target:
    """This processor, or the lesser one that `BATCHSHADE_CPU` names."""
    own = in_llvm(_host_target)
    if not (level := os.environ.get("BATCHSHADE_CPU")):
        return own
    levels = [name for name, features in X86_LEVELS.items() if all(map(own.has, re.findall(r"\+([^,]+)", features)))]
    if not own.triple.startswith("x86_64") or level not in levels:
        choices = f"one of {', '.join(levels)}" if own.triple.startswith("x86_64") else "unset"
        raise InputError(f"on this processor BATCHSHADE_CPU must be {choices}, not '{level}'")
    return Target(own.triple, level, X86_LEVELS[level])


def _host_target() -> Target:
    import llvmlite.binding as llvm

    triple, features = llvm.get_process_triple(), llvm.get_host_cpu_features().flatten()
    if "+avx2" in features:
        features += ",+fast-gather"  # without it, LLVM scalarises gathers on AMD, which is slower to compile and to run
    # LLVM's loader aborts on some relocations of Windows' own object format.
    return Target(triple + "-elf" * ("windows" in triple), llvm.get_host_cpu_name(), features)
