"""Fitting a stack and predicting from it: all that the classifier and the regressor share."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from scipy import sparse

from covey._parallel import resolve_jobs
from covey.data.containers import as_table
from covey.data.parameters import BOOLEAN, NONE, Rule, one_of
from covey.data.training import TrainingData
from covey.ensembles.named import NamedEnsemble
from covey.ensembles.stacking.leaderboard import Leaderboard
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner, blend
from covey.held_out.out_of_fold import Reader, folds_for, out_of_fold, require_finite, runs_forward
from covey.held_out.predictions import scored_rows, scorer_for, second_folds, spread_out
from covey.inference.metrics import Metric, resolve_metric
from covey.members.fitting import ESTIMATOR, fit_member, outputs, require_same_task
from covey.members.jobs import for_members
from covey.model.estimator import atomic_fit
from covey.resampling.folds import make_folds

# A stack has no random_state, since its members and folds decide all that it predicts.
_SEED = 0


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
        members = self._members()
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
        self._keep({name: fitted[name] for name in members})
        return self

    def transform(self, X: Any) -> Any:
        """Return the kept members' outputs side by side, then with ``passthrough`` the table."""
        return self._final_input(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`."""
        n_classes = len(getattr(self, "classes_", ()))
        names = self._output_names(n_classes if n_classes > 2 else 1, input_features)
        if self.passthrough:
            unnamed = [f"x{index}" for index in range(self.n_features_in_)]
            given = unnamed if input_features is None else input_features
            names += list(getattr(self, "feature_names_in_", given))
        return np.array(names, dtype=object)

    @property
    def stack_method_(self) -> list[str]:
        """The method that is read from each of ``estimators_``."""
        self._require_fitted()
        return list(map(self._method_of, self.estimators_))

    def _method_of(self, member: Any) -> str:
        return "predict"

    def _is_prefit(self) -> bool:
        return isinstance(self.cv, str) and self.cv == "prefit"

    def _reader(self) -> Reader:
        """Return what reads the outputs that are to be combined."""
        return outputs

    def _fold_reader(self) -> Reader:
        """Return what reads the predictions, and beside them those outputs if they differ."""
        reader = self._reader()
        return reader if reader is outputs else partial(_read_both, reader)

    def _check_combination(self) -> None:
        if self.final_estimator is not None:
            require_same_task(self, self.final_estimator)
            if self.combiner != "simplex":
                raise ValueError("Give either combiner='best' or a final_estimator, not both.")
        elif self.passthrough:
            raise ValueError("passthrough=True needs a final_estimator to pass the columns to.")

    def _read_prefit(self, members: dict[str, Any], data: TrainingData) -> np.ndarray:
        each = list(self._ask(self._fold_reader(), members.values(), data.X, data.classes))
        for name, values in zip(members, each, strict=True):
            require_finite(values, name)
        return np.stack(each, axis=1)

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
        second = replace(second, X=self._final_table(inputs[rows], second.X))
        fitted = fit_member(final, second.X, second.labels, second.weights, second.groups)
        if data.time is None:
            folds = second_folds(data, rows, _SEED)
        else:
            folds = make_folds(5, len(rows), seed=_SEED, time=second.time)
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

    def _read(self, X: Any) -> Any:
        return self._align(X)

    def _inputs(self, table: Any) -> np.ndarray:
        """Return the kept members' outputs, as (rows, members[, classes])."""
        each = self._ask(self._reader(), self.estimators_, table, getattr(self, "classes_", None))
        return np.stack(list(each), axis=1)

    def _final_table(self, inputs: np.ndarray, X: Any) -> Any:
        """Lay the members' outputs side by side. Of two classes, the first adds nothing."""
        telling = inputs[..., 1:] if inputs.shape[2:] == (2,) else inputs
        columns = telling.reshape(len(inputs), int(np.prod(telling.shape[1:])))
        return _prepend(columns, as_table(X)) if self.passthrough else columns

    def _final_input(self, X: Any) -> Any:
        """Do as `transform` does, whatever ``set_output`` has made of that."""
        table = self._read(X)
        return self._final_table(self._inputs(table), table)

    def _combine(self, X: Any) -> np.ndarray:
        """Return the stack's predictions, or its probabilities."""
        if hasattr(self, "final_estimator_"):
            classes = getattr(self, "classes_", None)
            return outputs(self.final_estimator_, self._final_input(X), classes)
        return blend(self._inputs(self._read(X)), self.weights_[self.weights_ > 0])


def _read_both(reader: Reader, member: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    return np.stack([outputs(member, X, classes), reader(member, X, classes)], axis=-1)


def _prepend(columns: np.ndarray, table: Any) -> Any:
    """Put numeric columns before those of a table, in the table's kind of container."""
    if sparse.issparse(table):
        return sparse.hstack([columns, table], format="csr")
    if not is_into_dataframe(table):
        return np.hstack([columns, table])
    frame = nw.from_native(table.rename(columns=str) if is_pandas_dataframe(table) else table)
    added = [
        nw.new_series(f"stacked_{index}", column, backend=frame.implementation)
        for index, column in enumerate(columns.T)
    ]
    names = [series.name for series in added]
    return frame.with_columns(added).select(*names, *frame.columns).to_native()
