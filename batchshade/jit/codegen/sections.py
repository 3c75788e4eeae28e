"""Cuts a long kernel into functions of a bounded length, since LLVM's time grows with the square of a function's.

A section has one way in, and leaves by a tail call to another. What two of them share lies in a frame on the kernel's
stack. This works on the text of any control flow, as the code has slots where LLVM would have phis.
"""

from __future__ import annotations

import bisect
import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

from batchshade.jit.codegen.code import Code

LENGTH = 5000  # lines; each cut costs a packet some loads and stores
_VALUE, _LABEL = re.compile(r"%v\d+"), re.compile(r"label %(\w+)")
_SLOT = re.compile(r"(%v\d+) = alloca (.+), i32 (\d+)")
_PARAMS = "ptr %block, ptr %frame"


def finish_kernel(code: Code, head: str, *parts: list[str]) -> None:
    """As `Code.finish`, for a function that takes `%block` and gives an i32."""
    if sum(map(len, parts)) <= LENGTH:
        code.finish(head, *parts)
        return
    lines = [line for line in itertools.chain(code.slots, *parts) if " = alloca " not in line]
    places = {line[:-1]: at for at, line in enumerate(lines) if line[-1] == ":"}
    spans = list(itertools.pairwise([*_starts(lines, places), len(lines)]))
    frame = _Frame(code, [lines[start:end] for start, end in spans])
    code.module.definitions.append(frame.declaration)
    for start, end in spans:
        body = frame.used_by(lines[start:end]) + ["br label %onward"] * (end < len(lines))
        places["onward"] = end
        for label in dict.fromkeys(_LABEL.findall("\n".join(body))):
            if not start <= places[label] < end:
                call = f"%{label}.result = musttail call i32 @section{places[label]}({_PARAMS})"
                body += [f"{label}:", call, f"ret i32 %{label}.result"]
        code.module.define(f"internal i32 @section{start}({_PARAMS})", body)
    code.module.define(head, ["%frame = alloca %shared", f"%result = call i32 @section0({_PARAMS})", "ret i32 %result"])


def _starts(lines: Sequence[str], places: dict[str, int]) -> list[int]:
    """Every `LENGTH` lines, though not within a short loop, and wherever a jump arrives from another section."""
    sources = defaultdict[int, list[int]](list)
    for at, line in enumerate(lines):
        for label in _LABEL.findall(line):
            sources[places[label]].append(at)
    starts, loop_end = [0], 0
    for at in range(1, len(lines)):
        jumps = sources.get(at, [at])
        is_long_loop = jumps[-1] - at > LENGTH
        if jumps[0] < starts[-1] or is_long_loop or (at - starts[-1] >= LENGTH and at > loop_end):
            starts.append(at)
        if not is_long_loop:
            loop_end = max(loop_end, jumps[-1])
    # A jump into the middle of a short loop cuts it after all, and then its first block is reached from elsewhere.
    while cut_off := {at for at, jumps in sources.items() if at not in starts and _is_cut(starts, at, *jumps)}:
        starts = sorted({*starts, *cut_off})
    return starts


def _is_cut(starts: Sequence[int], *places: int) -> bool:
    return bisect.bisect(starts, min(places)) != bisect.bisect(starts, max(places))


class _Frame:
    """It has a field for each value and slot that several sections use, and for each slot whose address is taken."""

    def __init__(self, code: Code, sections: Sequence[Sequence[str]]) -> None:
        self._slots = {name: f"[{count} x {type_}]" for name, type_, count in _SLOT.findall("\n".join(code.slots))}
        self._types = code.types | self._slots
        homes, shared = dict[str, int](), dict[str, None]()
        for index, section in enumerate(sections):
            for line in section:
                for name in _VALUE.findall(line):
                    is_address_taken = name in self._slots and not line.endswith(f" {name}, align 1")
                    if homes.setdefault(name, index) != index or is_address_taken:
                        shared[name] = None
        by_type = sorted(shared, key=self._types.__getitem__)  # for less padding
        self._fields = {name: field for field, name in enumerate(by_type)}
        self.declaration = f"%shared = type {{{', '.join(self._types[name] for name in by_type)}}}"

    def used_by(self, section: Sequence[str]) -> list[str]:
        """The section, loading the values of others at its start, and storing each of its own as soon as it has it."""
        defined = [line.partition(" = ")[0] for line in section]
        own, lines = set(defined), list[str]()
        for name in dict.fromkeys(_VALUE.findall("\n".join(section))):
            if name in self._slots:
                lines.append(f"{name} = {self._place(name) if name in self._fields else 'alloca ' + self._types[name]}")
            elif name in self._fields:
                lines.append(f"{name}.at = {self._place(name)}")
                if name not in own:
                    lines.append(f"{name} = load {self._types[name]}, ptr {name}.at")
        if section[0][-1] == ":":
            lines.append(f"br label %{section[0][:-1]}")
        for name, line in zip(defined, section, strict=True):
            lines.append(line)
            if name in self._fields:  # volatile, or LLVM searches all the stores for merges
                lines.append(f"store volatile {self._types[name]} {name}, ptr {name}.at")
        return lines

    def _place(self, name: str) -> str:
        return f"getelementptr %shared, ptr %frame, i32 0, i32 {self._fields[name]}"
