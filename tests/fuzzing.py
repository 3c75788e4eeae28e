"""Feeds a parser damaged inputs. Each must be accepted, or refused with one of our errors, in little time and memory.

A test file defines a `Target` and calls `check` on a few hundred inputs; tools/fuzz.py runs any number.
"""

import faulthandler
import gc
import multiprocessing
import os
import resource
import signal
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

import mutation
import numpy as np
import psutil

import batchshade as bs

_MEMORY_BYTES = 3 << 30
# For a deadlock, or a loop in native code, which the timer's handler cannot interrupt.
_STALL_SECONDS = 120


@dataclass(frozen=True)
class Target:
    """`run` takes one input. It may return a word, to be counted in place of "accepted"."""

    samples: Sequence
    run: Callable
    mutate: Callable = mutation.mutate
    cpu_seconds: float = 5

    def input(self, seed):
        return self.mutate(Random(seed), self.samples)


@dataclass
class Finding:
    details: str
    seeds: list[int] = field(default_factory=list)


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    findings: dict[str, Finding] = field(default_factory=dict)

    def add(self, seed, outcome, details):
        self.counts["findings" if details else outcome] += 1
        if details:
            self.findings.setdefault(outcome, Finding(details)).seeds.append(seed)

    def summary(self):
        counts = {"accepted": 0, "refused": 0, "findings": 0} | self.counts
        return f"{self.counts.total()} inputs: " + ", ".join(f"{count} {word}" for word, count in counts.items())

    def __str__(self):
        parts = [
            f"{kind}, {len(it.seeds)} times, seeds {it.seeds[:8]}\n{it.details}" for kind, it in self.findings.items()
        ]
        return "\n".join([*parts, self.summary()])


class OutOfTime(BaseException):
    """Not an Exception, so that no handler in the code under test takes it."""


def check(target, count):
    """The body of a test. It fails too if the inputs are all refused, since they would then try little."""
    report = Report()
    for result in results(target, range(count)):
        report.add(*result)
    assert not report.findings, str(report)
    assert report.counts["refused"] < count


def shade_alike(group, engines):
    """For the end of a `run`: a group that was accepted shades, to the same values on each engine, or says why not."""
    u = np.array([0, 0.25, 0.5, 1, 3])
    batch = bs.Batch(u=bs.Dual(u, 0.1, 0), v=0.5, P=np.outer(u, (1, 2, 3)), N=(0, 0, 1), I=(0.6, 0, -0.8))
    try:
        first, *others = [
            group.shade(batch, engine=engine, timeout=0.3 if engine == "interp" else 60) for engine in engines
        ]
    except bs.ShadeError:
        return "stopped while shading"
    except bs.Error:
        return "refused when linked"
    for other in others:
        for output in first.outputs:
            if output.type.base != "closure":
                np.testing.assert_array_equal(other[output.name], first[output.name])
        assert other.log.printed == first.log.printed
    return "shaded"


def results(target, seeds):
    """Yield each seed with its outcome and, for a finding, details. A child process takes the risk of a crash."""
    context = multiprocessing.get_context("fork")
    while seeds:
        reader, writer = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(target, seeds, writer))
        child.start()
        writer.close()
        failure = ""
        try:
            # Many short waits, so that time spent suspended is not taken for a stall.
            while seeds and any(reader.poll(1) for _ in range(_STALL_SECONDS)):
                outcome, details = reader.recv()
                yield seeds[0], outcome, details
                seeds = seeds[1:]
                if outcome.startswith(OutOfTime.__name__):
                    break  # a thread of the child may still be at that work
            else:
                if seeds:
                    failure = "stall"
                    os.kill(child.pid, signal.SIGABRT)
                    child.join(10)
        except EOFError:
            child.join()
            failure = f"crash with status {child.exitcode}"
        finally:
            child.kill()
            child.join()
            reader.close()
        if seeds and failure:
            yield seeds[0], failure, "The process gave no answer. Its stack is on standard error."
            seeds = seeds[1:]


def _work(target, seeds, writer):
    def interrupt(*_):
        raise OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    faulthandler.enable(sys.__stderr__)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    inherited = psutil.Process().memory_info().vms
    resource.setrlimit(resource.RLIMIT_DATA, (inherited + _MEMORY_BYTES, resource.RLIM_INFINITY))
    gc.freeze()
    for seed in seeds:
        writer.send(_attempt(target, target.input(seed)))


def _attempt(target, data):
    try:
        try:
            signal.setitimer(signal.ITIMER_PROF, target.cpu_seconds)
            outcome = target.run(data)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    except bs.Error as error:
        return ("refused", "") if str(error) else ("an error with no message", repr(error))
    except (Exception, OutOfTime, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = next((frame for frame in reversed(frames) if "/batchshade/" in frame.filename), frames[-1])
        kind = f"{type(error).__name__} at {place.filename.rpartition('/batchshade/')[2]}:{place.lineno}"
        return kind, "".join(traceback.format_list(frames[-6:])) + f"{error!r:.500}"
    return outcome if isinstance(outcome, str) else "accepted", ""
