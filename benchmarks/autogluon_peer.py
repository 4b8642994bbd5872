"""AutoGluon as an estimator, with the settings of the losses recorded in ``tables.json``."""

import tempfile
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

_TARGET = "__target__"


@dataclass
class _AutoGluon:
    n_jobs: int
    time_limit: float = 60
    metric: ClassVar[str]

    def _fit(self, X: pd.DataFrame, y: np.ndarray, problem: str) -> Self:
        self._folder = tempfile.TemporaryDirectory()  # it predicts from the files that it writes
        self._predictor = TabularPredictor(
            _TARGET, problem, self.metric, path=self._folder.name, verbosity=0
        ).fit(
            X.assign(**{_TARGET: y}),
            presets="best_quality",
            time_limit=self.time_limit,
            num_stack_levels=0,
            dynamic_stacking=False,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            num_cpus=self.n_jobs,
        )
        return self


class AutoGluonRegressor(_AutoGluon):
    metric = "root_mean_squared_error"

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        return self._fit(X, y, "regression")

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self._predictor.predict(X).to_numpy()


class AutoGluonClassifier(_AutoGluon):
    metric = "log_loss"

    def fit(self, X: pd.DataFrame, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        return self._fit(X, y, "binary" if len(self.classes_) == 2 else "multiclass")

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self._predictor.predict_proba(X)[self.classes_].to_numpy()
