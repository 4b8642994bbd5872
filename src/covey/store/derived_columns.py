"""The steps that derive columns, and what must hold for their arrays to fit together."""

from typing import Any

import numpy as np

from covey.features.arithmetic import OPERATIONS, Arithmetic
from covey.features.group_offsets import GroupOffsets
from covey.features.key_means import KeyMeans
from covey.features.neighbours import FEWEST_LANDMARKS, Neighbours
from covey.features.rotation import Rotation
from covey.features.text_scores import TextScores
from covey.store.kind import is_array, record


def _are_places(array: Any, limit: int) -> bool:
    return is_array(array, "i", None) and array.size > 0 and 0 <= array.min() <= array.max() < limit


def _are_key_means(step: KeyMeans) -> bool:
    tables = zip(step.crosses, step.keys, step.statistics, strict=True)
    return (
        is_array(step.positions, "i", len(step.levels))
        and all(is_array(levels, "f", None) and levels.size for levels in step.levels)
        and all(
            _are_places(cross, len(step.levels))
            and is_array(keys, "i", None)
            and keys.size
            and is_array(statistics, "f", len(keys), None)
            for cross, keys, statistics in tables
        )
    )


def _are_group_offsets(step: GroupOffsets) -> bool:
    n_pairs = len(step.means)
    return (
        is_array(step.categories, "i", n_pairs)
        and is_array(step.numbers, "i", n_pairs)
        and is_array(step.units, "f", n_pairs)
        and all(is_array(means, "f", None) and means.size for means in step.means)
    )


def _is_arithmetic(step: Arithmetic) -> bool:
    return (
        is_array(step.positions, "i", None)
        and is_array(step.units, "f", step.positions.size)
        and all(
            is_array(formula, "i", None)
            and formula.size in (3, 5)
            and _are_places(formula[::2], step.positions.size)
            and _are_places(formula[1::2], len(OPERATIONS))
            for formula in step.formulas
        )
    )


def _is_rotation(step: Rotation) -> bool:
    n_columns = step.positions.size
    return (
        is_array(step.positions, "i", None)
        and is_array(step.centres, "f", n_columns)
        and is_array(step.units, "f", n_columns)
        and is_array(step.matrix, "f", n_columns, None)
    )


def _are_neighbours(step: Neighbours) -> bool:
    n_landmarks = step.weights.size
    return (
        n_landmarks >= FEWEST_LANDMARKS
        and is_array(step.weights, "f", None)
        and is_array(step.landmarks, "f", n_landmarks, step.space.n_columns)
        and is_array(step.targets, "f", n_landmarks, None)
    )


def _are_text_scores(step: TextScores) -> bool:
    return (
        is_array(step.hashes, "i", None)
        and step.hashes.size > 0
        and is_array(step.coefficients, "f", step.hashes.size, None)
    )


def _arrays(*names: str) -> dict[str, type]:
    return dict.fromkeys(names, np.ndarray)


KINDS = [
    record(
        "KeyMeans",
        KeyMeans,
        _arrays("positions") | dict.fromkeys(("levels", "crosses", "keys", "statistics"), tuple),
        _are_key_means,
    ),
    record(
        "GroupOffsets",
        GroupOffsets,
        _arrays("categories", "numbers", "units") | {"means": tuple},
        _are_group_offsets,
    ),
    record(
        "Arithmetic",
        Arithmetic,
        _arrays("positions", "units") | {"formulas": tuple},
        _is_arithmetic,
    ),
    record("Rotation", Rotation, _arrays("positions", "centres", "units", "matrix"), _is_rotation),
    record(
        "Neighbours",
        Neighbours,
        {"space": Rotation} | _arrays("landmarks", "targets", "weights"),
        _are_neighbours,
    ),
    record(
        "TextScores",
        TextScores,
        {"position": int} | _arrays("hashes", "coefficients"),
        _are_text_scores,
    ),
]
