"""LLVM runs in helper processes, so that kernels compile in parallel and no fault of LLVM's can end the host.

Each helper has a thread here, which feeds it from one queue. They start when there is work, and end when there is none.
"""

from __future__ import annotations

import atexit
import contextlib
import os
import pickle
import signal
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, cast

import llvmlite

from batchshade.errors import CompilerCrashError
from batchshade.jit.codegen.target import Target
from batchshade.jit.compile import llvm_worker
from batchshade.support.forks import IN_CHILD, lock_that_forks_wait_for
from batchshade.support.threads import Task, core_count

if TYPE_CHECKING:
    from subprocess import Popen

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
        self.process: Popen[bytes] | None = None

    def serve(self) -> None:
        if _seats.setdefault(self.seat, self) is not self:
            return
        _own.helper = self
        with contextlib.suppress(CompilerCrashError):  # its first job will say so
            self._started()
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
        process = self._started()
        with contextlib.suppress(OSError, EOFError, ValueError):
            rest = memoryview(request)
            while rest:
                rest = rest[cast(IO[bytes], process.stdin).write(rest) :]
            return _read(process.stdout, int.from_bytes(_read(process.stdout, 8)))
        process.kill()
        said = cast(IO[bytes], process.stderr).read().decode(errors="replace").strip()
        self.end()
        raise CompilerCrashError(f"LLVM's process ended with status {process.returncode}{': ' * bool(said)}{said:.500}")

    def _started(self) -> Popen[bytes]:
        import subprocess
        from multiprocessing.spawn import get_executable

        if self.process and self.process.poll() is None:
            return self.process
        self.end()
        # With -S -P it skips start-up files, and is told where llvmlite is. Ctrl-C is not for it.
        command = [get_executable(), "-S", "-P", llvm_worker.__file__, os.path.dirname(llvmlite.__path__[0])]
        try:
            with _starting:
                self.process = subprocess.Popen(
                    command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
        except (OSError, TypeError) as error:
            raise CompilerCrashError(f"a Python process for LLVM could not be started: {error}") from None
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
