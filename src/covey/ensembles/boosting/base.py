"""What the boosting classifier, regressor and ranker share: parameters, the fit, and raw scores."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import joblib
import numpy as np

from covey._parallel import resolve_jobs
from covey.data.directions import read_directions
from covey.data.features import Features
from covey.data.limits import MAX_ROWS
from covey.data.parameters import BOOLEAN, CALLABLE, NONE, Rule, instance_of, integer, one_of, real
from covey.data.training import TrainingData, prepare
from covey.ensembles.boosting.constraints import (
    for_derived_columns,
    read_interactions,
)
from covey.ensembles.boosting.journal import Journal
from covey.ensembles.boosting.progress import Progress
from covey.ensembles.boosting.rounds import Problem, first_scores
from covey.ensembles.boosting.settings import Settings, given_settings, is_auto, resolve
from covey.ensembles.boosting.stopping import Scoring
from covey.ensembles.boosting.training import Boosted, Trainer
from covey.ensembles.boosting.workload import Workload
from covey.inference.metrics import METRICS, resolve_metric
from covey.model.dates import ReadsDateParts
from covey.model.description import Description
from covey.model.estimator import atomic_fit, require_fitted
from covey.model.leaves import Trees
from covey.model.nodes import Input, Node, Output
from covey.model.operations import Argmax, IsPositive
from covey.objectives.losses import Loss
from covey.objectives.offsets import Offsets, without_offset
from covey.resampling.seeds import RandomState, resolve_seed
from covey.trees.binning import MAX_BINS, add_trees

_AUTO = one_of("auto")
_SHARE = real(0, 1, "right")
# What turns raw scores into the number of a class, by whether there are several.
LABEL_RULES = {False: IsPositive(), True: Argmax()}


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBoosting(ReadsDateParts):
    """Adds up small trees, each a step down the gradient of a loss."""

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": integer(1) | _AUTO,
        "learning_rate": real(0, closed="neither") | _AUTO,
        "grow_policy": one_of("leafwise", "depthwise", "symmetric", "auto"),
        "max_leaf_nodes": integer(2, MAX_ROWS) | NONE | _AUTO,
        "max_depth": integer(1, MAX_ROWS) | NONE | _AUTO,
        "min_samples_leaf": integer(1, MAX_ROWS // 2) | _AUTO,
        "min_child_weight": real(0),
        "min_split_gain": real(0),
        "l1_regularization": real(0),
        "l2_regularization": real(0) | _AUTO,
        "splitter": one_of("best", "random", "auto"),
        "sampling": one_of("uniform", "goss"),
        "subsample": _SHARE | _AUTO,
        "thin_rows": BOOLEAN,
        "max_features": _SHARE | _AUTO,
        "max_features_per_tree": _SHARE | _AUTO,
        "max_bins": integer(2, MAX_BINS) | _AUTO,
        "bundle_features": BOOLEAN,
        "categorical_method": one_of("split", "target", "auto"),
        "categorical_smoothing": real(0) | _AUTO,
        "date_parts": BOOLEAN,
        "interaction_cst": instance_of("a list of lists of columns", list, tuple)
        | one_of("pairwise", "no_interactions", None),
        "early_stopping": BOOLEAN | _AUTO,
        "scoring": one_of("loss", *METRICS) | CALLABLE,
        "validation_fraction": real(0, 1, "neither") | integer(1) | _AUTO,
        "n_iter_no_change": integer(1) | _AUTO,
        "tol": real(0) | _AUTO,
        "warm_start": BOOLEAN,
        "callback": CALLABLE | NONE,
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
    thin_rows: bool = True
    max_features: float | str = "auto"
    max_features_per_tree: float | str = "auto"
    max_bins: int | str = "auto"
    bundle_features: bool = True
    categorical_features: Any = "from_dtype"
    categorical_method: str = "auto"
    categorical_smoothing: float | str = "auto"
    date_parts: bool = True
    monotonic_cst: Any = None
    interaction_cst: Any = None
    offset_column: Any = None
    early_stopping: bool | str = "auto"
    scoring: str | Callable[..., float] = "loss"
    validation_fraction: float | str = "auto"
    n_iter_no_change: int | str = "auto"
    tol: float | str = "auto"
    warm_start: bool = False
    callback: Callable[[Progress], Any] | None = None
    n_jobs: int | None = None
    random_state: RandomState = None
    verbose: int = 0

    offsets_ = Offsets()  # as in the pickles of releases that had none

    @property
    def _exposure_column(self) -> Any:
        return None

    def _make_loss(self, data: TrainingData | None = None) -> Loss:
        """Return the loss that the parameters name, checked against ``data`` if it is given."""
        raise NotImplementedError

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
        return self._fit(X, y, sample_weight, groups, (X_val, y_val, sample_weight_val))

    @atomic_fit
    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        held_out: tuple[Any, ...],
        journal: Journal | None = None,
    ) -> Self:
        earlier = self._earlier_fit()
        if earlier is None:
            data = self._prepare(X, y, sample_weight, groups, class_weight=self._class_weight)
            self.seed_ = resolve_seed(self.random_state)
        else:
            data = self._read_further(X, y, sample_weight, groups)
            self._remember(data, sample_weight=sample_weight, groups=groups)
        directions = self._lay_out(self._make_loss(data))
        data = self._as_trees_read(data)
        validation = self._read_validation(*held_out)
        self._train(data, directions, journal or Journal(self.callback), validation, earlier)
        return self

    def _lay_out(self, loss: Loss) -> np.ndarray | None:
        """Record which columns have parts or are offsets, and return the monotonic constraints."""
        directions = read_directions(self.monotonic_cst, self.schema_, self._classes)
        # A date's parts rise and fall as it goes on, which would undo its constraint.
        self._choose_dates(self.date_parts, () if directions is None else directions.nonzero()[0])
        self.offsets_ = Offsets.find(self.schema_, self._exposure_column, self.offset_column, loss)
        self.offsets_.require_rising(directions)
        return directions

    def _train(
        self,
        data: TrainingData,
        directions: np.ndarray | None,
        journal: Journal,
        validation: TrainingData | None = None,
        earlier: Boosted | None = None,
    ) -> None:
        given = self._given_settings(earlier, validation is not None)
        problem = self._pose(data, given, directions)
        scoring = self._scoring(data, problem.loss)
        n_threads = resolve_jobs(self.n_jobs)
        trainer = Trainer(given, scoring, validation, earlier, n_threads, self.verbose, journal)
        self._keep(trainer.train(problem), problem.loss)
        chose_rounds = problem.settings.early_stopping and "n_estimators" not in given
        if self.loss_.has_log_link and chose_rounds:
            self._balance(data, n_threads)

    def _balance(self, data: TrainingData, n_threads: int) -> None:
        """Move the start of a rate, so that the rows' predictions add up to their targets."""
        if observed := data.shard.mean(data.y, data.weights):
            raw = first_scores(self.start_, data)
            add_trees(raw, self.trees_, self._with_statistics(data.features), n_threads)
            predicted = data.shard.mean(np.exp(raw[0]), data.weights)
            self.start_: np.ndarray = self.start_ + np.log(observed / predicted)

    def _as_trees_read(self, data: TrainingData) -> TrainingData:
        return self._with_tree_columns(self.offsets_.attached_to(data))

    def _with_tree_columns(self, data: TrainingData) -> TrainingData:
        if unlearnt := self.offsets_.positions:
            data = replace(
                data, X=data.features.blanked(unlearnt), categorical_features="from_dtype"
            )
        return self._with_date_parts(data)

    def _scoring(self, data: TrainingData, loss: Loss) -> Scoring:
        if self.scoring == "loss":
            return Scoring(data, loss, None)
        own = loss.metric
        metric = resolve_metric(self.scoring, data.classes, quantile=own.quantile, power=own.power)
        if metric.is_of_queries:
            raise ValueError("scoring='ndcg' needs queries: use GradientBoostingRanker.")
        metric.require_target(data.y, data.target_name)
        return Scoring(data, loss, metric)

    @property
    def _class_weight(self) -> Any:
        return getattr(self, "class_weight", None)

    def _read_further(self, *arguments: Any) -> TrainingData:
        """Read rows in the terms of the columns and classes that are already fixed."""
        classes = self._classes
        data = prepare(*arguments, classify=classes is not None)
        data = replace(data, X=self._read(data.X))
        if classes is None:
            return data
        data = data.with_classes(classes)
        return prepare(data, None, classify=True, class_weight=self._class_weight)

    def _read_validation(
        self, X: Any, y: Any, weights: Any, groups: Any = None
    ) -> TrainingData | None:
        if X is None and y is None and weights is None and groups is None:
            return None
        if X is None or y is None:
            raise ValueError("X_val and y_val must be given together.")
        if not is_auto(self.validation_fraction):
            raise ValueError("Give either validation_fraction or X_val, not both.")
        try:
            data = self._read_further(X, y, weights, groups)
            self._make_loss(data)
            return self._as_trees_read(data)
        except ValueError as error:
            raise ValueError(f"In the rows of X_val and y_val: {error}") from None

    def _given_settings(self, earlier: Boosted | None, has_validation: bool) -> dict[str, Any]:
        """Return the settings that are not open to choice."""
        given = given_settings(vars(self))
        if self.sampling == "goss" and self.subsample == 1:
            raise ValueError("sampling='goss' needs subsample below 1, or it keeps every row.")
        if has_validation:
            given.setdefault("early_stopping", True)
        return given if earlier is None else earlier.settings.continued_with(given)

    def _pose(
        self, data: TrainingData, given: dict[str, Any], directions: np.ndarray | None
    ) -> Problem:
        loss = self._make_loss(without_offset(data, self._make_loss()))
        sources = self._sources()
        directions = None if directions is None else directions[sources]
        interactions = read_interactions(self.interaction_cst, self.schema_)
        interactions = for_derived_columns(interactions, sources)
        settings = resolve(given, Workload(data, loss))
        return Problem(data, loss, settings, directions, interactions, self.seed_)

    def _keep(self, boosted: Boosted, loss: Loss) -> None:
        self.loss_ = loss
        self.params_ = asdict(boosted.settings)
        self.start_ = boosted.start
        self.trees_ = boosted.trees
        self.statistics_ = boosted.statistics
        self.train_score_ = boosted.train_scores
        self.validation_score_ = boosted.validation_scores
        self._record_terms()

    def _record_terms(self) -> None:
        self._terms_ = self._terms()

    def _terms(self) -> dict[str, str]:
        """Digest the parameters outside `params_` that the trees and the history depend on."""
        names = ("categorical_features", "monotonic_cst", "interaction_cst")
        digests = {name: joblib.hash(getattr(self, name)) for name in names}
        return digests | {"scoring": "callable" if callable(self.scoring) else self.scoring}

    def _earlier_fit(self) -> Boosted | None:
        """Return what a warm start builds on, if it can."""
        if "trees_" not in vars(self):
            return None
        if is_auto(self.n_estimators) or int(self.n_estimators) < self.n_iter_:
            raise ValueError(
                f"warm_start needs n_estimators of at least {self.n_iter_}, the rounds so far, "
                f"not {self.n_estimators!r}."
            )
        is_kept = {name: term == self._terms_[name] for name, term in self._terms().items()}
        is_kept["loss"] = self._make_loss().is_like(self.loss_)
        columns = self._exposure_column, self.offset_column
        is_kept["the exposure or offset"] = (
            Offsets.find(self.schema_, *columns, self.loss_) == self.offsets_
        )
        for name in ("max_bins", "categorical_method"):
            is_kept[name] = getattr(self, name) in ("auto", self.params_[name])
        if changed := [name for name in is_kept if not is_kept[name]]:
            raise ValueError(
                f"warm_start cannot change {' or '.join(changed)}. Turn it off to fit anew."
            )
        history = self.train_score_, self.validation_score_
        settings = Settings(**self.params_)
        return Boosted(settings, self.start_, self.trees_, self.statistics_, *history)

    @property
    def n_iter_(self) -> int:
        """The number of rounds in the model."""
        require_fitted(self)
        return len(self.trees_) // self.trees_.n_outputs

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the splits' gain."""
        require_fitted(self)
        sources = self._sources()
        if self.statistics_ is not None:
            sources = self.statistics_.sources(sources)
        return np.bincount(sources, self.trees_.importances())

    def _describe(self) -> Description:
        raw: Node = Trees(self.trees_, self.start_, self.n_jobs)
        if self.statistics_ is not None:
            raw = Input(raw, (self.statistics_,))
        raw = self.offsets_.added_to(raw)
        if (link := self.loss_.inverse_link) is None:
            return self._described_by("boosting", raw, keeps_axis=self.loss_.keeps_axis)
        output = Output(raw, link)
        if self._classes is None:
            raw = self.offsets_.log_exposed(raw)
            return self._described_by("boosting", self.offsets_.exposed(output), raw=raw)
        label = Output(raw, LABEL_RULES[len(self.start_) > 1])
        return self._described_by("boosting", output, label=label, margin=raw, raw=raw)

    def _tree_features(self, X: Any) -> Features:
        return self._with_statistics(self._derive(self._read(X)))

    def _with_statistics(self, features: Features) -> Features:
        return features if self.statistics_ is None else self.statistics_.apply(features)

    def _raw_of_one_row(self, X: Any) -> np.ndarray | None:
        """Return the raw scores if ``X`` is one complete row of floats, as a server asks for.

        For such a row, encoding it and asking the nodes would cost more than the trees do.
        """
        if type(X) is not np.ndarray or "trees_" not in self.__dict__ or self.schema_.typed:
            return None
        if self.offsets_.positions:
            return None
        raw = self.start_[None].copy()
        return raw if self.trees_.add_row_to(raw, X) else None

    def _staged_raw(self, X: Any) -> Iterator[np.ndarray]:
        features = self._tree_features(X)
        raw = self.start_[None].repeat(features.n_rows, axis=0)
        if self.offsets_.positions:
            raw += self.offsets_.values(features)[:, None]
        if exposure := self.offsets_.exposure:  # A fit's stand-in for zero depends on other rows.
            raw[exposure.outputs(features)[:, 0] == 0] = -np.inf
        n_scores = len(self.start_)
        n_threads = resolve_jobs(self.n_jobs)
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


def record_terms(booster: GradientBoosting) -> None:
    """Note the parameters that a warm start must keep, when a model is loaded."""
    booster._record_terms()
