"""The least and the greatest value that a target can take."""

from typing import Any

import numpy as np

from covey.data.display import counted
from covey.data.parameters import Rule, one_of, real
from covey.data.training import TrainingData
from covey.model.intervals import UNBOUNDED
from covey.objectives.losses import Loss

_FEWEST_AT_AN_END = 5
_LEAST_SHARE_AT_AN_END = 0.005
_NUMBER = real(-np.inf, np.inf, "both")


def _is_pair(given: Any) -> bool:
    is_two = isinstance(given, tuple | list) and len(given) == 2
    return is_two and all(end is None or end in UNBOUNDED or _NUMBER.allows(end) for end in given)


BOUNDS = one_of("auto", None) | Rule("a pair (low, high) of numbers or None", _is_pair)


def bounds_for(given: Any, data: TrainingData, loss: Loss) -> tuple[float, float]:
    """Return what ``target_bounds`` stands for."""
    if given is None:
        return UNBOUNDED
    if isinstance(given, str):
        if loss.has_log_link:
            return 0.0, np.inf
        return 0.0 - _ceiling(-data.y, data), _ceiling(data.y, data)
    low, high = (
        float(far if end is None else end) for end, far in zip(given, UNBOUNDED, strict=True)
    )
    if not low < high:
        raise ValueError(f"target_bounds must be a lower and then a higher number, not {given!r}.")
    if n_rows := np.count_nonzero((data.y < low) | (data.y > high)):
        named = "The target" if data.target_name is None else repr(data.target_name)
        raise ValueError(
            f"{named} lies outside the bounds {low:g} to {high:g} in {counted(n_rows, 'row')}. "
            "Correct or remove those rows, or widen the bounds."
        )
    return low, high


def _ceiling(y: np.ndarray, data: TrainingData) -> float:
    """Return the greatest value if rows pile up there, as at the top of a scale; else 0 or none."""
    is_at_top = y == y.max()
    is_pile = is_at_top.sum() >= max(_FEWEST_AT_AN_END, _LEAST_SHARE_AT_AN_END * len(y))
    if data.time is not None:  # A trend reaches its top only at the end.
        is_pile &= data.time[is_at_top].min() <= np.median(data.time)
    if data.offset is not None:  # Nor is it a top if only the greatest offset reaches it.
        is_pile &= np.ptp(data.offset[is_at_top]) > 0
    if is_pile:
        return float(y.max())
    return 0.0 if y.max() <= 0 else np.inf
