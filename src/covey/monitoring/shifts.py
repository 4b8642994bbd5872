"""How far a column or the predictions have moved, and whether chance explains it."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr
from scipy.stats import hypergeom

from covey.inference.scores import number_format
from covey.model.population import Moments
from covey.monitoring.design import DesignEffects
from covey.monitoring.events import Events

# Training rows are not predicted quite as new ones are: the model has seen them, or copies of it
# predicted them. So much of a standard deviation is put down to that.
_TOLERANCE = 0.05


class Shift(NamedTuple):
    """A ``distance``, the chance of one as clear if nothing changed, and the change in words."""

    distance: float
    p_value: float
    change: str


def column_shift(families: list[Events]) -> Shift:
    """Return the largest change in an event's share, and the clearest by Fisher's exact test.

    The least p-value is multiplied by the number of tests in its family, and of families.
    """
    distance = 0.0
    candidates = []
    for events in families:
        before = events.before / events.n_before
        now = events.now / events.n_now
        gaps = np.maximum(now - before, 0) if events.only_rises else np.abs(now - before)
        distance = max(distance, float(gaps.max()))
        p_values = np.minimum(len(families) * _p_values(events), 1)
        at = int(np.lexsort((-gaps, p_values))[0])
        shares = f"{_percent(before[at])} to {_percent(now[at])}"
        change = f"{events.name(at)}: {shares}" if gaps[at] else ""
        candidates.append((float(p_values[at]), -gaps[at], change))
    p_value, _, change = min(candidates)
    return Shift(distance, p_value, change)


def _p_values(events: Events) -> np.ndarray:
    before, n_before = _deflated(events.before, events.n_before, events.effects.before)
    now, n_now = _deflated(events.now, events.n_now, events.effects.now)
    before = -(-before // events.clumping)
    n_before = -(-n_before // events.clumping)
    # Of all the rows with the event, the number that chance would put in training.
    law = n_before + n_now, before + now, n_before
    p_values = hypergeom.cdf(before, *law)
    if not events.only_rises:
        p_values = 2 * np.minimum(p_values, hypergeom.sf(before - 1, *law))
    return p_values * max(len(before), events.n_candidates)


def _deflated(counts: np.ndarray, n_rows: int, effect: float) -> tuple[np.ndarray, int]:
    """Return the same shares as counts among the independent rows that the sample is worth."""
    worth = max(1, round(n_rows / effect))
    return np.rint(counts * (worth / n_rows)).astype(np.int64), worth


def output_shift(
    usual: Moments, outputs: np.ndarray, names: list[str], effects: DesignEffects
) -> Shift:
    """Return the largest move of an output's mean, in standard deviations.

    The test takes the larger of the two spreads about the training mean, so that neither a few
    new rows nor a tail that the training sample missed can raise an alarm.
    """
    now = Moments.of(outputs)
    gaps = np.abs(now.mean - usual.mean)
    # The mean of equal values may differ from them in its last digits.
    least = 1e-12 * np.abs(usual.mean) + np.finfo(float).tiny
    spreads = np.maximum(np.maximum(usual.deviation, least), np.hypot(now.deviation, gaps))
    errors = np.sqrt(effects.before / usual.n_rows + effects.now / now.n_rows)
    scores = (gaps - _TOLERANCE * usual.deviation) / spreads / errors
    distances = gaps / np.where(usual.deviation > least, usual.deviation, spreads)
    at = int(scores.argmax())
    p_value = min(1.0, 2 * len(gaps) * float(ndtr(-scores[at])))
    shown = number_format(0, float(spreads[at]))
    change = f"mean {names[at]}: {usual.mean[at]:{shown}} to {now.mean[at]:{shown}}"
    return Shift(float(distances.max()), p_value, change)


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < min(share, 1 - share) < 0.095 else f"{share:.0%}"
