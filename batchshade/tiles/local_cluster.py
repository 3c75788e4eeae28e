"""The Dask workers that `local:N` starts on loopback."""

# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator

import dask.config
from distributed import LocalCluster

from batchshade.errors import InputError

MAX_LOCAL_WORKERS = 256
_SETTINGS = {
    # Otherwise a worker that is down 15 seconds after any death of its own is never started again.
    "distributed.deploy.lost-worker-timeout": "365 days",
    # These only feed a dashboard and warnings, and take their time from the cores that shade.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500 ms",
}


@contextlib.contextmanager
def local_cluster(text: str) -> Iterator[LocalCluster]:
    count = text.removeprefix("local:")
    if not (count.isdecimal() and len(count) < 9 and 0 < int(count) <= MAX_LOCAL_WORKERS):
        raise InputError(f"'{text}' must give a number of workers from 1 to {MAX_LOCAL_WORKERS}, as in 'local:4'")
    with (
        dask.config.set(_SETTINGS),
        LocalCluster(
            n_workers=int(count),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=None,
            # A terminal sends Ctrl-C to the workers too. It is for the client, which then closes them.
            preload=["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
