"""Random programs, each made from a seed."""

import os

from programs.control_flow import FLOATS, INTS, Program

__all__ = ["FLOATS", "INTS", "Program", "seeds"]


def seeds(usual):
    """`BATCHSHADE_TEST_SEEDS=first:end` takes the place of the first `usual` seeds."""
    return range(*map(int, os.environ.get("BATCHSHADE_TEST_SEEDS", f"0:{usual}").split(":")))
