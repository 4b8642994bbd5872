"""What the boosting classifier and regressor share: parameters, the fit, and raw scores."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from covey._parallel import kernel_pool, resolve_jobs
from covey.data.estimator import TableEstimator, atomic_fit
from covey.data.features import Features
from covey.data.parameters import BOOLEAN, CALLABLE, NONE, Rule, instance_of, integer, one_of, real
from covey.data.training import TrainingData, prepare
from covey.ensembles.boosting.constraints import read_directions, read_interactions
from covey.ensembles.boosting.losses import Loss
from covey.ensembles.boosting.rounds import Booster, Problem, bin_problem
from covey.ensembles.boosting.settings import is_auto, resolve
from covey.ensembles.boosting.splits import inner_folds, inner_holdout
from covey.ensembles.boosting.stopping import (
    Curve,
    Scoring,
    cross_validate,
    scoring_for,
    watch_rows,
    watch_table,
)
from covey.ensembles.jobs import reporting
from covey.inference.metrics import METRICS, resolve_metric
from covey.resampling.seeds import RandomState, resolve_seed
from covey.trees.binning import MAX_BINS
from covey.trees.tree_set import TreeSet

_AUTO = one_of("auto")
_SHARE = real(0, 1, "right")
_MOST = 2**31 - 1
_ROWS_IN_TRAIN_SCORE = 4096


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(TableEstimator):
    """Adds up small trees, each a step down the gradient of a loss."""

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": integer(1) | _AUTO,
        "learning_rate": real(0, closed="neither") | _AUTO,
        "grow_policy": one_of("leafwise", "depthwise", "symmetric", "auto"),
        "max_leaf_nodes": integer(2, _MOST) | NONE | _AUTO,
        "max_depth": integer(1, _MOST) | NONE | _AUTO,
        "min_samples_leaf": integer(1, _MOST // 2) | _AUTO,
        "min_child_weight": real(0),
        "min_split_gain": real(0),
        "l1_regularization": real(0),
        "l2_regularization": real(0) | _AUTO,
        "splitter": one_of("best", "random", "auto"),
        "sampling": one_of("uniform", "goss"),
        "subsample": _SHARE | _AUTO,
        "max_features": _SHARE | _AUTO,
        "max_features_per_tree": _SHARE,
        "max_bins": integer(2, MAX_BINS),
        "bundle_features": BOOLEAN,
        "categorical_method": one_of("split", "target", "auto"),
        "categorical_smoothing": real(0) | _AUTO,
        "interaction_cst": instance_of("a list of lists of columns", list, tuple)
        | one_of("pairwise", "no_interactions", None),
        "early_stopping": BOOLEAN | _AUTO,
        "scoring": one_of("loss", *METRICS) | CALLABLE,
        "validation_fraction": real(0, 1, "neither") | integer(1) | _AUTO,
        "n_iter_no_change": integer(1) | _AUTO,
        "tol": real(0),
        "warm_start": BOOLEAN,
    }

    n_estimators: int | str = "auto"
    learning_rate: float | str = "auto"
    grow_policy: str = "auto"
    max_leaf_nodes: int | str | None = "auto"
    max_depth: int | str | None = "auto"
    min_samples_leaf: int | str = "auto"
    min_child_weight: float = 1e-3
    min_split_gain: float = 0.0
    l1_regularization: float = 0.0
    l2_regularization: float | str = "auto"
    splitter: str = "auto"
    sampling: str = "uniform"
    subsample: float | str = "auto"
    max_features: float | str = "auto"
    max_features_per_tree: float = 1.0
    max_bins: int = 255
    bundle_features: bool = True
    categorical_features: Any = "from_dtype"
    categorical_method: str = "auto"
    categorical_smoothing: float | str = "auto"
    monotonic_cst: Any = None
    interaction_cst: Any = None
    early_stopping: bool | str = "auto"
    scoring: str | Callable[..., float] = "loss"
    validation_fraction: float | str = "auto"
    n_iter_no_change: int | str = "auto"
    tol: float = 0.0
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    def _make_loss(self, data: TrainingData | None = None) -> Loss:
        """Return the loss that the parameters name, checked against ``data`` if it is given."""
        raise NotImplementedError

    @atomic_fit
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array, a data frame or a sparse matrix.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights. Rows of weight zero are dropped.
        groups : array-like of shape (n_rows,), optional
            Rows of one group stay on one side of the inner split, and out of each other's target
            statistics.
        X_val, y_val, sample_weight_val : optional
            Rows to stop on, in place of an inner split.

        Returns
        -------
        self
        """
        is_resumed = hasattr(self, "trees_")
        data = (self._prepare_again if is_resumed else self._prepare)(
            X, y, sample_weight, groups, class_weight=getattr(self, "class_weight", None)
        )
        validation = self._read_validation(X_val, y_val, sample_weight_val)
        problem = self._pose(data, self.seed_ if is_resumed else resolve_seed(self.random_state))
        metric = None
        if self.scoring != "loss":
            metric = resolve_metric(self.scoring, data.classes)
        self._boost(problem, scoring_for(problem, metric), validation)
        self.loss_, self.seed_, self.params_ = problem.loss, problem.seed, asdict(problem.settings)
        return self

    def _pose(self, data: TrainingData, seed: int) -> Problem:
        loss = self._make_loss(data)
        directions = read_directions(self.monotonic_cst, self.schema_)
        if directions is not None and data.classes is not None and len(data.classes) > 2:
            raise ValueError("monotonic_cst has no meaning for more than two classes.")
        interactions = read_interactions(self.interaction_cst, self.schema_)
        return Problem(data, loss, resolve(vars(self), data), directions, interactions, seed)

    def _prepare_again(self, *arguments: Any, class_weight: Any) -> TrainingData:
        """Read the table of a warm start, which must fit the trees that are there."""
        schema, classes = self.schema_, getattr(self, "classes_", None)
        data = self._prepare(*arguments, class_weight=class_weight)
        if self.schema_.columns != schema.columns or not np.array_equal(data.classes, classes):  # type: ignore[arg-type]
            raise ValueError("warm_start needs the first fit's columns, categories and classes.")
        if is_auto(self.n_estimators) or int(self.n_estimators) < self.n_iter_:
            raise ValueError(
                f"warm_start needs n_estimators of at least {self.n_iter_}, the rounds so far, "
                f"not {self.n_estimators!r}."
            )
        return data

    def _read_validation(self, X: Any, y: Any, weights: Any) -> TrainingData | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise ValueError("X_val and y_val must be given together.")
        classes = getattr(self, "classes_", None)
        data = prepare(self._encode(X), y, weights, classify=classes is not None)
        if classes is None or data.classes is None:
            return data
        codes = {label: code for code, label in enumerate(classes.tolist())}
        if unknown := [label for label in data.classes.tolist() if label not in codes]:
            raise ValueError(f"y_val has classes that y lacks: {unknown}.")
        recoded = np.array([codes[label] for label in data.classes.tolist()], np.int32)[data.y]
        class_weight = getattr(self, "class_weight", None)
        return prepare(
            replace(data, y=recoded, classes=classes),
            None,
            classify=True,
            class_weight=class_weight,
        )

    def _boost(self, problem: Problem, scoring: Scoring, validation: TrainingData | None) -> None:
        data, n_threads = problem.data, resolve_jobs(self.n_jobs)
        n_rounds, stops = problem.settings.n_estimators, bool(self.early_stopping)
        if is_auto(self.early_stopping):
            asked = (self.validation_fraction, self.n_iter_no_change)
            stops = is_auto(self.n_estimators) or validation is not None
            stops |= not all(map(is_auto, asked))
        rows, held_out, curve = np.arange(data.n_rows, dtype=np.uint32), None, Curve(self.tol)
        if stops and validation is None:
            may_refit = all(map(is_auto, (self.early_stopping, self.validation_fraction)))
            if may_refit and (folds := inner_folds(data, problem.seed)):
                curve = cross_validate(problem, folds, scoring, self.tol, n_threads)
                n_rounds = curve.best
            elif len((split := inner_holdout(data, self.validation_fraction, problem.seed)).test):
                rows, held_out = split.train, split.test

        earlier: TreeSet | None = getattr(self, "trees_", None)
        binned = bin_problem(problem, rows, n_threads, None if earlier is None else earlier.binning)
        with kernel_pool(n_threads) as pool:
            booster = Booster(problem, binned, rows, pool)
            if earlier is not None:
                booster.resume(self.start_, earlier, n_threads)
            watch = None if held_out is None else watch_rows(booster, held_out, scoring)
            if validation is not None:
                watch = watch_table(booster, validation, scoring)
            self._add_rounds(booster, n_rounds, scoring, watch, curve, stops)
        self.start_, self.statistics_ = booster.start, binned.statistics
        self.trees_ = TreeSet(binned.table.binning, booster.trees, len(booster.start))
        self.validation_score_ = np.array(curve.scores)

    def _add_rounds(
        self,
        booster: Booster,
        n_rounds: int,
        scoring: Scoring,
        watch: Callable[[], float] | None,
        curve: Curve,
        stops: bool,
    ) -> None:
        first, patience = booster.n_rounds, booster.problem.settings.n_iter_no_change
        step = -(-len(booster.rows) // _ROWS_IN_TRAIN_SCORE)
        watch_training = watch_rows(booster, booster.rows[::step].astype(np.intp), scoring)
        history = [*getattr(self, "train_score_", [])[:first], watch_training()]
        if watch is not None:
            earlier = list(getattr(self, "validation_score_", [])[:first])
            curve.scores, curve.best = earlier + [np.nan] * (first - len(earlier)), first
            curve.add(watch())
        for _ in reporting(range(first, n_rounds), n_rounds - first, "Boosting", self.verbose):
            booster.add_round()
            history.append(watch_training())
            if watch is not None:
                curve.add(watch())
                if stops and curve.rounds_since_best >= patience:
                    break
        if stops and watch is not None:
            del booster.trees[curve.best * len(booster.start) :]
        self.train_score_ = np.array(history)

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        self._require_fitted()
        return len(self.trees_) // self.trees_.n_outputs

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the splits' gain."""
        self._require_fitted()
        shares = self.trees_.importances()
        if self.statistics_ is None:
            return shares
        return np.bincount(self.statistics_.sources(self.n_features_in_), shares)

    def _tree_features(self, X: Any) -> Features:
        features = self._encode(X)
        return features if self.statistics_ is None else self.statistics_.encode(features)

    def _raw(self, X: Any) -> np.ndarray:
        features = self._tree_features(X)
        raw = self.start_[None].repeat(features.n_rows, axis=0)
        self.trees_.add_to(raw, features, 1 if len(raw) == 1 else resolve_jobs(self.n_jobs))
        return raw

    def _staged_raw(self, X: Any) -> Iterator[np.ndarray]:
        features = self._tree_features(X)
        raw = self.start_[None].repeat(features.n_rows, axis=0)
        n_scores, n_threads = len(self.start_), resolve_jobs(self.n_jobs)
        for first in range(0, len(self.trees_), n_scores):
            self.trees_[first : first + n_scores].add_to(raw, features, n_threads)
            yield raw.copy()

    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in, in each tree.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            New rows.

        Returns
        -------
        ndarray of shape (n_rows, n_trees)
            Trees are in the order in which they were grown.
        """
        features = self._tree_features(X)
        return self.trees_.apply(features, resolve_jobs(self.n_jobs))
