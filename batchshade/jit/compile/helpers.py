"""LLVM runs in helper processes, so that kernels compile in parallel and no fault of LLVM's can end the host.

Each helper has a thread here, which feeds it from one queue. They start when there is work, and end when there is none.
A host that cannot start Python, such as a frozen program, compiles on those threads instead.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import IO, cast

import llvmlite

from batchshade.errors import CompilerCrashError
from batchshade.jit.codegen.target import Target
from batchshade.jit.compile import llvm_worker
from batchshade.support.forks import IN_CHILD, lock_that_forks_wait_for
from batchshade.support.llvm import in_llvm
from batchshade.support.threads import Task, core_count

MAX_HELPERS = 8  # one Python thread cannot write IR for more
_IDLE_SECONDS = 20

_jobs = SimpleQueue[Task[bytes]]()
_seats: dict[int, _Helper] = {}
_own = threading.local()
# A child of `fork` must close its copies of the pipes, so it must know of them all.
_starting = lock_that_forks_wait_for()


class _Helper:
    def __init__(self, seat: int) -> None:
        self.seat, self.is_busy = seat, False
        self.process: subprocess.Popen[bytes] | None = None
        self._is_ready, self._can_start = False, True

    def serve(self) -> None:
        if _seats.setdefault(self.seat, self) is not self:
            return
        _own.helper = self
        self._start()
        with contextlib.suppress(Empty):
            while job := _jobs.get(timeout=_IDLE_SECONDS):
                self.is_busy = True
                recruit()
                job.run()
                self.is_busy = False
        del _seats[self.seat]
        self.end()
        recruit()

    def generate(self, request: bytes) -> bytes:
        if not (process := self._start()):
            return in_llvm(llvm_worker.generate, *pickle.loads(request))
        with contextlib.suppress(OSError, EOFError, ValueError):
            self._is_ready = self._is_ready or _read(process.stdout, 1) == llvm_worker.READY
            rest = memoryview(request)
            while rest:
                rest = rest[cast(IO[bytes], process.stdin).write(rest) :]
            return _read(process.stdout, int.from_bytes(_read(process.stdout, 8)))
        process.kill()
        said = cast(IO[bytes], process.stderr).read().decode(errors="replace").strip()
        self.end()
        if not self._is_ready and process.returncode == llvm_worker.FAILED:  # it could not import llvmlite
            self._can_start = False
            return self.generate(request)
        raise CompilerCrashError(f"LLVM's process ended with status {process.returncode}{': ' * bool(said)}{said:.500}")

    def _start(self) -> subprocess.Popen[bytes] | None:
        if self.process and self.process.poll() is None:
            return self.process
        self.end()
        self.process, self._is_ready = None, False
        if self._can_start and (python := _python()):
            # With -S -P it skips start-up files, and is told where llvmlite is. Ctrl-C is not for it.
            with contextlib.suppress(OSError), _starting:
                self.process = subprocess.Popen(
                    [python, "-S", "-P", llvm_worker.__file__, os.path.dirname(llvmlite.__path__[0])],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        return self.process

    def end(self) -> None:
        if process := self.process:
            process.kill()
            process.wait()
            self.close_pipes()

    def close_pipes(self) -> None:
        if process := self.process:
            for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
                pipe.close()


def _python() -> str | None:
    """In an application that embeds Python, `sys.executable` may be the application, which must not be run again."""
    spawn = sys.modules.get("multiprocessing.spawn")  # such an application may have named a real Python there
    path = os.fsdecode((spawn.get_executable() if spawn else sys.executable) or "")
    is_python = re.search(r"python|py(\.exe)?$", os.path.basename(path), re.IGNORECASE)
    return path if is_python and not getattr(sys, "frozen", False) else None


def _read(pipe: IO[bytes] | None, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (pipe and (part := pipe.read(size - len(data)))):
            raise EOFError
        data += part
    return bytes(data)


def recruit(expected: int = 0) -> None:
    """Start helpers for the jobs that wait, and for so many more, which then need not wait for Python to start."""
    wanted = _jobs.qsize() + expected - sum(not each.is_busy for each in list(_seats.values()))
    free = [seat for seat in range(min(core_count(), MAX_HELPERS)) if seat not in _seats]
    for seat in free[: max(wanted, 0)]:
        Task(_Helper(seat).serve).start()


def submit(text: str, target: Target, *, assembly: bool = False, then: Callable[[bytes], object] = id) -> Task[bytes]:
    """It gives an object file, or assembly text. `then` gets that too, even if nobody waits for it any more."""
    request = pickle.dumps((text, (target.triple, target.cpu, target.features), assembly))

    def work() -> bytes:
        then(code := cast(_Helper, _own.helper).generate(request))
        return code

    _jobs.put(job := Task(work))
    recruit()
    return job


def generate(text: str, target: Target, *, assembly: bool = False) -> bytes:
    return submit(text, target, assembly=assembly).result(recruit)


@atexit.register
def _end_all() -> None:
    for helper in list(_seats.values()):
        helper.end()


def _disown_all() -> None:
    global _jobs
    _jobs = SimpleQueue()
    while _seats:
        helper = _seats.popitem()[1]
        helper.close_pipes()
        if helper.process:
            helper.process.returncode = -signal.SIGTERM  # it is the parent's to wait for


IN_CHILD.append(_disown_all)
