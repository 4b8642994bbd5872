"""Whether labelled rows are new to a model, which decides what a score on them is worth."""

import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from covey.data.fingerprint import row_hashes
from covey.data.training import TrainingData
from covey.ensembles.bag import Bag
from covey.ensembles.named import NamedEnsemble, _own_columns

_SAME_TABLE = (
    "rows='out_of_bag' needs the training rows in their order, with the sample_weight and groups "
    "that the fit was given."
)


def why_not_out_of_bag(model: Any, data: TrainingData) -> str | None:
    """Return what keeps a model from predicting these rows out of bag, or None if nothing does."""
    if not isinstance(model, Bag):
        return "Only covey's bags and forests have out-of-bag rows. Pass held-out rows."
    if model.draws_ is None:
        return "It is not known which rows this model's members drew. Pass held-out rows."
    if model.draws_.takes_all:
        return "Every member saw every row. Fit with bootstrap=True, or pass held-out rows."
    checksum = zlib.crc32(b"".join(a.tobytes() for a in (data.y, data.groups) if a is not None))
    if checksum != model.checksum_:
        return _SAME_TABLE
    if hasattr(model, "fingerprint_") and (hashes := row_hashes(data)) is not None:
        return None if model.fingerprint_.in_order(hashes) else _SAME_TABLE
    return None


def share_seen(model: Any, data: TrainingData) -> float | None:
    """Estimate the share of rows that the model was fitted on: 0 if it is no more than chance.

    Return None if that cannot be told, since the model keeps no record of its rows.
    """
    if not (isinstance(model, NamedEnsemble) and model._is_prefit()):
        return _share_recorded(model, data)
    shares = [share_seen(m, replace(data, X=_own_columns(m, data.X))) for m in model.estimators_]
    if hasattr(model, "fingerprint_"):
        shares.append(_share_recorded(model, data))
    most = max((share for share in shares if share), default=0.0)
    return most or (None if None in shares else 0.0)


def _share_recorded(model: Any, data: TrainingData) -> float | None:
    if not hasattr(model, "fingerprint_") or (hashes := row_hashes(data)) is None:
        return None
    checked, found = model.fingerprint_.look_up(hashes)
    if model.fingerprint_.is_of(hashes):
        return 1.0
    if model.fingerprint_.overlaps(hashes):
        return float(np.mean(found[checked]))
    return 0.0 if checked.any() else None
