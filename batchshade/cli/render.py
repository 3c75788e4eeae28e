"""`batchshade render`: path-trace a scene, with the flags of `testrender`."""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from batchshade.api.group import ENGINES, POLICIES
from batchshade.assets.images import check_image
from batchshade.cli.parser import Parser, flags_in, refuse, textures_for
from batchshade.cli.shade.flags import CommandLine
from batchshade.cli.shade.options import Options
from batchshade.cli.shade.printing import Printer
from batchshade.errors import InputError
from batchshade.jit.codegen.width import WIDTHS

if TYPE_CHECKING:  # importing the tracer takes too long for --help
    from batchshade.render import Scene
    from batchshade.render.ledger import Ledger

# These choose how OSL goes about its work, and never what is rendered.
_WITHOUT_EFFECT = {"O0": 0, "O1": 0, "O2": 0, "debug": 0, "debug2": 0, "warmup": 0, "llvm_opt": 1, "texoptions": 1}
_VIEWS = {
    "normals": "shading normals",
    "geonormals": "geometric normals",
    "utangents": "direction of dPdu",
    "vtangents": "direction of dPdv",
    "uvs": "u and v",
}
_INTERRUPTED = 130


class SceneParser(Parser):
    """With the flags that every command that renders takes."""

    def __init__(self, name: str, description: str, size: tuple[int, int], aa: int) -> None:
        super().__init__(name, description)
        self.flag(
            "res r",
            f"the picture's size (default {size[0]} {size[1]})",
            nargs=2,
            type=int,
            default=size,
            metavar=("WIDTH", "HEIGHT"),
        )
        self.flag("aa", f"trace N by N paths for each pixel (default {aa})", type=int, default=aa, metavar="N")
        self.flag("seed", "another seed gives other noise (default 0)", type=int, default=0, metavar="N")
        self.flag("time", "the shaders' time (default 0)", type=float, default=0.0)
        self.flag("bounces", "the most bounces, in place of the scene's max_bounces", type=int, metavar="N")
        self.flag("path", "folders to search for shaders and textures", action="append", default=[], metavar="FOLDERS")


def folders_of(given: argparse.Namespace) -> list[str]:
    return [each for path in given.path for each in path.split(os.pathsep)]


def scene_of(file: str, given: argparse.Namespace, folders: Sequence[str] = (), **options: Any) -> Scene:
    from batchshade.render import load_scene

    if (given.bounces or 0) < 0:
        raise InputError(f"--bounces takes a number from 0 up, not {given.bounces}")
    scene = load_scene(file, search_paths=[*folders_of(given), *folders], **options)
    scene.max_bounces = scene.max_bounces if given.bounces is None else min(given.bounces, 2**31 - 1)
    for warning in scene.warnings:
        print(warning, file=sys.stderr)
    return scene


def settings_of(given: argparse.Namespace) -> dict[str, Any]:
    if given.aa < 1:
        raise InputError(f"--aa takes a number from 1 up, not {given.aa}")
    return {
        "width": given.res[0],
        "height": given.res[1],
        "samples": given.aa**2,
        "seed": given.seed,
        "time": given.time,
    }


def _parser() -> Parser:
    parser = SceneParser("render", "Path-trace a scene. Flags take one dash or two.", (640, 480), 1)
    parser.add_argument("scene", help="a scene's XML file")
    parser.add_argument("image", help="the picture to write, such as out.exr or out.png")
    parser.flag("t", "the number of threads (default 0: one for each core)", type=int, metavar="THREADS")
    parser.flag("engine", "what runs the shaders (default auto)", choices=ENGINES, default="auto")
    parser.flag("policy", "when the interpreter makes a symbol varying (default diverged)", choices=POLICIES)
    parser.flag("lanes", "the width of all kernels", type=int, choices=WIDTHS)
    parser.color_space_flag()
    parser.flag("no-jitter", "send every ray through the centre of its pixel", action="store_true")
    parser.flag("albedo", "show the albedo, times this", type=float, metavar="SCALE")
    for view, what in _VIEWS.items():
        parser.flag(view, f"show the {what}", action="store_true")
    parser.flag("cluster", "render on Dask workers", metavar="ADDRESS|local:N")
    parser.flag("resume", "go on from the tiles that an interrupted render finished", action="store_true")
    parser.flag("tile-paths", "the paths in each unit of work (default 2097152)", type=int, metavar="N")
    parser.flag("iters", "render this many times", type=int, default=1, metavar="N")
    parser.flag(
        "runstats stats profile v", "print each stage's time, and when each group was promoted", action="store_true"
    )
    parser.flag("debugnan", "report NaNs and infinities in shaders", action="store_true")
    parser.flag("options", "OSL's options, as name=value,name=value", action="append", default=[], metavar="LIST")
    for name, operands in _WITHOUT_EFFECT.items():
        parser.flag(name, argparse.SUPPRESS, action="store" if operands else "store_true")
    return parser


