"""Shaders, groups and results as HTML."""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from batchshade.api import Group, Result, Shader
from batchshade.assets.encoding import Encoding
from batchshade.display.picture import Picture, displayed
from batchshade.display.previews import preview
from batchshade.errors import Error
from batchshade.ir.shader import Kind
from batchshade.runtime.closure_tables import ClosureTables

_PANEL, _LARGEST_IMAGE, _SECONDS_TO_SHADE = 256, 512, 10
_LONGEST_CELL, _LONGEST_NOTE, _ROWS_SHOWN = 200, 2000, 3


def html_of(shown: Shader | Group | Result) -> str:
    if isinstance(shown, Result):
        table = _table(repr(shown).strip("<>"), ("output", "type", "values"), _output_rows(shown))
        return "".join(_images(shown)) + table + _note(str(shown.log))
    if isinstance(shown, Shader):
        rows = (
            (each.name, "output " * each.is_output + each.type, each.default, each.metadata.get("help"))
            for each in shown.params.values()
        )
        return _previewed(shown) + _table(f"{shown.kind} {shown.name}", ("parameter", "type", "default", "help"), rows)
    return _previewed(shown) + _table(repr(shown).strip("<>"), ("parameter", "type", "value", ""), _setting_rows(shown))


def _previewed(source: Shader | Group) -> str:
    try:
        picture = preview(source, size=_PANEL, timeout=_SECONDS_TO_SHADE)
    except Error as error:
        return _note(f"No picture: {error}")
    return _figure(picture) + _note("".join(map(str, picture.log.errors)))


def _setting_rows(group: Group) -> Iterator[Sequence[Any]]:
    layers = group.network.layers
    sources = {
        end[:2]: f"from {layers[start.layer].name}.{start.symbol.name}" for start, end in group.network.connections
    }
    for number, layer in enumerate(layers):
        for name, symbol in layer.program.parameters.items():
            if symbol.kind is Kind.PARAM and not symbol.fields:
                setting = layer.setting(symbol)
                scalars = setting.values or (() if symbol.init else symbol.values)
                value = ", ".join(f"{each:g}" if isinstance(each, float) else repr(each) for each in scalars)
                kind = "interactive" if setting.interactive else "interpolated" if setting.interpolated else ""
                yield f"{layer.name}.{name}", layer.type_of(symbol), sources.get((number, symbol), value), kind


def _output_rows(result: Result) -> Iterator[Sequence[Any]]:
    for name, type_ in result.outputs:
        value = result[name]
        if isinstance(value, ClosureTables):
            yield name, type_, ", ".join(f"{len(table)} {kind}" for kind, table in value.items())
        elif isinstance(value, np.ndarray):
            yield name, type_, np.array2string(value, precision=4, threshold=8, edgeitems=_ROWS_SHOWN, separator=", ")
        else:
            yield name, type_, value


def _images(result: Result) -> Iterator[str]:
    """Of a grid's outputs. A large one is thinned, to keep the notebook small."""
    if not result.shape or not all(result.shape):
        return
    stride = -(-max(result.shape) // _LARGEST_IMAGE)
    for name, type_ in result.outputs:
        if (type_.is_float_based or type_.base == "int") and type_.size <= 4 and isinstance(result[name], np.ndarray):
            values = result[name].reshape(*result.shape, -1)[::stride, ::stride].astype(np.float32)
            encoding = Encoding("uint8", type_.base == "color", type_.base == "normal")
            yield _figure(Picture(displayed(values, encoding, "Rec709"), [name]))


def _figure(picture: Picture) -> str:
    image = f'<img src="data:image/png;base64,{base64.b64encode(picture.encoded()).decode()}">'
    caption = f"<figcaption>{escape(', '.join(picture.outputs))}</figcaption>"
    return f'<figure style="display:inline-block;margin:4px">{image}{caption}</figure>'


def _table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    def row(tag: str, cells: Sequence[Any]) -> str:
        texts = ("" if cell is None else escape(str(cell)[:_LONGEST_CELL]) for cell in cells)
        return "<tr>" + "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><caption>{escape(caption)}</caption>{row('th', headings)}{body}</table>"


def _note(text: str) -> str:
    return f"<pre>{escape(text[:_LONGEST_NOTE])}</pre>" if text else ""
