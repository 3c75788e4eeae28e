"""Which points of a batch run: the caller's runflags, and the tracker of conditional nesting."""

from batchshade.runflags.flags import Piece, Runflags
from batchshade.runflags.tracker import NestingTracker, Positions, compact

__all__ = ["NestingTracker", "Piece", "Positions", "Runflags", "compact"]
