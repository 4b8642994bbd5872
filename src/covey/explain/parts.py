"""A model as a weighted sum of parts, of which those that are sums of trees are known exactly."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import (
    ElasticNet,
    ElasticNetCV,
    Lasso,
    LassoCV,
    LinearRegression,
    Ridge,
    RidgeCV,
)

from covey.data.features import Features
from covey.ensembles.adaboost import AdaBoostClassifier
from covey.ensembles.bagging.bag import Bag
from covey.ensembles.boosting.base import GradientBoosting
from covey.ensembles.named import own_columns
from covey.ensembles.stacking.stack import Stack
from covey.ensembles.voting import VotingClassifier, VotingRegressor
from covey.features.date_parts import date_sources, with_date_parts
from covey.members.fitting import outputs, positions
from covey.members.growing import with_columns
from covey.model.tree_set import TreeSet
from covey.objectives import losses
from covey.trees.decision_tree import DecisionTree

_LINEAR = (LinearRegression, Ridge, RidgeCV, Lasso, LassoCV, ElasticNet, ElasticNetCV)


class TreeSum(NamedTuple):
    """The outputs ``(start + sum of the trees) @ readout``."""

    trees: TreeSet
    start: Any
    readout: np.ndarray


@dataclass(frozen=True, eq=False)
class Part:
    """A model within the one that is explained, or that model itself.

    Attributes
    ----------
    model : estimator
    sources : ndarray
        For each of its columns, the user's column that it comes from.
    classes : ndarray or None
        The labels of the whole model.
    is_raw : bool
        Whether its raw scores are meant, and not its predictions.
    weight : float
        The factor of its outputs.
    read : callable
        Turns the whole model's table into its own.
    """

    model: Any
    sources: np.ndarray
    classes: np.ndarray | None
    is_raw: bool = False
    weight: float = 1.0
    read: Callable[[Any], Any] = lambda table: table

    def outputs(self, table: Any) -> np.ndarray:
        """Return the weighted outputs as (rows, outputs). Of two classes, the first is left out."""
        model = self.model
        own = self.read(table)
        if self.is_raw:
            is_booster = isinstance(model, GradientBoosting)
            values = model._raw(own) if is_booster else model.decision_function(own)
        else:
            values = outputs(model, own, self.classes)
        values = values.reshape(len(values), -1)
        return self.weight * (values[:, -1:] if self._is_binary() else values)

    def split(self) -> Iterator["Part"]:
        """Yield the smallest parts whose outputs add up to this one's, but for `constant`."""
        members = list(self._members())
        if not members:
            yield self
        for member in members:
            yield from member.split() if member.weight else ()

    def constant(self) -> float:
        """Return what the outputs hold beside those of `split`: linear combiners' intercepts."""
        members = list(self._members())
        final = getattr(self.model, "final_estimator_", None) if members else None
        own = 0.0 if final is None else self.weight * float(final.intercept_)
        return own + sum(member.constant() for member in members)

    def tree_sum(self) -> TreeSum | None:
        """Return the outputs as a sum of trees, if that is what they are."""
        model = self.model
        if not (_is_ours(model) and hasattr(model, "trees_")):
            return None
        trees = model.trees_
        readout = self.weight * np.eye(trees.n_outputs)
        if isinstance(model, GradientBoosting):
            is_sum = self.is_raw or not has_raw_scores(model)
            return TreeSum(trees, model.start_, readout) if is_sum else None
        if isinstance(model, AdaBoostClassifier) and self.is_raw:
            readout = readout @ [[-1], [1]] if self._is_binary() else readout
            return TreeSum(trees, 0.0, readout / model.estimator_weights_.sum())
        if not isinstance(model, Bag | DecisionTree):
            return None
        if self.classes is not None:
            readout = readout @ np.eye(len(self.classes))[positions(model.classes_, self.classes)]
        return TreeSum(trees, 0.0, (readout[:, 1:] if self._is_binary() else readout) / len(trees))

    def tree_columns(self, table: Any) -> tuple[Features, np.ndarray]:
        """Return what the trees read, and the user's column behind each of its columns."""
        features = self.model._encode(self.read(table))
        if (statistics := getattr(self.model, "statistics_", None)) is None:
            return features, self.sources
        return statistics.encode(features), self.sources[statistics.sources(len(self.sources))]

    def _is_binary(self) -> bool:
        return self.classes is not None and len(self.classes) == 2

    def _members(self) -> Iterator["Part"]:
        if not _is_ours(model := self.model):
            return
        if hasattr(model, "_weighted_models") and self.classes is None:  # classes are sharpened
            yield from self._auto_members()
        elif isinstance(model, Bag) and hasattr(model, "members_") and not model._is_hard():
            for index, member in enumerate(model.members_):
                yield self._bagged(member, model._columns_of(index))
        elif (weights := _linear_weights(model)) is not None:
            yield from map(self._named, model.estimators_, weights)

    def _within(self, member: Any, weight: float, read: Any, columns: np.ndarray | None) -> "Part":
        return replace(
            self,
            model=member,
            sources=self.sources if columns is None else self.sources[columns],
            weight=self.weight * weight,
            read=lambda table: read(self.model._align(self.read(table))),
        )

    def _bagged(self, member: Any, columns: np.ndarray | None) -> "Part":
        share = 1 / len(self.model)
        return self._within(member, share, lambda table: with_columns(table, columns), columns)

    def _named(self, member: Any, weight: float) -> "Part":
        names, own = (list(getattr(m, "feature_names_in_", ())) for m in (self.model, member))
        if not (self.model._is_prefit() and own and set(own) <= set(names)):
            return self._within(member, weight, lambda table: table, None)
        columns = np.array(list(map(names.index, own)))
        return self._within(member, weight, lambda table: own_columns(member, table), columns)

    def _auto_members(self) -> Iterator["Part"]:
        auto = self.model
        guests = {name for name, _ in auto.extra_estimators or ()}

        def widen(table: Any) -> Features:
            return with_date_parts(auto._encode(table))

        for name, share, model in auto._weighted_models():
            n_read = getattr(model, "n_features_in_", None)
            if name in guests and n_read in (None, auto.n_features_in_):
                yield self._within(model, share, lambda table: table, None)
            else:
                yield self._within(model, share, widen, date_sources(auto.schema_))


def has_raw_scores(model: Any) -> bool:
    """Tell whether a model adds up scores, and only then turns them into its predictions."""
    if not isinstance(model, GradientBoosting):
        return isinstance(model, AdaBoostClassifier)
    if hasattr(model, "classes_") or isinstance(model.loss_, losses.Tweedie):
        return True
    return len(model.start_) > 1  # quantiles, which are sorted


def _is_ours(model: Any) -> bool:
    """Tell covey's own classes from a user's subclass, which may predict in its own way."""
    return type(model).__module__.startswith("covey.")


def _linear_weights(model: Any) -> np.ndarray | None:
    """Return the factor of each of a vote's or a stack's ``estimators_``, if it has any."""
    if isinstance(model, VotingRegressor | VotingClassifier):
        is_soft = getattr(model, "voting", "soft") == "soft"
        return model._shares(model._kept_names()) if is_soft else None
    if not isinstance(model, Stack) or model.passthrough or model._reader() is not outputs:
        return None
    if hasattr(model, "final_estimator_"):
        return model.final_estimator_.coef_ if type(model.final_estimator_) in _LINEAR else None
    return model.weights_[model.weights_ > 0]
