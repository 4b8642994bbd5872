"""What a fit leaves beside the nodes: its columns, its scores, and its memory of the rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from covey.data.fingerprint import Fingerprint
from covey.data.schema import Schema
from covey.inference.scores import Score
from covey.model.description import Described, classes_of
from covey.model.population import Population


@dataclass(frozen=True, eq=False)
class FitRecord:
    """The parameters, and the fitted attributes that only some models have; None where one lacks.

    Each other field is the attribute of its name and an underscore, which the estimators document.
    """

    parameters: Mapping[str, Any]
    n_features_in: int | None = None
    feature_names_in: Any = None
    schema: Schema | None = None
    dated_columns: tuple[int, ...] = ()
    classes: np.ndarray | None = None
    pos_label: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    fingerprint: Fingerprint | None = None
    population: Population | None = None
    draws: Any = None
    checksum: int | None = None
    held_out: Any = None
    cv_score: Score | None = None
    oob_curve: np.ndarray | None = None
    leaderboard: Any = None
    member_seconds: Mapping[str, float] = field(default_factory=dict)
    calibration: Any = None
    thresholds: Any = None
    verdict: Any = None
    findings: tuple[Any, ...] = ()
    ranges: Any = None
    fidelity: Any = None
    loss: Any = None
    offsets: Any = None
    threshold: float | None = None
    target_bounds: tuple[float, float] | None = None

    @classmethod
    def of(cls, model: Any) -> Self:
        """Read a model of any library, fitted or not.

        The parameters are those that covey declares, whichever a subclass's constructor takes.
        """
        found = {one.name: getattr(model, f"{one.name}_", None) for one in fields(cls)}
        found["classes"] = classes_of(model)
        is_ours = isinstance(model, Described) and isinstance(model, BaseEstimator)
        if not is_ours:  # Other libraries mean other things by these names.
            found |= dict.fromkeys(("loss", "offsets", "threshold", "population"))
        declared = fields(model) if is_ours and is_dataclass(model) else ()
        found["parameters"] = {one.name: getattr(model, one.name) for one in declared}
        return cls(**{name: value for name, value in found.items() if value is not None})

    @property
    def names(self) -> list[str]:
        """The names of the training columns; none if they had none."""
        return [] if self.feature_names_in is None else list(map(str, self.feature_names_in))

    @property
    def text_columns(self) -> list[str]:
        """The names of the columns whose words are read."""
        return self.params.get("text_features", [])

    @property
    def roles(self) -> tuple[str, ...]:
        """Which of "sample_weight", "groups" and "time" the fit is known to have had."""
        return () if self.fingerprint is None else self.fingerprint.roles

    @property
    def used_seed(self) -> int | None:
        """The seed that the fit used, if it is known."""
        seed = self.params.get("random_state", self.seed)
        if seed is None:
            seed = self.parameters.get("random_state")
        return seed if isinstance(seed, int) else None
