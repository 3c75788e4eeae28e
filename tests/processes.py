"""Forks and Ctrl-C, for tests."""

import faulthandler
import gc
import itertools
import os
import signal
import sys
import traceback
import warnings

MAX_SECONDS = 60


def passes_in_a_child(check):
    """A crash or a hang is then only a failure, with the child's stacks in the captured output."""
    if not hasattr(os, "fork"):  # Windows has to take the risk
        check()
        return True
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child:
        return os.waitpid(child, 0)[1] == 0
    try:
        gc.freeze()  # the garbage of earlier tests may belong to threads that are gone
        faulthandler.register(signal.SIGALRM, 2, chain=True)
        signal.alarm(MAX_SECONDS)
        check()
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(1)


def interruptions(work):
    """Runs it with Ctrl-C at each place in turn where Python would deliver it, and yields after each."""
    for place in itertools.count():
        places = itertools.count(-place)

        def interrupt(frame, event, argument, places=places):
            # Python lets no signal in between a lock's `__enter__` and the block, but for a bug in 3.14.
            is_place = event == "call" or (event == "c_return" and argument.__name__ != "__enter__")
            if is_place and not next(places):
                raise KeyboardInterrupt

        try:
            sys.setprofile(interrupt)
            work()
            sys.setprofile(None)
        except KeyboardInterrupt as interruption:
            yield interruption  # a notebook keeps it too, and with it the frames
        except RuntimeError as error:
            if not isinstance(error.__context__, KeyboardInterrupt):  # which `Thread.start` can turn into this
                raise
            yield error
        if next(places) <= 0:
            return
