"""The two ways to fit a bag's members: as trees on one binned table, or as any estimator."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from covey import _kernel
from covey._cluster import Shared, cluster_threads
from covey._parallel import thread_map
from covey.data.containers import take_rows
from covey.data.training import TrainingData, class_factors
from covey.data.warnings import holding_out
from covey.members.draws import MEMBERS, Draws, repeated, weighted_rows
from covey.members.fitting import fit_member, seeded
from covey.members.jobs import for_members, run_jobs
from covey.members.positions import for_draw
from covey.members.routing import heeds_weights
from covey.model.asking import ask_members
from covey.model.description import outputs
from covey.model.steps import TakeColumns
from covey.model.tree_set import Tree
from covey.resampling.seeds import member_seed
from covey.trees.grower import TreeGrower

_CELLS_WORTH_THREADS = 10_000  # with fewer, a tree is mostly Python, which threads only slow

LeftOut = Iterator[tuple[np.ndarray, np.ndarray]]
"""For each member in turn, the rows that it did not draw and its outputs for them."""


class Place(NamedTuple):
    """A member's number in its bag, and its columns; None for all."""

    number: int
    columns: np.ndarray | None


@dataclass(frozen=True)
class TreeFitter:
    """Grows covey's trees on threads. The draws are their weights, so no row is copied."""

    grower: TreeGrower
    data: TrainingData
    draws: Draws
    hard: bool = False
    class_weight: Any = None

    def fit(self, places: Sequence[Place]) -> Iterator[Tree]:
        """Yield a tree for each place."""
        return thread_map(self._growing(), places, self._n_threads())

    def _n_threads(self) -> int:
        n_cells = self.data.n_rows * len(self.grower.informative)
        return self.grower.n_threads if n_cells >= _CELLS_WORTH_THREADS else 1

    def _growing(self) -> Callable[[Place], Tree]:
        data = self.data
        per_draw = self.class_weight == "balanced_subsample"
        weights = data.weights
        if self.class_weight is not None and not per_draw:
            weights = self._class_weighted(self.class_weight, weights)

        def grow(place: Place) -> Tree:
            drawn = self.draws.counts(place.number, data.groups)
            weighted = drawn if weights is None else drawn * weights
            if per_draw:
                weighted = self._class_weighted("balanced", weighted)
            elif weights is not None and not weighted.any():
                weighted = drawn  # it drew only classes of no weight
            seed = member_seed(self.draws.seed, MEMBERS, place.number)
            tree = self.grower.grow(weighted, seed, place.columns)
            return as_votes(tree) if self.hard else tree

        return grow

    def left_out(self, trees: Sequence[Tree], places: Sequence[Place]) -> LeftOut:
        """Predict the rows that each tree did not draw."""

        def predict(place: Place) -> tuple[np.ndarray, np.ndarray]:
            rows = np.flatnonzero(self.draws.counts(place.number, self.data.groups) == 0)
            return rows, self.grower.predict_rows(trees[place.number], rows)

        return thread_map(predict, places, self._n_threads())

    def _class_weighted(self, class_weight: Any, weights: np.ndarray | None) -> np.ndarray:
        assert self.data.classes is not None
        factors = class_factors(class_weight, self.data.classes, self.data.y, weights)[self.data.y]
        return factors if weights is None else factors * weights


class BagTreeFitter(TreeFitter):
    """Grows them on the cluster, if there is one. Each worker bins the table for itself, once."""

    def fit(self, places: Sequence[Place]) -> Iterator[Tree]:
        """Yield a tree for each place."""
        if not cluster_threads():
            return super().fit(places)
        grown = Shared(self).map(lambda place: self._growing()(place).arrays(), places)
        return (Tree(self.grower.table.binning, **arrays) for arrays in grown)

    def __reduce__(self) -> tuple[Any, ...]:
        bins = self.grower.table.binning.arrays()
        rest = self.draws, self.hard, self.class_weight
        return _rebinned, (self.grower.settings, bins, self.data.encoded(), *rest)


