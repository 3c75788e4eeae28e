"""The `batchshade` command. Each subcommand is a module here, with `run(argv) -> int`, imported only when named."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from batchshade.errors import CompileError, Error, InputError, Location, did_you_mean

SUBCOMMANDS = {
    "compile": "compile a shader to a .oso file, with the flags of oslc",
    "info": "list a shader's parameters, with the flags of oslinfo",
    "shade": "shade a grid of points, with the flags of testshade",
    "render": "path-trace a scene, with the flags of testrender",
    "stats": "report what a scene or a shader keeps uniform, under each policy",
    "bake": "bake a shader's outputs, or a material's inputs, to images",
    "export": "write a group's kernel as an object file, assembly, LLVM IR or PTX, with a C header",
}

# The statuses that a shell gives to a process ended by SIGINT and by SIGPIPE.
_INTERRUPTED, _BROKEN_PIPE = 130, 141


class _StandardOutput(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InputError(f"cannot write to standard output: {error.strerror}") from None


def start() -> NoReturn:
    """The entry point of a process that does nothing else, and so may tune Python for itself."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads spin at start-up, and nothing here needs them
    gc.set_threshold(200_000)  # importing and compiling make many objects that stay
    sys.setswitchinterval(0.0005)  # a helper waits for its thread here to get the GIL, several times for each kernel
    if isinstance(plain := sys.stdout, io.TextIOWrapper) and not plain.isatty():
        # Always buffered, since an unbuffered stream passes over a write that a full disk cuts short.
        buffered = io.BufferedWriter(_StandardOutput(plain.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffered, "utf-8", line_buffering=plain.write_through)
    status: list[int] = []
    atexit.register(_leave, status)  # first, so that it runs after all that the libraries register
    if sys.argv[1:2] == ["render"] or "--preview" in sys.argv:
        _start_helpers_for_a_first_run()
    status.append(main())
    sys.exit(status[0])


def _start_helpers_for_a_first_run() -> None:
    """They get ready on the other cores while this one imports."""
    from batchshade.jit import cache
    from batchshade.jit.compile import helpers

    if cache.is_empty():
        helpers.recruit(2)


def _leave(status: list[int]) -> None:
    """Freeing every object, one by one, would be a tenth of a short run."""
    if status:
        with contextlib.suppress(OSError, Error):
            sys.stderr.flush()
            sys.stdout.flush()
        os._exit(status[0])


def main(argv: Sequence[str] | None = None) -> int:
    warnings.formatwarning = _warning_text
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Sources are UTF-8, and their strings are printed as they were written, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes again at exit, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (Error, OSError) as error:
        print(error if isinstance(error, CompileError) else f"batchshade: error: {error}", file=sys.stderr)
        return 1
    return status


def _warning_text(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, line: str | None = None
) -> str:
    return f"{Location(filename, lineno)}: warning: {message}\n"


def _dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else "--help"
    if name in ("-h", "-help", "--help"):
        print("usage: batchshade SUBCOMMAND [--help] ...\n")
        print("\n".join(f"  {each:10}{summary}" for each, summary in SUBCOMMANDS.items()))
        return 0
    if name in ("-version", "--version"):
        from importlib.metadata import version

        print("batchshade", version("batchshade"))
        return 0
    if name not in SUBCOMMANDS:
        raise InputError(f"unknown subcommand '{name}'{did_you_mean(name, SUBCOMMANDS)}")
    try:
        status: int = importlib.import_module(f"{__name__}.{name}").run(argv[1:])
    except SystemExit as leaving:  # as argparse does after --help
        return int(leaving.code or 0)
    return status
