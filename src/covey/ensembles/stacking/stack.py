"""Fitting a stack and predicting from it: all that the classifier and the regressor share."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from covey._parallel import resolve_jobs
from covey.data.parameters import BOOLEAN, NONE, Rule, one_of
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.ensembles.named import NamedEnsemble, keep_members
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner
from covey.features.step import read_through
from covey.held_out.out_of_fold import Reader, out_of_fold, require_finite
from covey.held_out.predictions import scored_rows, scorer_for, spread_out
from covey.inference.metrics import Metric, resolve_metric
from covey.members.fitting import ESTIMATOR, fit_member, require_same_task
from covey.members.jobs import for_members
from covey.model.asking import ask_members
from covey.model.description import Description, Member, describe, outputs
from covey.model.estimator import atomic_fit, require_fitted
from covey.model.layout import Layout
from covey.model.nodes import Blend, Feed, Node, Output, stacked_outputs
from covey.model.operations import Second
from covey.resampling.folds import Fold
from covey.resampling.splits import folds_for, runs_forward, second_folds

# A stack has no random_state, since its members and folds decide all that it predicts.
_SEED = 0

InputOf = Callable[[Description, Any], Node]
"""Given a member and the stack's classes, returns the node of the outputs that are combined."""


@dataclass(eq=False, repr=False)
class Stack(NamedEnsemble):
    """The base of ``StackingClassifier`` and ``StackingRegressor``."""

    _rules: ClassVar[dict[str, Rule]] = {
        "final_estimator": ESTIMATOR | NONE,
        "combiner": one_of("simplex", "best"),
        "passthrough": BOOLEAN,
    }

    estimators: list[tuple[str, Any]]
    final_estimator: Any = None
    _: KW_ONLY
    combiner: str = "simplex"
    cv: Any = None
    n_jobs: int | None = None
    passthrough: bool = False
    verbose: int = 0

    if TYPE_CHECKING:  # Declared by the mixins for intervals and sets.

        def _calibrate(
            self, data: TrainingData, held_out: np.ndarray, seed: int, n_threads: int
        ) -> None: ...

    @atomic_fit
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from held-out rows how to combine the members, then fit those that are needed.

        Parameters
        ----------
        X : table
            Passed to the members in its own container.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Relative weights of the rows, which every member must take.
        groups : array-like of shape (n_rows,), optional
            Rows with the same value stay in one fold, and are resampled together.

        Returns
        -------
        self
        """
        members = self._checked_members()
        self._check_combination()
        data = self._prepare(X, y, sample_weight, groups, encode=False)
        shared = for_members(data)
        if self._is_prefit():
            read = self._read_prefit(members, data)
            fitted = dict(members)
        else:
            folds = folds_for(5 if self.cv is None else self.cv, data)
            read, fitted, self.member_seconds_ = out_of_fold(
                members, self._fold_reader(), data, folds, self.n_jobs, self.verbose, shared
            )
            data = replace(data, time=np.arange(data.n_rows)) if runs_forward(folds) else data
        predictions, inputs = (read, read) if read.ndim < 4 else (read[..., 0], read[..., 1])
        metric = resolve_metric("rmse" if data.classes is None else "brier", data.classes)
        if self.final_estimator is None:
            held_out = self._fit_weights(list(members), inputs, data, metric)
            members = {n: m for (n, m), w in zip(self.estimators, self.weights_, strict=True) if w}
        else:
            held_out = self._fit_final(list(members), predictions, inputs, data, metric)
        self.oof_predictions_ = spread_out(predictions, data.kept, data.n_given)
        self.cv_score_ = self.leaderboard_.stack
        self._calibrate(data, held_out, _SEED, resolve_jobs(self.n_jobs))
        unfitted = {name: member for name, member in members.items() if name not in fitted}
        fitted |= self._fit_members(unfitted, data, shared)
        keep_members(self, {name: fitted[name] for name in members})
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept members' outputs side by side, then with ``passthrough`` the table."""
        table = self._read(X)
        return self._layout().table(stacked_outputs(self._inputs(), table, self.n_jobs), table)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        n_classes = 0 if self._classes is None else len(self._classes)
        names = self._output_names(n_classes if n_classes > 2 else 1, input_features)
        if self.passthrough:
            unnamed = [f"x{index}" for index in range(self.n_features_in_)]
            given = unnamed if input_features is None else input_features
            names += list(getattr(self, "feature_names_in_", given))
        return np.array(names, dtype=object)

    @property
    def stack_method_(self) -> list[str]:
        """The method that is read from each of ``estimators_``."""
        require_fitted(self)
        return list(map(self._method_of, self.estimators_))

    def _method_of(self, member: Any) -> str:
        return "predict"

    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _input_of(self) -> InputOf:
        return Description.outputs_for

    def _fold_reader(self) -> Reader:
        """Return what reads the predictions, and beside them those outputs if they differ."""
        input_of = self._input_of()
        return outputs if input_of is Description.outputs_for else partial(_read_both, input_of)

    def _check_combination(self) -> None:
        if self.final_estimator is not None:
            require_same_task(self, self.final_estimator)
            if self.combiner != "simplex":
                raise ValueError("Give either combiner='best' or a final_estimator, not both.")
        elif self.passthrough:
            raise ValueError("passthrough=True needs a final_estimator to pass the columns to.")

    def _read_prefit(self, members: dict[str, Any], data: TrainingData) -> np.ndarray:
        read = self._fold_reader()

        def ask(member: Member) -> np.ndarray:
            values = read(member.model, read_through(member.steps, data.X), data.classes)
            require_finite(values, str(member.name))
            return values

        named = starmap(self._member, members.items())
        return np.stack(list(ask_members(ask, named, data.X, self.n_jobs)), axis=1)

    def _fit_weights(
        self, names: list[str], inputs: np.ndarray, data: TrainingData, metric: Metric
    ) -> np.ndarray:
        combiner = Combiner(best_only=self.combiner == "best")
        n_threads = resolve_jobs(self.n_jobs)
        result = assess_stack(inputs, names, data, metric, combiner, _SEED, n_threads)
        by_name = dict(zip(names, result.weights, strict=True))
        self.weights_ = np.array([by_name.get(name, 0.0) for name, _ in self.estimators])
        self.leaderboard_ = result.leaderboard
        return result.held_out

    def _fit_final(
        self,
        names: list[str],
        predictions: np.ndarray,
        inputs: np.ndarray,
        data: TrainingData,
        metric: Metric,
    ) -> np.ndarray:
        """Fit the final estimator, and score it by fitting it again on folds of its own."""
        rows = scored_rows(predictions)
        final = self.final_estimator
        second = data.take(rows)
        second = replace(second, X=self._layout().table(inputs[rows], second.X))
        fitted = fit_member(final, second.X, second.labels, second.weights, second.groups)
        if data.time is None:
            folds = second_folds(data, rows, _SEED)
        else:
            folds = folds_for(5, replace(second, groups=None), _SEED)
        crossed = out_of_fold({"final_estimator": final}, outputs, second, folds, self.n_jobs)[0]
        held_out = spread_out(crossed[:, 0], rows, data.n_rows)
        rows = scored_rows(held_out)
        scorer = scorer_for(metric, data, rows, _SEED, resolve_jobs(self.n_jobs))
        score = scorer.score(held_out[rows])
        self.leaderboard_ = Leaderboard.of(
            scorer, score, held_out[rows], names, predictions[rows], None
        )
        self.final_estimator_ = fitted
        return held_out

    def _layout(self) -> Layout:
        is_binary = self._classes is not None and len(self._classes) == 2
        return Layout("before" if self.passthrough else "alone", drops_first=is_binary)

    def _inputs(self) -> list[Node]:
        """Return a node for the outputs of each kept member that are to be combined."""
        input_of = self._input_of()
        return [
            one.reading(input_of(describe(one.model), self._classes)) for one in self._members()
        ]

    def _member_weights(self) -> Iterable[float | None]:
        if "final_estimator_" in vars(self):
            return [None] * len(self.estimators_)
        return self.weights_[self.weights_ > 0]

    def _describe(self) -> Description:
        final = vars(self).get("final_estimator_")
        if final is None:
            blended = Blend(self._inputs(), self._member_weights(), n_jobs=self.n_jobs)
            return self._described_by("stack", blended)
        feeders = self._inputs()
        if _is_linear(final) and not self.passthrough and final.coef_.shape == (len(feeders),):
            linear = Blend(feeders, final.coef_, 1, float(final.intercept_), self.n_jobs)
            return self._described_by("stack", linear)
        fed = partial(Feed, feeders, layout=self._layout(), n_jobs=self.n_jobs)
        own = describe(final)
        if (classes := self._classes) is None:
            return self._described_by("stack", fed(own.outputs_for(None)))
        margin = own.margin and own.margins_for(classes)
        if margin and len(classes) == 2:
            margin = Output(margin, Second())
        return self._described_by(
            "stack",
            fed(own.outputs_for(classes)),
            label=fed(own.labels_for(classes)),
            margin=margin and fed(margin),
            has_probabilities=own.has_probabilities,
        )

    def _shared_schema(self) -> Schema | None:
        return None if self.passthrough else super()._shared_schema()

    def _unfitted(self) -> Self:
        twin = super()._unfitted()
        return twin.set_params(cv=None) if self._is_prefit() else twin

    def _refit_without(self, data: TrainingData, fold: Fold, seed: int, anew: bool) -> Self:
        """Keep the weights, and fit only the members that have any."""
        if self.final_estimator is not None:
            return super()._refit_without(data, fold, seed, anew)
        fresh = self._unfitted() if anew else clone(self)
        twin = copy(self).set_params(cv=fresh.cv, verbose=0)
        members = {name: fresh.named_estimators[name] for name in self._kept_names()}
        keep_members(twin, twin._fit_members(members, data.take(fold.train)))
        return twin


def _read_both(input_of: InputOf, member: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    own = describe(member)
    nodes = own.outputs_for(classes), input_of(own, classes)
    return np.stack([node.outputs(X) for node in nodes], axis=-1)


def _is_linear(final: Any) -> bool:
    """Tell whether a final estimator is just further weights."""
    from sklearn import linear_model as linear

    plain = linear.LinearRegression, linear.Ridge, linear.Lasso, linear.ElasticNet
    return type(final) in (*plain, linear.RidgeCV, linear.LassoCV, linear.ElasticNetCV)
