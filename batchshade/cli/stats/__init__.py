"""`batchshade stats`: what `adjust_varying` does on a scene or a shader, under each policy."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from batchshade.api.sources import as_group
from batchshade.cli.render import Parser, scene_of, settings_of
from batchshade.errors import InputError


def run(argv: Sequence[str]) -> int:
    parser = Parser("stats", "Report uniform and varying assignments. Flags take one dash or two.", (160, 120), 2)
    parser.add_argument("source", help="a scene's XML file, or a shader")
    parser.flag("density", "for a shader, the fraction of its grid that is on (default 0.25)", type=float)
    parser.flag("json", "write the figures as JSON too", metavar="FILE")
    parser.flag("html", "write them as a page too, with plots and the annotated source", metavar="FILE")
    given = parser.parse_intermixed_args(argv)

    from batchshade.cli.stats.page import page_of
    from batchshade.cli.stats.tables import text_of
    from batchshade.render.report import group_report, scene_report

    settings = settings_of(given)
    for file in filter(None, (given.json, given.html)):
        if not os.path.isdir(os.path.dirname(file) or "."):
            raise InputError(f"cannot write '{file}': there is no such folder")
    if not given.source.lower().endswith(".xml"):
        density = 0.25 if given.density is None else given.density
        figures = group_report(as_group(given.source), Path(given.source).stem, density, **settings)
    elif given.density is None:
        figures = scene_report(scene_of(given.source, given), **settings)
    else:
        raise InputError("--density is for a shader: in a scene, the rays decide which points are on")
    report = {"source": given.source, "settings": settings} | figures
    print(text_of(report))
    if given.json:
        Path(given.json).write_text(json.dumps(report, indent=1) + "\n")
    if given.html:
        Path(given.html).write_text(page_of(report), "utf-8", "replace")
    return 0