def run(argv: Sequence[str]) -> int:
    given = _parser().parse_intermixed_args(argv)

    from batchshade.render import Tracer, render_to_file

    started, is_timed, flags = time.perf_counter(), given.runstats or given.iters > 1, flags_in(given)
    views = [view for view in ("albedo", *_VIEWS) if getattr(given, view)]
    if len(views) > 1:
        raise InputError(f"--{views[0]} and --{views[1]} each replace the lit picture: give only one")
    if given.iters < 1 or (given.albedo or 0) < 0:
        raise InputError("--iters takes a number from 1 up" if given.iters < 1 else "--albedo takes no negative number")
    if is_timed:
        refuse(("cluster", "resume", "tile-paths"), flags, "with --runstats or --iters, which time one whole render")
    if "cluster" in flags:
        refuse(["t"], flags, "with --cluster, whose workers have their own threads")
    settings = [each for text in given.options for each in text.split(",") if not each.startswith("statistics:")]
    words = ["--colorspace", given.color_space, "--options", ",".join(settings), *["--debugnan"] * given.debugnan]
    options = Options(CommandLine(words))
    options.refuse_all_but("colorspace", "searchpath:texture", "error_repeats", command="render")
    check_image(given.image)
    folders = options.folders("searchpath:shader") + options.folders("searchpath:texture")
    scene = scene_of(given.scene, given, folders, checks=options.checks, width=given.lanes)
    scene.color_space = options.texts["colorspace"]
    chosen: dict[str, Any] = dict(
        on_log=Printer(repeats=options.switches["error_repeats"]).log,
        textures=textures_for(scene.color_space, filter(None, scene.folders)),
        view=views[0] if views else None,
        view_scale=given.albedo or 1,
        jitter=not given.no_jitter,
        engine=given.engine,
        policy=given.policy,
        threads=given.t or 0,
        lanes=given.lanes,
        **settings_of(given),
    )
    tracer = Tracer(scene, **chosen)
    film = tracer.film()
    total = film.counts.size * tracer.settings.samples
    try:
        if is_timed:
            for _ in range(given.iters):
                tracer.render(film := tracer.film())
            film.save(given.image)
        else:
            tiling = {
                name: getattr(given, name)
                for name in ("cluster", "resume", "tile_paths")
                if name.replace("_", "-") in flags
            }
            render_to_file(scene, given.image, film=film, progress=sys.stderr.isatty(), **tiling, **chosen)
    except KeyboardInterrupt:
        # Pixels with no samples are black, and such a picture is worth less than any that it would replace.
        if film.counts.all() or (film.counts.any() and not os.path.exists(given.image)):
            film.save(given.image)
            outcome = f"{given.image} has {film.counts.sum() / total:.0%} of its samples"
        else:
            outcome = f"{given.image} was not written, since some pixels have no samples yet"
        print(f"\nbatchshade: interrupted; {outcome}", file=sys.stderr)
        sys.stdout.flush()
        os._exit(_INTERRUPTED)  # an orderly exit would wait for whatever is being compiled
    if given.runstats:
        print(*_statistics(tracer.ledger, total, time.perf_counter() - started), sep="\n", file=sys.stderr)
    return 0


def _statistics(ledger: Ledger, paths: int, seconds: float) -> Iterator[str]:
    yield f"rendered {paths:,} paths in {seconds:.2f} s"
    yield "processor time by stage:"
    yield from (f"  {stage:14}{own:8.3f} s" for stage, own in sorted(ledger.stage_seconds.items()))
    yield "points shaded by group:"
    yield from (f"  {name:28}{points:14,}  {ledger.story(name)}" for name, points in ledger.points.most_common())
