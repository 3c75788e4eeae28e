"""The report's tables, which the terminal and the page both show."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from batchshade.api.group import POLICIES
from batchshade.render.ledger import SET_UP
from batchshade.render.report import DEFAULT_POLICY, OLD_POLICY, Report, promotions

_MAX_LINES = 12
KEYS = {"group": "group", "bounce": "bounce", "raytype": "ray type"}


class Table(NamedTuple):
    """Each column has an upper and a lower heading. The first `labels` columns are text, and the rest numbers."""

    title: str
    headings: list[tuple[str, str]]
    rows: list[list[str]]
    labels: int = 1


def label_of(row: Report, key: str) -> str:
    return "set-up" if key == "bounce" and row[key] == SET_UP else str(row[key])


def _under_each_policy(*names: str) -> list[tuple[str, str]]:
    return [(policy, name) for policy in POLICIES for name in names]


def _figures(own: Report) -> list[str]:
    return [f"{own['uniform_assignments']:,}", f"{own['varying_assignments']:,}", f"{own['seconds']:.3f}"]


def batches_table(title: str, rows: list[Report], *keys: str) -> Table:
    headings = [("", name) for name in (*map(KEYS.__getitem__, keys), "batches", "points on", "density")]
    cells = [
        [
            *(label_of(row, key) for key in keys),
            *(f"{row['batches']:,}", f"{row['active_points']:,}", f"{row['density']:.1%}"),
            *(cell for policy in POLICIES for cell in _figures(row["policies"][policy])),
            f"{row['jit_seconds']:.3f}",
        ]
        for row in rows
    ]
    return Table(
        title, [*headings, *_under_each_policy("uniform", "varying", "seconds"), ("jit", "seconds")], cells, len(keys)
    )


def headline(report: Report) -> str:
    new, old = (report["policies"][policy]["render_seconds"] for policy in (DEFAULT_POLICY, OLD_POLICY))
    return (
        f"Batches are {report['density']:.1%} full. "
        f"The interpreter is {old / max(new, 1e-9):.2f}x as fast under {DEFAULT_POLICY} as under {OLD_POLICY}."
    )


def tables_of(report: Report) -> Iterator[Table]:
    totals = [
        [f"interp, {name}", *_figures(own), f"{own['render_seconds']:.3f}"] for name, own in report["policies"].items()
    ]
    totals.append(["jit", "", "", *(f"{report['jit'][key]:.3f}" for key in ("seconds", "render_seconds"))])
    headings = [
        ("", "engine"),
        ("assignments", "uniform"),
        ("assignments", "varying"),
        ("seconds", "shading"),
        ("seconds", "in all"),
    ]
    yield Table("Totals", headings, totals)
    for key, name in KEYS.items():
        yield batches_table(f"By {name}", report[f"by_{key}"], key)
    causes = "promoted_by_value", "promoted_by_divergence"
    worst = [
        [
            f"{line['file']}:{line['line']}",
            *(f"{line['policies'][policy][cause]:,}" for policy in POLICIES for cause in causes),
        ]
        for line in report["lines"][:_MAX_LINES]
        if any(promotions(line, policy) for policy in POLICIES)
    ]
    yield Table("Lines that promote most", [("", "line"), *_under_each_policy("by value", "by runflags")], worst)
    stories = [[each["group"], each["story"], f"{each['points']:,}"] for each in report["auto"]]
    yield Table("Under the engine auto", [("", "group"), ("", "engine"), ("", "points")], stories, 2)


def _text(table: Table) -> str:
    upper = [
        top if top != before else ""
        for (top, _), (before, _) in zip(table.headings, [("", ""), *table.headings], strict=False)
    ]
    rows = [upper] * any(upper) + [[lower for _, lower in table.headings], *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(width) if at < table.labels else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
    return "\n".join([table.title, *(f"  {line}".rstrip() for line in lines)])


def text_of(report: Report) -> str:
    return "\n\n".join([f"{report['source']}: {headline(report)}", *map(_text, tables_of(report)), *report["log"]])
