"""The report as one HTML file, with no scripts. It is built as a tree, so that users' text can only be text."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import lxml.builder  # type: ignore[import-not-found]
import lxml.html

from batchshade.api.group import POLICIES
from batchshade.cli.stats.tables import KEYS, Table, batches_table, headline, label_of, tables_of
from batchshade.errors import Error
from batchshade.render.report import DEFAULT_POLICY, OLD_POLICY, Report, promotions
from batchshade.support.files import read_text

# A .oso file may name any file as its source.
_SOURCES = (".osl", ".h", ".sl", ".py")
_MAX_BARS = 12
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_COLORS = {DEFAULT_POLICY: "#1f77b4", OLD_POLICY: "#e07b00", "jit": "#2a9d55", "density": "#777777"}
_STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; color: #222; background: #fff; max-width: 76em; margin: 2em auto;
       padding: 0 1em; overflow-wrap: anywhere }
section, details { overflow-x: auto } summary { cursor: pointer; font-weight: 600; margin: .5em 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .1em .6em; text-align: right } .text { text-align: left } th[colspan] { text-align: center }
thead { border-bottom: 1px solid #888 } tbody tr:hover { outline: 1px solid #ccc }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(19em, 1fr)); gap: 1em 2em }
figure { margin: 0 } figcaption { font-weight: 600 }
.bars { display: grid; grid-template-columns: fit-content(9em) 1fr; gap: .35em .6em; font-size: 12px }
.bars div div { display: flex; gap: .4em; align-items: center; line-height: 1.1; white-space: nowrap }
.bar, .key { display: inline-block; height: .85em; min-width: 1px } .key { width: .85em; margin: 0 .3em 0 .8em }
.source td { padding: 0 .6em; font: 13px/1.35 ui-monospace, monospace; white-space: pre }
"""
E: Any = lxml.builder.ElementMaker(
    typemap={str: lambda parent, text: _add_text(parent, _CONTROLS.sub("\ufffd", text))},
    makeelement=lxml.html.html_parser.makeelement,
)


def _add_text(parent: Any, text: str) -> None:
    if len(parent):
        parent[-1].tail = (parent[-1].tail or "") + text
    else:
        parent.text = (parent.text or "") + text


def _table(table: Table, tints: Mapping[int, float] = {}) -> Any:
    def cells(tag: str, row: list[str]) -> Iterator[Any]:
        is_text = (at < table.labels or table.headings[at][1] == "source" for at in range(len(row)))
        return (E(tag, cell, {"class": "text"} if text else {}) for cell, text in zip(row, is_text, strict=True))

    spans = (E.th(top, colspan=str(len(list(run)))) for top, run in itertools.groupby(top for top, _ in table.headings))
    rows = (
        E.tr(*cells("td", row), {"style": f"background: rgba(224, 123, 0, {tints[at]:.2f})"} if tints.get(at) else {})
        for at, row in enumerate(table.rows)
    )
    return E.table(E.thead(E.tr(*spans), E.tr(*cells("th", [lower for _, lower in table.headings]))), E.tbody(*rows))


def _plot(title: str, report: Report, key: str, series: Callable[[Report], Mapping[str, float]], form: str) -> Any:
    rows = report[f"by_{key}"][:_MAX_BARS]
    longest = max((value for row in rows for value in series(row).values()), default=0) or 1

    def bar(name: str, value: float) -> Any:
        style = f"width: {75 * value / longest:.1f}%; background: {_COLORS[name]}"
        return E.div(E.span({"class": "bar", "style": style}), format(value, form), title=name)

    parts = ((E.span(label_of(row, key)), E.div(*itertools.starmap(bar, series(row).items()))) for row in rows)
    return E.figure(E.figcaption(f"{title}, by {KEYS[key]}"), E.div({"class": "bars"}, *itertools.chain(*parts)))


def _uniform_share(row: Report) -> dict[str, float]:
    counts = {name: (own["uniform_assignments"], own["varying_assignments"]) for name, own in row["policies"].items()}
    return {name: uniform / max(uniform + varying, 1) for name, (uniform, varying) in counts.items()}


def _seconds(row: Report) -> dict[str, float]:
    return {name: own["seconds"] for name, own in row["policies"].items()} | {"jit": row["jit_seconds"]}


def _sources(report: Report) -> Iterator[Any]:
    files: dict[str, dict[int, Report]] = defaultdict(dict)
    for line in report["lines"]:
        files[line["file"]][line["line"]] = line
    most = max((promotions(line, OLD_POLICY) for line in report["lines"]), default=0) or 1
    headings = [("", "line"), *(("promotions", policy) for policy in POLICIES), ("", "source")]
    for place, (file, lines) in enumerate(files.items()):
        texts = dict.fromkeys(sorted(lines), "")
        with contextlib.suppress(Error, OSError):
            texts = dict(enumerate(read_text(file).split("\n"), 1)) if file.endswith(_SOURCES) else texts
        counts = [
            [promotions(lines[number], policy) if number in lines else 0 for policy in POLICIES] for number in texts
        ]
        rows = [
            [str(number), *(f"{count:,}" if count else "" for count in own), text.rstrip()]
            for (number, text), own in zip(texts.items(), counts, strict=True)
        ]
        table = _table(
            Table(file, headings, rows, 0), {at: 0.5 * (own[-1] / most) ** 0.5 for at, own in enumerate(counts)}
        )
        yield E.details({"class": "source"}, {} if place else {"open": ""}, E.summary(file), table)


def page_of(report: Report) -> str:
    title = f"adjust_varying in {report['source']}"
    legend = (
        part
        for name in (*POLICIES, "jit")
        for part in (E.span({"class": "key", "style": f"background: {_COLORS[name]}"}), name)
    )
    plots = (
        _plot("Batch density", report, "bounce", lambda row: {"density": row["density"]}, ".1%"),
        _plot("Assignments that stay uniform", report, "bounce", _uniform_share, ".0%"),
        _plot("Seconds of shading", report, "group", _seconds, ".3f"),
    )
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.meta({"http-equiv": "Content-Security-Policy", "content": "default-src 'none'; style-src 'unsafe-inline'"}),
        E.title(title),
        E.style(_STYLE),
    )
    body = E.body(
        E.h1(title),
        E.p("{width} by {height}, with {samples} samples each. ".format(**report["settings"]), headline(report)),
        *map(E.pre, report["log"]),
        E.p(*legend),
        E.div({"class": "plots"}, *plots),
        *(E.section(E.h2(table.title), _table(table)) for table in tables_of(report)),
        E.details(E.summary("Every group, bounce and ray type"), _table(batches_table("", report["rows"], *KEYS))),
        E.h2("Source"),
        *_sources(report),
    )
    return str(lxml.html.tostring(E.html(head, body, lang="en"), encoding="unicode", doctype="<!DOCTYPE html>"))
