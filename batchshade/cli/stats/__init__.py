"""`batchshade stats`: what `adjust_varying` does on a scene or a shader, under each policy."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

from batchshade.cli.parser import flags_in, refuse
from batchshade.cli.render import SceneParser, folders_of, scene_of, settings_of
from batchshade.cli.sources import group_in
from batchshade.errors import InputError
from batchshade.runtime.renderer import Renderer
from batchshade.support.drafts import check_writable, write_files
from batchshade.textures import Textures


def run(argv: Sequence[str]) -> int:
    parser = SceneParser("stats", "Report uniform and varying assignments. Flags take one dash or two.", (160, 120), 2)
    parser.add_argument("source", help="a scene's XML file, or a shader")
    parser.flag("density", "for a shader, the fraction of its grid that is on (default 0.25)", type=float)
    parser.flag("json", "write the figures as JSON too", metavar="FILE")
    parser.flag("html", "write them as a page too, with plots and the annotated source", metavar="FILE")
    given = parser.parse_intermixed_args(argv)

    from batchshade.cli.stats.page import page_of
    from batchshade.cli.stats.tables import text_of
    from batchshade.render.report import group_report, scene_report

    settings = settings_of(given)
    check_writable(filter(None, (given.json, given.html)), [given.source])
    if not given.source.lower().endswith(".xml"):
        refuse(["bounces"], flags_in(given), "for a shader")
        density, folders = 0.25 if given.density is None else given.density, folders_of(given)
        group, renderer = group_in(given.source, folders), Renderer(textures=Textures(search_paths=folders))
        figures = group_report(group, Path(given.source).stem, density, renderer, **settings)
    elif given.density is None:
        figures = scene_report(scene_of(given.source, given), **settings)
    else:
        raise InputError("--density is for a shader: in a scene, the rays decide which points are on")
    report = {"source": given.source, "settings": settings} | figures
    print(text_of(report))
    files = {given.json: json.dumps(report, indent=1) + "\n"} if given.json else {}
    write_files(files | ({given.html: page_of(report)} if given.html else {}))
    return 0
