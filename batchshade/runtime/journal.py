"""Reads the journal: what shaders printed, and the faults that they met."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from batchshade.errors import Location
from batchshade.runtime.closure_text import closure_text
from batchshade.runtime.host import Host
from batchshade.runtime.renderer import Renderer
from batchshade.runtime.tape import Handles, Tape
from batchshade.stdlib.call import Entry, Splice
from batchshade.stdlib.formatting import format_values
from batchshade.stdlib.interning import text_of

MAX_FAULTS_A_LINE = 16


class LogEntry(NamedTuple):
    """`kind` is "print", "warning" or "error". A fault is listed at its first point, with the `count` of its kind."""

    kind: str
    text: str
    point: int
    location: Location
    layer: str
    shader: str
    count: int = 1  # type: ignore[assignment]

    def __str__(self) -> str:
        if self.kind == "print":
            return self.text
        others = f", {self.count} times in all" if self.count > 1 else ""
        where = f"shader {self.shader}, layer {self.layer}, point {self.point}{others}"
        return f"{Location(*self.location[:2])}: {self.kind}: {self.text.rstrip()} ({where})\n"


class Log(list[LogEntry]):
    """In point order. As a string, it is everything as the command line shows it."""

    @property
    def errors(self) -> list[LogEntry]:
        return [entry for entry in self if entry.kind == "error"]

    @property
    def printed(self) -> str:
        return "".join(entry.text for entry in self if entry.kind == "print")

    def __str__(self) -> str:
        return "".join(map(str, self))


class Line(NamedTuple):
    """A formatted record. `key` is the same for the faults that are reported as one."""

    entry: LogEntry
    key: tuple[Any, ...] | None = None
    file: str | None = None


def read_journal(tape: Tape, points: NDArray[np.int32], heads: Handles, host: Host) -> list[Line]:
    """The lines of one piece, from each point's latest record."""
    only_faults = all(layout.site.is_fault for layout in tape.layouts if isinstance(layout.site, Entry))
    if not only_faults:
        counts = dict.fromkeys(range(len(heads)), 1)
    elif (heads == heads[0]).all():
        counts = {int(points.argmin()): len(heads)}
    else:
        # A fault on every point is common, as when a texture is missing, so points that say the same are read once.
        order = points.argsort()  # those that ran again come last
        _, first, repeats = np.unique(_signatures(tape, heads[order]), return_index=True, return_counts=True)
        counts = dict(zip(order[first].tolist(), repeats.tolist(), strict=True))
    lines = []
    for position in sorted(counts, key=points.__getitem__):
        for site, values in _records(tape, int(heads[position])):
            host.check_deadline()
            lines.append(_line(site, values, int(points[position]), counts[position], tape, host.renderer))
    return lines


def _signatures(tape: Tape, heads: Handles) -> NDArray[np.uint64]:
    """A hash of the sites and strings in each journal."""
    totals = np.zeros(len(heads), np.uint64)
    handles, owners = heads, np.arange(len(heads))
    while len(live := np.flatnonzero(handles)):
        earlier = []
        for site, positions, columns in tape.read(handles.take(live)):
            own = owners.take(live.take(positions))
            earlier += [(column, own) for column in columns[: 2 if isinstance(site, Splice) else 1]]
            if isinstance(site, Entry):
                mixed = np.full(len(own), hash(site) % 2**64, np.uint64)
                for column in _texts(site, columns):
                    mixed = (mixed ^ column.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
                    mixed ^= mixed >> np.uint64(32)
                np.add.at(totals, own, mixed)
        handles, owners = (np.concatenate(each) for each in zip(*earlier, strict=True))
    return totals


def _bases(site: Entry) -> list[str]:
    """The base type of each value after the previous record's handle."""
    return ["string", *(type_.base for type_ in site.types for _ in range(type_.size))]


def _texts(site: Entry, values: list[Any]) -> list[Any]:
    return [value for value, base in zip(values[1:], _bases(site), strict=True) if base == "string"]


def _records(tape: Tape, head: int) -> Iterator[tuple[Entry, list[Any]]]:
    def chain(handle: int) -> list[tuple[Any, list[Any]]]:
        latest_first = []
        while handle:
            latest_first.append(tape.read_one(handle))
            handle = latest_first[-1][1][0]
        return latest_first

    pending, spliced = chain(head), set()
    while pending:
        site, values = pending.pop()
        if isinstance(site, Entry):
            yield site, values
        elif site not in spliced:
            spliced.add(site)
            pending += chain(values[1])


def _line(site: Entry, values: list[Any], point: int, count: int, tape: Tape, renderer: Renderer) -> Line:
    text, *scalars = (
        text_of(value)
        if base == "string"
        else closure_text(tape, value, renderer.closures)
        if base == "closure"
        else value
        for value, base in zip(values[1:], _bases(site), strict=True)
    )
    skipped = site.kind == "file"
    message = format_values(text, site.types[skipped:], scalars[skipped:])
    entry = LogEntry(site.kind, message, point, site.location, site.layer, site.shader, count)
    key = (site.layer, site.location[:2], *_texts(site, values)) if site.is_fault else None
    return Line(entry, key, scalars[0] if skipped else None)


def compile_log(lines: Iterable[Line], renderer: Renderer) -> Log:
    """Merges repeated faults, and carries out `fprintf`."""
    log, files = Log(), _Files(renderer)
    positions: dict[tuple[Any, ...], int] = {}
    kinds_by_line: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
    for entry, key, file in lines:
        if file is not None:
            refusal = files.append(file, entry.text)
            if not refusal:
                continue
            entry, key = entry._replace(kind="error", text=refusal), (entry.layer, entry.location[:2], file)
        if key:
            kinds = kinds_by_line.setdefault(key[:2], [])
            if key not in positions and len(kinds) == MAX_FAULTS_A_LINE:
                key = kinds[-1]
            if key in positions:
                log[positions[key]] = log[positions[key]]._replace(count=log[positions[key]].count + entry.count)
                continue
            kinds.append(key)
            positions[key] = len(log)
        log.append(entry)
    return log


class _Files:
    def __init__(self, renderer: Renderer) -> None:
        self._folder = None if renderer.writable_folder is None else Path(renderer.writable_folder).resolve()

    def append(self, name: str, text: str) -> str:
        """Why not, if the text could not be written."""
        if self._folder is None:
            return f'fprintf may not write "{name}": give the renderer a writable_folder'
        try:
            path = (self._folder / name).resolve()
            if not path.is_relative_to(self._folder) or (path.exists() and not path.is_file()):
                return f'fprintf may not write "{name}", which is not a plain file inside {self._folder}'
            with path.open("a", encoding="utf-8", errors="surrogateescape") as file:
                file.write(text)
        except (OSError, ValueError) as error:
            return f'fprintf cannot write "{name}": {error}'
        return ""
