"""How a column moves the prediction, in one plain sentence."""

import numpy as np

from covey.explain.text import in_fitting_unit, value_texts
from covey.report.evidence import Evidence
from covey.report.sections.effects import Effect
from covey.report.wording import amount, percent, quoted

_STEADY = 0.75  # of a curve's ups and downs, that its net change must be to count as a direction
_WHEN = {None: "when it is {}", "hour": "around {}", "weekday": "on {}s", "date": "around {}"}


def effect_in_words(evidence: Evidence, effect: Effect) -> str:
    """Give the direction, or else the two extremes; for classes, of the one that moves most."""
    values = effect.dependence.values
    if effect.is_of_texts or effect.dependence.kind == "text":
        return "What the text says moves the prediction."
    moved = int(np.ptp(effect.heights, axis=0).argmax())
    heights = effect.heights[:, moved]
    subject = "prediction"
    spelt = list(map(amount, heights))
    if evidence.class_names:
        noun = "chance" if evidence.has_probabilities else "share"
        subject = f"{noun} of {quoted(evidence.class_names[effect.codes[moved]])}"
        spelt = list(map(percent, heights))
    top = heights.argmax()
    bottom = heights.argmin()
    if spelt[top] == spelt[bottom]:
        return "It matters only together with other columns."
    names = _names(effect)
    curve = heights[: len(values)]
    rise = curve[-1] - curve[0]
    is_steady = abs(rise) > _STEADY * max(np.abs(np.diff(curve)).sum(), np.ptp(heights))
    if values.dtype.kind in "fimM" and len(values) > 2 and is_steady:
        return (
            f"As it goes from {names[0]} to {names[-1]}, the {subject} "
            f"{'rises' if rise > 0 else 'falls'} from {spelt[0]} to {spelt[len(values) - 1]}."
        )
    places = [*map(_WHEN[effect.part].format, names), "when it is blank"]
    return (
        f"The {subject} is lowest ({spelt[bottom]}) {places[bottom]}, and highest ({spelt[top]}) "
        f"{places[top]}."
    )


def _names(effect: Effect) -> list[str]:
    values = effect.dependence.values
    if effect.part == "hour":
        return [f"{hour:02}:00" for hour in values]
    if effect.part == "date":
        days = values.astype("M8[D]")
        return value_texts(days if len(set(days)) == len(days) else values)
    if effect.part == "weekday":
        return values.tolist()
    if values.dtype.kind == "m":
        lengths, unit = in_fitting_unit(values)
        return [f"{amount(length)} {unit}" for length in lengths]
    if values.dtype.kind in "fi":  # A year has no comma.
        return [f"{value:.0f}" if 1000 <= value < 10_000 else amount(value) for value in values]
    return list(map(quoted, value_texts(values)))
