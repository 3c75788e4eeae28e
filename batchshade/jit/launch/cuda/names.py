"""Devices by name."""

from __future__ import annotations

import functools
import os
import re
from typing import Any

from batchshade.errors import InputError, did_you_mean
from batchshade.jit.launch.cuda.device import Device
from batchshade.jit.launch.cuda.driver import Gpu
from batchshade.jit.launch.cuda.emulator import Emulator


@functools.cache
def _device_named(name: str, process: int) -> Device:
    """A device does not survive a fork."""
    if name == "emulator":
        return Emulator()
    if not (match := re.fullmatch(r"cuda(?::(\d{1,4}))?", name)):
        raise InputError(f"device must be 'cpu', 'cuda' or 'cuda:N', not {name!r}{did_you_mean(name, ['cpu', 'cuda'])}")
    return Gpu(int(match[1])) if match[1] else _device_named("cuda:0", process)


def device_of(device: Any) -> Device:
    return device if isinstance(device, Device) else _device_named(str(device), os.getpid())
