"""The boosters that `distill` returns. They add a teacher's terms to an ordinary booster's."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from sklearn.utils.metaestimators import available_if

from covey._parallel import resolve_jobs
from covey.data.parameters import real
from covey.data.training import TrainingData
from covey.distillation.fidelity import Fidelity
from covey.distillation.imitation import imitation_of, targets_of
from covey.distillation.teacher import Lesson
from covey.ensembles.boosting.base import GradientBoosting
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.ensembles.boosting.settings import given_settings
from covey.ensembles.boosting.stopping import Scoring
from covey.ensembles.boosting.training import Boosted, Trainer
from covey.held_out.conformal import PredictsIntervals
from covey.held_out.thresholds import USUAL_THRESHOLD
from covey.model.description import Description
from covey.model.estimator import set_schema
from covey.model.nodes import Input, Node, Output
from covey.model.operations import Clip, Operation, Threshold
from covey.objectives.losses import Loss
from covey.objectives.offsets import without_offset
from covey.resampling.folds import Fold
from covey.resampling.seeds import resolve_seed

_if_calibrated = available_if(lambda student: "calibration_" in vars(student))


class Student(GradientBoosting):
    """A booster that can be fitted to a teacher's outputs. Its ``fit`` is an ordinary booster's."""

    fidelity_: Fidelity

    def _imitate(self, lesson: Lesson, check: Lesson | None, settings: dict[str, Any]) -> Self:
        """Do as ``fit`` does, with ``settings`` in place of its own, and a lesson to stop on."""
        set_schema(self, lesson.features.schema)
        self.seed_ = resolve_seed(self.random_state)
        named = self._make_loss()
        directions = self._lay_out(named)
        data = self._read_lesson(lesson)
        validation = None if check is None else self._read_lesson(check)
        given = given_settings(vars(self)) | settings | {"early_stopping": check is not None}
        problem = self._pose(without_offset(data, imitation_of(named)), given, directions)
        imitation = imitation_of(problem.loss)
        scoring = Scoring(data, imitation, None)
        n_threads = resolve_jobs(self.n_jobs)
        trainer = Trainer(given, scoring, validation, None, n_threads, self.verbose)
        self._keep(trainer.train(replace(problem, data=data, loss=imitation)), problem.loss)
        return self

    def _read_lesson(self, lesson: Lesson) -> TrainingData:
        y = targets_of(lesson.outputs, self._make_loss())
        data = TrainingData(lesson.features, y, None, None, None, None, None, len(y))
        return self._as_trees_read(data)

    def _keep(self, boosted: Boosted, loss: Loss) -> None:
        super()._keep(boosted, loss)
        for name in ("fidelity_", "calibration_"):  # Neither holds after a warm start.
            self.__dict__.pop(name, None)

    def _refit_without(self, data: TrainingData, fold: Fold, seed: int, anew: bool) -> Self:
        if "fidelity_" in vars(self) and not anew:  # A copy would be an ordinary booster.
            raise ValueError(
                "This model was distilled from one that saw these rows, and no copy can be made "
                "without its teacher. Give rows that neither has seen."
            )
        return super()._refit_without(data, fold, seed, anew)


class DistilledRegressor(PredictsIntervals, Student, GradientBoostingRegressor):
    """Gradient-boosted trees that imitate a larger model of a number."""

    target_bounds_: tuple[float, float] | None = None

    predict_interval = _if_calibrated(PredictsIntervals.predict_interval)
    predict_quantiles = _if_calibrated(PredictsIntervals.predict_quantiles)

    def _describe(self) -> Description:
        description = super()._describe()
        if self.target_bounds_ is None:
            return description
        return replace(description, output=_then(description.output, Clip(*self.target_bounds_)))

    def predict(self, X: Any) -> np.ndarray:
        """Predict each row, within the teacher's bounds."""
        return self._bounded(GradientBoostingRegressor.predict(self, X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield what `predict` would return after each round."""
        return map(self._bounded, super().staged_predict(X))

    def _bounded(self, values: np.ndarray) -> np.ndarray:
        return values if self.target_bounds_ is None else values.clip(*self.target_bounds_)


class DistilledClassifier(Student, GradientBoostingClassifier):
    """Gradient-boosted trees that imitate a larger model of classes."""

    threshold_: float | None = None
    pos_label_: Any = None

    def _threshold(self) -> Threshold | None:
        if self.threshold_ is None or self.threshold_ == USUAL_THRESHOLD:
            return None
        real(0, 1).check("threshold_", self.threshold_)
        if len(self.classes_) != 2:
            raise ValueError("threshold_ is for two classes. Set it back to None.")
        positive = 1 if self.pos_label_ is None else self.classes_.tolist().index(self.pos_label_)
        return Threshold(positive, float(self.threshold_))

    def _describe(self) -> Description:
        description = super()._describe()
        if (threshold := self._threshold()) is None:
            return description
        return replace(description, label=_then(description.output, threshold))

    def _labels(self, raw: np.ndarray) -> np.ndarray:
        if (threshold := self._threshold()) is None:
            return super()._labels(raw)
        return self.classes_.take(threshold.apply(self.loss_.predict(raw))[:, 0])


AnyStudent = DistilledRegressor | DistilledClassifier


def _then(root: Node, operation: Operation) -> Node:
    """Apply an operation below the steps that read the table, which stay at the root."""
    reader = cast(Input, root)
    return replace(reader, child=Output(reader.child, operation))
