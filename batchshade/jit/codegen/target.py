"""The processor that code is generated for."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from batchshade.jit.compile.llvm_thread import in_llvm
from batchshade.support.forks import cached_property


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @cached_property
    def register_lanes(self) -> int:
        return 16 if self.has("avx512f") else 8 if self.has("avx2") else 4


@functools.cache
def host_target() -> Target:
    return in_llvm(_host_target)


def _host_target() -> Target:
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features().flatten()
    if "+avx2" in features:
        features += ",+fast-gather"  # without it, LLVM scalarises gathers on AMD, which is slower to compile and to run
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
