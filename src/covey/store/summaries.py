"""What a model keeps of its rows: a fingerprint, scores, and the ranks behind its intervals."""

from typing import Any

import numpy as np

from covey.data.fingerprint import Fingerprint
from covey.data.schema import Schema
from covey.ensembles.stacking.leaderboard import Entry, Leaderboard
from covey.inference.conformal import IntervalCalibration, Ranks, SetCalibration
from covey.inference.scores import Comparison, Score
from covey.model.intervals import AdaptiveIntervals, NoiseForest
from covey.model.tree_set import TreeSet
from covey.store.kind import NUMBER, record

CALIBRATION = AdaptiveIntervals | SetCalibration

_INTERVAL = {"metric": str, "estimate": NUMBER, "low": NUMBER, "high": NUMBER}


def are_bounds(bounds: tuple[Any, ...]) -> bool:
    """Tell whether a tuple holds a lower and an upper bound."""
    return list(map(type, bounds)) == [float, float] and bounds[0] <= bounds[1]


KINDS = [
    record(
        "Fingerprint",
        Fingerprint,
        {
            "n_rows": int,
            "digest": int | None,
            "order": int,
            "sample": np.ndarray,
            "limit": int,
            "repeat_share": float,
            "roles": tuple,
        },
        check=lambda kept: kept.sample.dtype == np.uint32 and kept.limit >= 0,
    ),
    record(
        "Score",
        Score,
        {
            **_INTERVAL,
            "baseline": NUMBER | None,
            "confidence_level": NUMBER,
            "greater_is_better": bool | None,
            "notes": tuple,
        },
    ),
    record(
        "Comparison",
        Comparison,
        {
            **_INTERVAL,
            "verdict": str,
            "score_a": NUMBER,
            "score_b": NUMBER,
            "confidence_level": NUMBER,
            "notes": tuple,
        },
        check=lambda comparison: comparison.verdict in ("a", "b", "no_evidence"),
    ),
    record(
        "Entry",
        Entry,
        {"name": str, "score": Score, "weight": NUMBER | None, "comparison": Comparison},
    ),
    record(
        "Leaderboard",
        Leaderboard,
        {"stack": Score, "entries": tuple},
        check=lambda board: all(isinstance(entry, Entry) for entry in board.entries),
    ),
    record(
        "Ranks",
        Ranks,
        {"scores": np.ndarray, "levels": np.ndarray},
        check=lambda ranks: ranks.scores.shape == ranks.levels.shape == (ranks.scores.size,),
    ),
    record(
        "IntervalCalibration",
        IntervalCalibration,
        {"ranks": Ranks, "signed": Ranks | None, "is_centred": bool},
        check=lambda own: own.is_centred if own.signed is None else len(own.signed.scores) > 0,
        later=("signed", "is_centred"),
    ),
    record(
        "SetCalibration",
        SetCalibration,
        {"ranks": tuple, "pools_rare": bool},
        check=lambda sets: all(isinstance(ranks, Ranks) for ranks in sets.ranks),
        later=("pools_rare",),
    ),
    record(
        "NoiseForest",
        NoiseForest,
        {"trees": TreeSet, "schema": Schema | None, "power": float},
        check=lambda noise: (
            len(noise.trees) > 0
            and noise.trees.n_outputs == 1
            and noise.trees.binning.n_columns == 1 + (noise.schema.n_columns if noise.schema else 0)
        ),
    ),
    record(
        "AdaptiveIntervals",
        AdaptiveIntervals,
        {
            "calibration": IntervalCalibration,
            "noise": NoiseForest | None,
            "bounds": tuple,
            "growth": float,
        },
        check=lambda intervals: are_bounds(intervals.bounds) and 0 <= intervals.growth <= 1,
        later=("bounds", "growth"),
    ),
]
