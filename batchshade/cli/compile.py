"""`batchshade compile`: a shader in any language to `.oso`, with the flags of oslc."""

from __future__ import annotations

import os
import re
import sys
import warnings
from dataclasses import dataclass, field

from batchshade import frontend
from batchshade.cli.parser import refuse
from batchshade.errors import CompileError, Diagnostic, InputError, Location, did_you_mean
from batchshade.frontend import osl
from batchshade.ir import oso
from batchshade.ir.network import Instance
from batchshade.support.drafts import check_writable, write_files
from batchshade.support.files import noting_reads, read_text

USAGE = """\
usage: batchshade compile [options] FILE ...

A .sl file is RenderMan Shading Language, a .mtlx file is MaterialX, a .py file is run as Python for its shader,
and any other is OSL.
Options take one dash or two.
  -o FILE         write here, rather than to NAME.oso, where NAME is the shader's name
  -IFOLDER        also look here for #include files
  -DNAME[=VALUE]  define a macro
  -UNAME          undefine a macro
  -light FILE     a light shader for the light loops of RSL, in place of the default two; may be repeated
  -Werror         treat warnings as errors
  -q              print only errors
  -v              also list the files read
  -E              only preprocess, to standard output
  -embed-source   append the preprocessed source to the .oso
  -MD, -MMD       also write a makefile rule to FILE.d, with or without stdosl.h
  -M, -MM         only print that rule
  -MF FILE        write the rule here
  -MT TARGET      the rule's target
  -O0, -O1, -O2, -O, -Wall, -buffer
                  accepted, with no effect: shaders are optimised when they are linked"""

_OUR_FOLDER = os.path.dirname(frontend.__file__)
_WITH_VALUE = ("o", "light")
# The value of one of these may also be in the same word.
_WITH_JOINED_VALUE = ("MF", "MT", "I", "D", "U")
_RULE_FLAGS = ("M", "MM", "MD", "MMD")
_SWITCHES = (*_RULE_FLAGS, "h", "q", "v", "E", "Werror", "embed-source", "O", "O0", "O1", "O2", "Wall", "buffer")
_LONG_NAMES = {
    "help": "h",
    "dependencies": "M",
    "user-dependencies": "MM",
    "write-dependencies": "MD",
    "write-user-dependencies": "MMD",
}


@dataclass
class _Options:
    files: list[str] = field(default_factory=list)
    switches: set[str] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)
    include_dirs: list[str] = field(default_factory=list)
    lights: list[str] = field(default_factory=list)
    defines: dict[str, str | None] = field(default_factory=dict)


def run(argv: list[str]) -> int:
    options = _parse(argv)
    if not argv or "h" in options.switches:
        print(USAGE)
        return 0
    if not options.files:
        raise InputError("compile needs the name of a source file")
    if len(options.files) > 1 and options.values:
        raise InputError(f"-{next(iter(options.values))} applies to one source file, but there are several")
    given = {*options.switches, *options.values, *(["light"] if options.lights else [])}
    if given.isdisjoint(_RULE_FLAGS):
        refuse(("MF", "MT"), given, "without -M, -MM, -MD or -MMD")
    if not given.isdisjoint(("E", "M", "MM")):
        refuse(["embed-source"], given, "where no .oso is written")
    if given & {"M", "MD"}:
        refuse(("MM", "MMD"), given, "with -M or -MD, which list stdosl.h too")
    if "E" in given and given.isdisjoint(_RULE_FLAGS):
        refuse(("o", "light"), given, "with -E, which prints the preprocessed source")
    if "q" in given:
        refuse(["v"], given, "with -q, which prints only errors")
    for file in options.files:
        if frontend.language_of(file) != "rsl":
            refuse(["light"], given, f"for '{file}', which is not RSL")
        if options.defines and _has_no_preprocessor(file):
            raise InputError(f"-D and -U have no meaning for '{file}', which has no macros")
    written: list[str] = []
    for file in dict.fromkeys(options.files):
        _compile(file, options, written)
    return 0


def _parse(argv: list[str]) -> _Options:
    """By hand, since argparse cannot tell `-MFout.d` from `-M` with other flags."""
    options, words = _Options(), iter(argv)
    for word in words:
        flag = word.removeprefix("-").removeprefix("-")
        flag = _LONG_NAMES.get(flag, flag)
        if not word.startswith("-"):
            options.files.append(word)
        elif flag in _SWITCHES:
            options.switches.add(flag)
        elif name := flag if flag in _WITH_VALUE else next(filter(flag.startswith, _WITH_JOINED_VALUE), ""):
            value = flag[len(name) :] or next(words, "")
            if not value:
                raise InputError(f"option '{word}' needs a value")
            if name == "I":
                options.include_dirs.append(value)
            elif name == "light":
                options.lights.append(value)
            elif name in ("D", "U"):
                macro, equals, body = value.partition("=")
                options.defines[macro] = None if name == "U" else body if equals else "1"
            else:
                options.values[name] = value
        else:
            known = [f"-{each}" for each in (*_SWITCHES, *_LONG_NAMES) if len(each) > 2]
            raise InputError(f"compile does not support the option '{word}'{did_you_mean(word, known)}")
    return options


