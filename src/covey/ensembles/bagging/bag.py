"""The bagging loop behind bags, random forests and extra trees."""

import inspect
import numbers
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.containers import take_optional, take_rows
from covey.data.parameters import BOOLEAN, CALLABLE, NONE, Rule, integer
from covey.data.training import TrainingData
from covey.data.warnings import holding_out, warn
from covey.ensembles.bagging.variance import Jackknife
from covey.held_out.out_of_bag import out_of_bag
from covey.held_out.predictions import scored_rows, scorer_for, spread_out
from covey.inference.metrics import resolve_metric
from covey.members.draws import MEMBERS, ROWS, SCORES, SIZE, Draws, repeated
from covey.members.growing import BagTreeFitter, EstimatorFitter, LeftOut, Place
from covey.members.held import MemberNode, TreeMembers
from covey.members.homogeneous import Homogeneous, is_own_tree
from covey.members.jobs import reporting
from covey.model.description import Description, Method, flat_if_single
from covey.model.estimator import atomic_fit, require_fitted
from covey.model.nodes import Node, Sum, row_blocks
from covey.model.record import FitRecord
from covey.resampling.seeds import RandomState, derive_seed, member_seed, resolve_seed
from covey.trees.decision_tree import tree_estimator
from covey.trees.grower import TreeGrower, tree_directions

_OUT_OF_BAG = (
    "oob_score_",
    "oob_curve_",
    "oob_prediction_",
    "oob_decision_function_",
    "cv_score_",
    "calibration_",
    "held_out_",
)


