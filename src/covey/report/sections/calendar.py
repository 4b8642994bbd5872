"""The effect of a column of dates. A curve through single moments would mix up all its cycles."""

from dataclasses import replace
from typing import Literal

import numpy as np

from covey.data.cells import Cells
from covey.explain.dependence import Dependence
from covey.inference.segmenting import mondays, on_the_clock

Part = Literal["hour", "weekday", "date"]

N_MOMENTS = 240
_N_STRETCHES = 12
_WEEKDAYS = np.array(
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"], object
)


def by_calendar(effect: Dependence, zone: str | None) -> tuple[Dependence, Part]:
    """Average many moments by hour, weekday or stretch of time: whichever moves the most."""
    moments = on_the_clock(Cells("datetime", effect.values, zone=zone))
    if len(moments) <= _N_STRETCHES:
        return replace(effect, values=moments), "date"
    days = moments.astype("M8[D]")
    stretches = np.arange(len(moments)) * _N_STRETCHES // len(moments)
    middles = np.quantile(moments, (np.arange(_N_STRETCHES) + 0.5) / _N_STRETCHES, method="lower")
    keys: dict[Part, np.ndarray] = {
        "date": middles[stretches],
        "weekday": (days - mondays(moments)).astype(int),
        "hour": (moments - days).astype("m8[h]").astype(int),
    }
    part = max(keys, key=lambda name: _explained(effect, keys[name]))
    pooled = _pooled(effect, keys[part])
    if part == "weekday":
        return replace(pooled, kind="category", values=_WEEKDAYS[pooled.values]), part
    return replace(pooled, kind="integer") if part == "hour" else pooled, part


def _pooled(effect: Dependence, keys: np.ndarray) -> Dependence:
    """Merge the values that have the same key."""
    values = np.unique(keys)
    members = (values[:, None] == keys) * effect.shares
    shares = members.sum(axis=1)
    mixing = members / shares[:, None]
    return replace(
        effect,
        values=values,
        average=mixing @ effect.average,
        individual=np.einsum("kv,rv...->rk...", mixing, effect.individual),
        shares=shares,
    )


def _explained(effect: Dependence, keys: np.ndarray) -> float:
    """Return minus the variance that is left within the keys, which does not favour having many."""
    pooled = _pooled(effect, keys)
    n_free = len(keys) - len(pooled.values)
    left = effect.average - pooled.average[np.searchsorted(pooled.values, keys)]
    return -float(np.square(left).sum()) / n_free if n_free else -np.inf
