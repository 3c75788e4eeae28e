"""The processors and operating systems that can be named. LLVM ends the process on a name that it cannot use."""

from __future__ import annotations

import sys

from batchshade.errors import InputError, did_you_mean
from batchshade.jit.codegen.gpu import gpu_target
from batchshade.jit.codegen.target import X86_LEVELS, Target, host_target

_AVX2, _AVX512 = X86_LEVELS["x86-64-v3"], X86_LEVELS["x86-64-v4"]
PROCESSORS = {
    **dict.fromkeys(("x86-64", "x86-64-v2"), ("x86_64", "")),
    **dict.fromkeys(("x86-64-v3", "haswell", "skylake", "alderlake", "znver2", "znver3"), ("x86_64", _AVX2)),
    **dict.fromkeys(
        ("x86-64-v4", "skylake-avx512", "icelake-server", "sapphirerapids", "znver4", "znver5"), ("x86_64", _AVX512)
    ),
    **dict.fromkeys(("aarch64", "neoverse-n1", "neoverse-v1", "neoverse-v2", "apple-m1"), ("aarch64", "")),
}
GPUS = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120")
SYSTEMS = {"linux": "unknown-linux-gnu", "macos": "apple-macosx11.0", "windows": "pc-windows-msvc"}
_OWN_SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def ptx_target(processor: str | None) -> Target:
    if processor not in (None, *GPUS):
        raise InputError(f"unknown GPU architecture '{processor}': choose one of {', '.join(GPUS)}")
    return gpu_target(processor or GPUS[0])


def cpu_target(processor: str | None, system: str | None) -> Target:
    """By default, this machine's."""
    system = system or _OWN_SYSTEM
    if system not in SYSTEMS:
        raise InputError(f"the system must be {', '.join(SYSTEMS)}, not '{system}'{did_you_mean(system, SYSTEMS)}")
    if processor is None or processor == "native":
        own = host_target()
        return Target(f"{own.triple.split('-')[0]}-{SYSTEMS[system]}", own.cpu, own.features)
    if processor not in PROCESSORS:
        raise InputError(f"unknown processor '{processor}': choose native or one of {', '.join(PROCESSORS)}")
    architecture, features = PROCESSORS[processor]
    return Target(f"{architecture}-{SYSTEMS[system]}", "generic" if processor == "aarch64" else processor, features)