class Bag(Homogeneous):
    """Members that are fitted on random draws of the rows, and averaged.

    Attributes
    ----------
    seed_ : int
        What ``random_state`` came to.
    draws_ : Draws or None
        Makes each member's rows again. None once a warm start has changed the rows or the draws.
    checksum_ : int
        Of the target and groups, by which a warm start recognises its rows.
    row_units_ : ndarray or None
        Each given row's group, or its number among the rows of positive weight; -1 if it has no
        weight. None if the units are just the rows.
    columns_ : list of ndarray or None
        Each member's columns, or None if all have all.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_estimators": integer(1),
        "max_samples": SIZE | NONE,
        "bootstrap": BOOLEAN,
        "oob_score": BOOLEAN | CALLABLE,
        "warm_start": BOOLEAN,
    }

    _method: ClassVar[Method]

    seed_: int
    draws_: Draws | None
    checksum_: int
    row_units_: np.ndarray | None
    columns_: list[np.ndarray] | None

    if TYPE_CHECKING:  # Declared by the estimators, and by the mixins for intervals and sets.
        n_estimators: int
        max_samples: float | None
        bootstrap: bool
        oob_score: bool | Callable[..., float]
        warm_start: bool
        n_jobs: int | None
        random_state: RandomState
        verbose: int

        def _calibrate(
            self, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int
        ) -> None: ...

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the members, each on its own draw.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            An array, a data frame or a sparse matrix.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights. Rows are drawn uniformly, and their counts multiplied by these.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value are drawn together, and ``max_samples`` counts groups.

        Returns
        -------
        self
        """
        data, left_out = self._fit_members(X, y, sample_weight, groups)
        if self.oob_score:
            with holding_out():
                predictions, curve = out_of_bag(left_out(), data)
            self._report_out_of_bag(data, predictions, curve)
        return self

    @atomic_fit
    def _fit_out_of_bag(self, data: TrainingData) -> np.ndarray:
        data, left_out = self._fit_members(data, None, None, None)
        return out_of_bag(left_out(), data)[0]

    def _fit_members(
        self, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[TrainingData, Callable[[], LeftOut]]:
        template = self._template()
        n_old = self._held.size
        prepare = self._continue if n_old else self._prepare_for
        data = prepare(template, X, y, sample_weight, groups)
        draws = self._plan_rows(data, n_old)
        self.columns_ = self._plan_columns(n_old)
        places = [Place(index, self._columns_of(index)) for index in range(self.n_estimators)]
        fitter = self._fitter(template, data, draws)
        new = fitter.fit(places[n_old:])
        members = list(reporting(new, len(places) - n_old, "Fitting members", self.verbose))
        if isinstance(fitter, BagTreeFitter):
            members = [*self.trees_.trees, *members] if n_old else members
            self.trees_ = fitter.grower.tree_set(members)
            if not n_old:
                self.params_: dict[str, Any] = {"max_bins": fitter.grower.max_bins}
                if constraints := _constraints(template, data):
                    self.params_["monotonic_cst"] = constraints
        else:
            self.members_ = members = [*self.members_, *members] if n_old else members
        return data, lambda: fitter.left_out(members, places)

    def _continue(
        self, template: Any, X: Any, y: Any, sample_weight: Any, groups: Any = None
    ) -> TrainingData:
        """Check the arguments of a warm start against the members that are there."""
        n_old = self._held.size
        if self.n_estimators < n_old:
            raise ValueError(
                f"n_estimators={self.n_estimators} is below the {n_old} members that warm_start "
                "keeps. Raise it, or set warm_start=False."
            )
        if self.n_estimators == n_old and not self.oob_score:
            warn("A warm start fits no new member unless n_estimators is raised.", UserWarning)
        classes = self._classes
        had_trees = isinstance(self._held, TreeMembers)
        if is_own_tree(template) != had_trees:
            raise ValueError("warm_start cannot mix covey's trees with other members.")
        names = getattr(self, "feature_names_in_", None)
        data = self._prepare_for(template, self._read(X), y, sample_weight, groups)
        if names is not None:
            self.feature_names_in_ = names
        if classes is not None and not np.array_equal(classes, self.classes_):
            raise ValueError("warm_start needs the same classes in y as the first fit had.")
        if had_trees:
            self._require_same_trees(template, data)
        for name in _OUT_OF_BAG:
            self.__dict__.pop(name, None)
        return data

    def _require_same_trees(self, template: Any, data: TrainingData) -> None:
        """Raise unless new trees can share the bins and the outputs of those that are there."""
        if template.max_bins not in ("auto", self.params_["max_bins"]):
            raise ValueError(
                f"warm_start keeps the first fit's max_bins={self.params_['max_bins']}. To change "
                "it, set warm_start=False."
            )
        if _constraints(template, data) != self.params_.get("monotonic_cst", {}):
            raise ValueError("warm_start cannot change monotonic_cst. Turn it off to fit anew.")
        if data.classes is None and data.y[0].size != self.trees_.n_outputs:
            raise ValueError(
                f"warm_start needs the {self.trees_.n_outputs} column(s) in y that the first fit "
                f"had, not {data.y[0].size}."
            )

    def _plan_rows(self, data: TrainingData, n_old: int) -> Draws:
        """Return the draws of the new members, and record them if the old ones had the same."""
        if not n_old or isinstance(self.random_state, numbers.Integral):
            self.seed_ = resolve_seed(self.random_state)
        n_units = data.n_units
        seed = derive_seed(self.seed_, ROWS)
        draws = Draws.sized("max_samples", self.max_samples, n_units, self.bootstrap, seed)
        checksum = data.checksum()
        is_same = not n_old or (draws, checksum) == (self.draws_, self.checksum_)
        self.draws_ = draws if is_same else None
        self.checksum_ = checksum
        self.row_units_ = data.groups
        if data.kept is not None:
            self.row_units_ = np.full(data.n_given, -1, np.int32)
            self.row_units_[data.kept] = np.arange(n_units) if data.groups is None else data.groups
        if self.oob_score and self._known_draws().takes_all:
            raise ValueError(
                "oob_score needs rows left out: set bootstrap=True or max_samples<1.0."
            )
        return draws

    def _plan_columns(self, n_old: int) -> list[np.ndarray] | None:
        """Return the columns of the old members and the new."""
        return None

    def _fitter(self, template: Any, data: TrainingData, draws: Draws) -> Any:
        if not is_own_tree(template):
            hard = self._is_hard()
            is_scored = bool(self.oob_score)
            return EstimatorFitter(template, data, draws, self.n_jobs, hard, is_scored)
        binning = self.trees_.binning if isinstance(self._held, TreeMembers) else None
        grower = TreeGrower(template, data, resolve_jobs(self.n_jobs), binning)
        class_weight = self._class_weight(template)
        return BagTreeFitter(grower, data, draws, self._is_hard(), class_weight)

    def _class_weight(self, template: Any) -> Any:
        return getattr(self, "class_weight", None)

    def _is_hard(self) -> bool:
        return getattr(self, "voting", "soft") == "hard"

    def _columns_of(self, index: int) -> np.ndarray | None:
        return None if self.columns_ is None else self.columns_[index]

    def _known_draws(self) -> Draws:
        if self.draws_ is None:
            raise ValueError(
                "A warm start changed the rows or how they are drawn, so it is not known which "
                "rows each member left out. Fit again without warm_start."
            )
        return self.draws_

    def _report_out_of_bag(
        self, data: TrainingData, predictions: np.ndarray, curve: np.ndarray
    ) -> None:
        rows = scored_rows(predictions)
        if len(rows) < data.n_rows:
            never = f"{data.n_rows - len(rows)} of {data.n_rows} samples were never out of bag"
            if len(rows) == 0:
                raise ValueError(f"{never}. It takes more rows, groups or n_estimators.")
            warn(f"{never}: their predictions are NaN and are not scored. Raise n_estimators.")
        seed = derive_seed(self.seed_, SCORES)
        n_threads = resolve_jobs(self.n_jobs)
        metric = resolve_metric("r2" if data.classes is None else "accuracy", data.classes)
        guesses = predictions[rows]
        self.cv_score_ = scorer_for(metric, data, rows, seed, n_threads).score(guesses)
        self.oob_score_ = self.cv_score_.estimate
        self.oob_curve_ = curve
        if callable(self.oob_score):
            guesses = guesses if data.classes is None else data.classes[guesses.argmax(axis=1)]
            weights = take_optional(data.weights, rows)
            self.oob_score_ = _call_score(self.oob_score, data.labels[rows], guesses, weights)
        name = "oob_prediction_" if data.classes is None else "oob_decision_function_"
        setattr(self, name, spread_out(predictions, data.kept, data.n_given))
        self._calibrate(data, predictions, seed, n_threads)

    def _describe(self) -> Description:
        return self._described_by(self._method, self._mean(), margin=self._margin())

    def _mean(self) -> Sum:
        classes = self._classes
        hard = self._is_hard()
        return self._mean_of(lambda _, member: member.node(classes, hard))

    def _mean_of(self, node_of: MemberNode) -> Sum:
        held = self._held
        n_jobs = 1 if isinstance(held, TreeMembers) else self.n_jobs  # trees share out the rows
        return Sum(held.nodes(node_of), divisor=held.size, n_jobs=n_jobs)

    def _margin(self) -> Node | None:
        return None

    def predict_variance(self, X: Any) -> np.ndarray:
        """Estimate how much each prediction would vary between training sets of this size.

        This is the infinitesimal jackknife, plus the variance that comes of having finitely many
        members. It is about the prediction, not about the target, and leaves out any bias. With
        far fewer members than training rows it errs on the large side.

        Parameters
        ----------
        X : table
            The new rows. A row's variance does not depend on the others.

        Returns
        -------
        ndarray
            Not negative, and shaped like ``predict`` or, for a classifier, ``predict_proba``.
        """
        table = self._derive(self._read(X))
        draws = self._known_draws()
        n_members = self._held.size
        if draws.takes_all or n_members < 2:
            raise ValueError(
                "predict_variance needs at least 2 members that drew different rows: set "
                "bootstrap=True or max_samples<1.0."
            )
        jackknife = Jackknife.of(map(draws.counts, range(n_members)), draws.replace)
        mean = self._mean()
        width = n_members * (1 if self._classes is None else len(self._classes))
        blocks = (take_rows(table, rows) for rows in row_blocks(table, width))
        each = (mean.member_outputs(block, mean.n_jobs) for block in blocks)
        variance = np.concatenate(list(map(jackknife.variance, each)))
        return flat_if_single(variance) if self._classes is None else variance

    def _tree_member(self, template: Any, record: FitRecord, index: int) -> Any:
        tree = self.trees_[index : index + 1]
        member = tree_estimator(template, tree, record, self._columns_of(index))
        member.random_state = member_seed(derive_seed(self.seed_, ROWS), MEMBERS, index)
        return member

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, in order, each as often as it was drawn."""
        require_fitted(self)
        if self.draws_ is None or not hasattr(self, "row_units_"):
            raise AttributeError(
                "The members' rows are not known after a warm start on other rows, nor to a "
                "loaded model that had groups or weights of zero."
            )
        draws = self.draws_
        units = self.row_units_
        counts = (draws.counts(index, units) for index in range(self._held.size))
        return [repeated(c if units is None else c * (units >= 0)) for c in counts]


def fit_out_of_bag(bag: Bag, data: TrainingData) -> np.ndarray:
    """Fit a bag, and return the out-of-bag predictions without scoring or calibrating on them."""
    return bag._fit_out_of_bag(data)


def _constraints(tree: Any, data: TrainingData) -> dict[int, int]:
    """Return the direction of each column that a tree constrains, by its position."""
    if (directions := tree_directions(tree, data)) is None:
        return {}
    return {at: int(directions[at]) for at in np.flatnonzero(directions).tolist()}


def _call_score(
    score: Callable[..., float], y: np.ndarray, guesses: np.ndarray, weights: np.ndarray | None
) -> float:
    """Call the user's ``oob_score``, with the weights if it takes them."""
    if weights is None or "sample_weight" not in inspect.signature(score).parameters:
        return score(y, guesses)
    return score(y, guesses, sample_weight=weights)