def _compile(file: str, options: _Options, written: list[str]) -> None:
    """`written` has the files that this command has made so far."""
    switches, values = options.switches, options.values
    settings = osl.Settings(
        include_dirs=options.include_dirs, defines=options.defines, warnings_are_errors="Werror" in switches
    )
    with noting_reads() as read, warnings.catch_warnings(record=True) as caught:  # MaterialX's are Python's warnings
        result = _translate(file, options, settings)
    severity = "error" if "Werror" in switches else "warning"
    noted = [Diagnostic(Location(each.filename, each.lineno), str(each.message), severity) for each in caught]
    if noted and "Werror" in switches:
        raise CompileError(noted)
    if "q" not in switches:
        for warning in (*result.warnings, *noted):
            print(warning, file=sys.stderr)
    path, _ = frontend.split_material(file)
    # Our own files are read only once in a process, so they are listed only as the compiler reports them.
    others = (each for each in read if os.path.isfile(each) and not each.startswith(_OUR_FOLDER))
    by_place: dict[str, str] = {}
    for each in (path, *result.dependencies, *others):
        by_place.setdefault(os.path.realpath(each), each)
    sources = list(by_place.values())
    if "v" in switches:
        print("\n".join(f"Read {each}" for each in sources))
    stem, files = os.path.splitext(path)[0], list[tuple[str, str]]()
    output = values.get("o", f"{result.program.name if isinstance(result, osl.Compiled) else stem}.oso")
    if isinstance(result, osl.Compiled):
        embedded = f"%preprocessed_source\n{_preprocess(file, settings).text}" if "embed-source" in switches else ""
        files.append((output, oso.write(result.program) + embedded))
    if switches.intersection(_RULE_FLAGS):
        listed = [each for each in sources if switches & {"M", "MD"} or each != osl.STDOSL]
        needs = " \\\n  ".join(map(_for_make, listed))
        rule = f"{values.get('MT') or _for_make(output)}: {needs}\n"
        if "MF" in values or switches & {"MD", "MMD"}:
            files.append((values.get("MF", f"{stem}.d"), rule))
        else:
            print(rule, end="")
    names = [name for name, _ in files]
    check_writable([*(name for name in names if os.path.realpath(name) in written), *names], sources)
    write_files(dict(files))
    written += map(os.path.realpath, names)
    if isinstance(result, osl.Compiled):
        if "q" not in switches:
            print(f"Compiled {file} -> {output}")
    elif "E" in switches:
        print(result.text, end="")


def _has_no_preprocessor(file: str) -> bool:
    return frontend.split_material(file)[0].lower().endswith((".py", ".mtlx")) or frontend.is_asset_file(file)


def _translate(file: str, options: _Options, settings: osl.Settings) -> osl.Compiled | osl.Preprocessed:
    programs = [frontend.load(frontend.find(name), include_dirs=options.include_dirs) for name in options.lights]
    if options.switches & {"E", "M", "MM"}:
        return _preprocess(file, settings)
    if _has_no_preprocessor(file):
        return osl.Compiled(frontend.load(file, include_dirs=options.include_dirs), (), ())
    lights = [Instance(program.name, program) for program in programs]
    return frontend.compile_source(read_text(file), file, frontend.language_of(file), lights or None, **settings)


def _preprocess(file: str, settings: osl.Settings) -> osl.Preprocessed:
    path, material = frontend.split_material(file)
    if path.lower().endswith(".mtlx"):
        from batchshade.frontend import materialx

        return osl.Preprocessed(materialx.source(path, material, settings["include_dirs"]), (), ())
    if frontend.is_asset_file(file):
        raise InputError(f"'{path}' holds materials, and has no source for -E, -M or -MM to work on")
    text = read_text(file)
    if file.lower().endswith(".py"):
        return osl.Preprocessed(text, (), ())
    if frontend.language_of(file) == "osl":
        return osl.preprocess_source(text, file, **settings)
    from batchshade.frontend import rsl

    return rsl.preprocess_source(text, file, **settings)


def _for_make(path: str) -> str:
    return re.sub(r"[ \t#]", r"\\\g<0>", path).replace("$", "$$")
