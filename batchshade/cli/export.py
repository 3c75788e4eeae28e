"""`batchshade export`: a group's kernel and its C header, for a renderer that has no Python."""

from __future__ import annotations

import os

from batchshade.api import Group
from batchshade.api.sources import GROUP_EXTENSION
from batchshade.cli.parser import Parser, flags_in, refuse
from batchshade.cli.shade.flags import CommandLine
from batchshade.cli.shade.layers import network_of
from batchshade.cli.shade.options import LAZINESS, Options
from batchshade.errors import InputError
from batchshade.export import SUFFIXES, export
from batchshade.export.processors import SYSTEMS
from batchshade.runtime.renderer import Renderer
from batchshade.support.drafts import check_writable, write_files
from batchshade.support.files import noting_reads

_GROUP_FLAGS = (
    *("layer", "param", "shader", "expr", "group", "connect", "entry", "groupname", "inbuffer"),
    *("options", "colorspace", "debugnan", "debuguninit", "userdata_isconnected"),
)


def _parser() -> Parser:
    parser = Parser(
        "export",
        usage="%(prog)s [FLAG...] SHADER... | FILE.oslgroup",
        epilog=f"The group is given as to 'batchshade shade', with {', '.join(f'--{f}' for f in _GROUP_FLAGS)}.",
    )
    add = parser.add_argument
    add("--target", default="object", choices=SUFFIXES, help="what to write (default object)")
    add("-o", metavar="FILE", help="where to write it (default: the shader's name, with the target's suffix)")
    add("--header", metavar="FILE", help="where to write the header (default: beside it, as .h)")
    add("--name", help="the start of every C name (default: the last shader's name)")
    add(
        "--cpu",
        "--arch",
        metavar="NAME",
        help="native (default), x86-64-v3, aarch64, ...; for ptx, sm_75 (default), ...",
    )
    add("--system", choices=SYSTEMS, help="the operating system (default: this one)")
    add("--output", action="append", metavar="NAME", help="an output; may be repeated (default: the last shader's)")
    add("--uniform", action="append", default=[], metavar="PATTERN", help="inputs with one value for all points")
    add("--varying", action="append", default=[], metavar="PATTERN", help="inputs with a value for each point")
    add("--contiguous", action="store_true", help="promise a stride of 4 bytes in every array, which is faster")
    return parser


def run(argv: list[str]) -> int:
    parser = _parser()
    given, rest = parser.parse_known_args(argv)
    if not argv:
        parser.print_help()
        return 0
    line = CommandLine(rest)
    line.given = [
        f._replace(name="group") if not f.name and f.operands[0].endswith(GROUP_EXTENSION) else f for f in line.given
    ]
    for flag in line.given:
        if flag.name not in ("", *_GROUP_FLAGS):
            parser.error(f"the flag '{flag.name}' has no meaning for export")
    options = Options(line)
    options.refuse_all_but("colorspace", "userdata_isconnected", *LAZINESS, command="export")
    if given.target == "ptx":
        refuse(["system"], flags_in(given), "with --target ptx")
    with noting_reads() as sources:
        network = network_of(line, options)
    exported = export(
        Group.from_network(network, checks=options.checks),
        given.target,
        outputs=given.output,
        name=given.name,
        processor=given.cpu,
        system=given.system,
        uniform=given.uniform,
        varying=given.varying,
        contiguous=given.contiguous,
        renderer=Renderer(color_space=options.texts["colorspace"]),
    )
    code = given.o or exported.name + SUFFIXES[given.target]
    header = given.header or os.path.splitext(code)[0] + ".h"
    if os.path.realpath(code) == os.path.realpath(header):
        raise InputError(f"the code and the header would both be written to {code}")
    check_writable([code, header], sources)
    write_files({code: exported.code, header: exported.header})
    return 0