def _rebinned(settings: Any, bins: Any, data: TrainingData, *rest: Any) -> TreeFitter:
    return TreeFitter(TreeGrower(settings, data, 1, _kernel.Binning(*bins)), data, *rest)


def as_votes(tree: Tree) -> Tree:
    """Return a classification tree whose leaves give all to their most frequent class."""
    shares = tree.distinct_values()
    return tree.with_distinct_values(
        1.0 * (shares.argmax(axis=1)[:, None] == range(shares.shape[1]))
    )


@dataclass(frozen=True)
class EstimatorFitter:
    """Fits copies of any estimator, through joblib.

    If the bag ``is_scored``, a cluster also predicts the left-out rows, while it has the member.
    """

    template: Any
    data: TrainingData
    draws: Draws
    n_jobs: int | None
    hard: bool = False
    is_scored: bool = False
    _predicted: dict[int, np.ndarray] = field(default_factory=dict)

    def fit(self, places: Sequence[Place]) -> Iterator[Any]:
        """Yield a fitted copy for each place."""
        jobs = [(self.template, self.draws, place) for place in places]
        shared = for_members(self.data)
        if not (self.is_scored and cluster_threads()):
            yield from run_jobs(_fit_on_draw, jobs, self.n_jobs, shared)
            return
        both = run_jobs(partial(_fit_and_predict, self.data.classes, self.hard), jobs, None, shared)
        for place, (member, predicted) in zip(places, both, strict=True):
            self._predicted[place.number] = predicted
            yield member

    def left_out(self, members: Sequence[Any], places: Sequence[Place]) -> LeftOut:
        """Predict the rows that each member did not draw."""
        data = self.data

        def predict(place: Place) -> tuple[np.ndarray, np.ndarray]:
            rows = np.flatnonzero(self.draws.counts(place.number, data.groups) == 0)
            if place.number in self._predicted:
                return rows, self._predicted.pop(place.number)
            member = members[place.number]
            return rows, _predict_rows(member, data.X, rows, place, data.classes, self.hard)

        return ask_members(predict, places, data.X, self.n_jobs)


def _own_columns(table: Any, place: Place) -> Any:
    return table if place.columns is None else TakeColumns(place.columns).apply(table)


def _predict_rows(
    member: Any, X: Any, rows: np.ndarray, place: Place, classes: np.ndarray | None, hard: bool
) -> np.ndarray:
    if len(rows) == 0:
        return np.empty(0)
    return outputs(member, _own_columns(take_rows(X, rows), place), classes, hard)


def _fit_and_predict(classes: np.ndarray | None, hard: bool, *job: Any) -> tuple[Any, np.ndarray]:
    member = _fit_on_draw(*job)
    (_, draws, place, X, _, _, groups) = job
    rows = np.flatnonzero(draws.counts(place.number, groups) == 0)
    with holding_out():
        return member, _predict_rows(member, X, rows, place, classes, hard)


def _fit_on_draw(
    template: Any,
    draws: Draws,
    place: Place,
    X: Any,
    labels: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
) -> Any:
    counts = draws.counts(place.number, groups)
    seed = member_seed(draws.seed, MEMBERS, place.number)
    is_weighable = heeds_weights(template)
    if draws.replace and is_weighable and has_fit_parameter(template, "sample_weight"):
        rows = np.flatnonzero(counts)
        weights = counts * (1.0 if weights is None else weights)
    elif weights is None or is_weighable:
        rows = repeated(counts)
    else:
        rows = weighted_rows(counts * weights, counts.sum(), seed)
        weights = None
    table = _own_columns(X, place)
    if place.columns is not None:
        template = for_draw(template, X, place.columns, table)
    return fit_member(seeded(template, seed), table, labels, weights, groups, rows)
