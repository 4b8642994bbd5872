"""What a model aims at and respects, in words and as JSON."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from covey.data.directions import read_directions
from covey.data.display import listing
from covey.model.record import FitRecord
from covey.objectives.judging import terms_of
from covey.objectives.offsets import Offsets

_MOST_NAMED = 8
_PLAIN_LOSSES = (None, "squared_error", "log_loss")


def as_dict(model: Any) -> dict[str, Any]:
    """Return the loss, the columns that have a role in it, the constraints and the bounds."""
    record = terms_of(model)
    offsets = record.offsets or Offsets()
    loss = record.params.get("loss", record.parameters.get("loss"))
    return {
        "loss": loss if isinstance(loss, str) and loss != "auto" else None,
        "exposure": offsets.exposure and offsets.exposure.name,
        "offset": offsets.offset and offsets.offset.name,
        **_directions(record),
        "not_monotone": record.params.get("not_monotone", []),
        "bounds": record.params.get("target_bounds"),
    }


def sentences(model: Any, quote: Callable[[str], str], labels: Sequence[str]) -> Iterator[str]:
    """Say those that are not the usual, with names as ``quote`` sets them off.

    ``labels`` spells a classifier's classes.
    """
    record = terms_of(model)
    found = as_dict(model)
    classes = list(map(quote, labels))
    if found["loss"] == "quantile":
        levels = ", ".join(f"{level:g}" for level in record.loss.levels)
        yield f"It predicts the quantile {levels}."
    elif found["loss"] == "tweedie":
        yield f"Its loss is tweedie, with power {record.loss.metric.power:g}."
    elif found["loss"] not in _PLAIN_LOSSES:
        yield f"Its loss is {found['loss']}."
    if found["exposure"]:
        yield f"It predicts {quote(found['exposure'])} times a rate."
    if found["offset"]:
        yield f"It adds {quote(found['offset'])} to {_raw_score(record, classes)}."
    yield from constraints(model, quote, labels)
    if found["not_monotone"]:
        yield f"Left out, as they cannot promise that: {', '.join(found['not_monotone'])}."
    yield from bounds(model)
    own = FitRecord.of(model)
    if own.threshold not in (None, 0.5):
        positive = classes[_class_spoken_of(own) or 0]
        yield f"It names {positive} where its probability is at least {own.threshold:.3g}."


def constraints(model: Any, quote: Callable[[str], str], labels: Sequence[str]) -> Iterator[str]:
    """Say with which columns the prediction never falls, and with which it never rises."""
    record = terms_of(model)
    subject = _subject(record, list(map(quote, labels)))
    for names, never in zip(_directions(record).values(), ("falls", "rises"), strict=True):
        if names:
            yield f"{subject} never {never} with {listing(list(map(quote, names)), _MOST_NAMED)}."


def bounds(model: Any) -> Iterator[str]:
    """Say beyond which values nothing is predicted, unless that goes without saying."""
    record = terms_of(model)
    low, high = record.params.get("target_bounds") or (None, None)
    ends = [f"{word} {end:g}" for word, end in (("below", low), ("above", high)) if end is not None]
    if ends and not record.loss.has_log_link:
        yield f"It predicts nothing {' or '.join(ends)}."


def _directions(record: FitRecord) -> dict[str, list[str]]:
    """Name the columns with which the prediction, or the positive class, rises and falls."""
    found: dict[str, list[str]] = {"increasing": [], "decreasing": []}
    if (schema := record.schema) is None:
        return found
    if (directions := read_directions(record.parameters.get("monotonic_cst"), schema)) is not None:
        sign = -1 if _class_spoken_of(record) == 0 else 1
        for at in np.flatnonzero(directions).tolist():
            way = "increasing" if sign * directions[at] > 0 else "decreasing"
            found[way].append(schema.column(at).name)
    return found


def _class_spoken_of(record: FitRecord) -> int | None:
    if record.classes is None:
        return None
    return 1 if record.pos_label is None else record.classes.tolist().index(record.pos_label)


def _subject(record: FitRecord, classes: list[str]) -> str:
    if record.classes is None:
        return "The prediction"
    return f"The probability of {classes[_class_spoken_of(record) or 0]}"


def _raw_score(record: FitRecord, classes: list[str]) -> str:
    if record.classes is not None:
        return f"the log odds of {classes[1]}"
    return "the prediction's logarithm" if record.loss.has_log_link else "the prediction"
