"""`adjust_varying`: whether a symbol holds one value or one for each point after an assignment."""

from __future__ import annotations

from enum import Enum

from batchshade.runflags import NestingTracker


class Policy(Enum):
    DIVERGED = "diverged"
    ALL_POINTS_ON = "all-points-on"


class Outcome(Enum):
    STAYED_UNIFORM = "stayed_uniform"
    PROMOTED_BY_VALUE = "promoted_by_value"
    PROMOTED_BY_DIVERGENCE = "promoted_by_divergence"
    STAYED_VARYING = "stayed_varying"
    DEMOTED = "demoted"

    def __init__(self, value: str) -> None:
        self.is_varying = value not in ("stayed_uniform", "demoted")


def adjust_varying(
    was_varying: bool, value_is_varying: bool, tracker: NestingTracker, policy: Policy, read_at_depth: int | None
) -> Outcome:
    """`read_at_depth` is the scope at whose end points that are now off will read the symbol, if any ever will."""
    must_keep_others = read_at_depth is not None and tracker.diverged(read_at_depth)
    if policy is Policy.ALL_POINTS_ON:
        must_keep_others = not tracker.all_points_on
    if not (value_is_varying or must_keep_others):
        return Outcome.DEMOTED if was_varying else Outcome.STAYED_UNIFORM
    if was_varying:
        return Outcome.STAYED_VARYING
    return Outcome.PROMOTED_BY_VALUE if value_is_varying else Outcome.PROMOTED_BY_DIVERGENCE
