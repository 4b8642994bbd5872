"""A booster's fit in stages, for a table that is never in one place.

Each stage is the code of the fit on one machine. Whoever moves the rows calls them in turn.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from covey._parallel import resolve_jobs
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.training import TrainingData, class_factors, prepare
from covey.ensembles.boosting.base import GradientBoosting
from covey.ensembles.boosting.estimators import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from covey.ensembles.boosting.journal import Journal
from covey.ensembles.boosting.settings import Settings, resolve
from covey.ensembles.boosting.trials import wants_trials
from covey.ensembles.boosting.workload import Workload
from covey.features.date_parts import date_sources
from covey.features.target_statistics import FEWEST_LEVELS
from covey.model.estimator import check_parameters, is_fitted, set_schema

_PASTE = "or fit by pasting."


def require_shardable(booster: Any) -> None:
    """Raise unless all that an estimator learns comes from sums over rows."""
    if not isinstance(booster, GradientBoostingRegressor | GradientBoostingClassifier):
        raise TypeError(
            "An exact fit needs a GradientBoostingRegressor or GradientBoostingClassifier, not a "
            f"{type(booster).__name__}. Use one of those, {_PASTE}"
        )
    check_parameters(booster)
    if booster.loss in ("absolute_error", "huber", "quantile"):
        raise ValueError(
            f"An exact fit cannot serve loss={booster.loss!r}, whose leaves are quantiles and not "
            f"sums. Choose another loss, {_PASTE}"
        )
    if booster.scoring != "loss":
        raise ValueError(f"An exact fit stops on its own loss. Leave scoring='loss', {_PASTE}")
    if booster.warm_start and is_fitted(booster):
        raise ValueError("An exact fit cannot add rounds to an earlier one. Turn warm_start off.")


class ShardedFit:
    """An unfitted copy of a booster that knows the table's columns and classes, and can travel."""

    def __init__(
        self, booster: GradientBoosting, schema: Schema, classes: np.ndarray | None, seed: int
    ) -> None:
        # The caller's side follows the rounds, so the callback stays there.
        self._unfitted = clone(booster).set_params(callback=None, verbose=0, random_state=seed)
        model = self._model = clone(self._unfitted)
        set_schema(model, schema)
        model.seed_ = seed
        if classes is not None:
            model.classes_ = classes
            _require_all_classes(model._class_weight, classes)
        self._directions = model._lay_out(model._make_loss())
        self._given = model._given_settings(None, has_validation=False)
        self._refuse_statistics(model.categorical_method)

    @property
    def offset_columns(self) -> tuple[int, ...]:
        """The positions of the columns whose values a shard must keep beside its bins."""
        return self._model.offsets_.positions

    @property
    def tree_schema(self) -> Schema:
        """The columns of `tree_columns`."""
        schema = self._model.schema_
        n_columns = len(date_sources(schema, self._model.dated_columns_))
        return schema.widened(n_columns - schema.n_columns)

    @property
    def most_bins(self) -> int:
        """The bins that were asked for, or else the most that would be chosen."""
        return int(self._given.get("max_bins", 255))

    @property
    def n_threads(self) -> int:
        """The threads of a shard on this machine."""
        return resolve_jobs(self._model.n_jobs)

    def is_tried_on_folds(self, n_rows: int) -> bool:
        """Tell whether a table is short enough to be cross-validated, which takes `fit_whole`."""
        return wants_trials(self._given, n_rows)

    def fit_whole(self, X: Any, y: Any, weights: Any, journal: Journal) -> GradientBoosting:
        """Return the booster of all the rows."""
        return clone(self._unfitted)._fit(X, y, weights, None, (None, None, None), journal)

    def tree_columns(self, data: TrainingData) -> Features:
        """Return some encoded rows as the trees read them."""
        for column in (self._model.offsets_.exposure, self._model.offsets_.offset):
            if column:
                column.outputs(data.features)  # which checks them
        return self._model._with_tree_columns(data).features

    def settings_for_bins(self, sample: TrainingData) -> Settings:
        """Return the settings for the rows that decide the bins, whose bins are those of all.

        Only a table that is much shorter than such a sample has other bins than a long one.
        """
        data = replace(sample, X=self.tree_columns(sample))
        settings = resolve(self._given, Workload(data, self._model._make_loss()))
        self._refuse_statistics(settings.categorical_method)
        return settings

    def fit_shard(self, data: TrainingData, journal: Journal) -> GradientBoosting:
        """Return the booster of all shards, which must all make this call."""
        model = copy(self._model)
        data = prepare(
            data, None, classify=data.classes is not None, class_weight=model._class_weight
        )
        model._make_loss(data)
        model._train(model.offsets_.attached_to(data), self._directions, journal)
        return model

    def _refuse_statistics(self, method: str) -> None:
        schema = self._model.schema_
        if method == "target" and schema.n_categories.max() >= FEWEST_LEVELS:
            column = schema.column(int(schema.n_categories.argmax()))
            why = "" if "categorical_method" in self._given else ", which 'auto' chose"
            raise ValueError(
                f"An exact fit cannot serve categorical_method='target'{why} for the "
                f"{len(column.categories):,} levels of {column.name!r}. Set it to 'split', {_PASTE}"
            )


def _require_all_classes(class_weight: Any, classes: np.ndarray) -> None:
    if class_weight is None:
        return
    if not class_factors(class_weight, classes, np.arange(len(classes))).all():
        raise ValueError("An exact fit cannot serve a class_weight of 0. Filter those rows out.")
