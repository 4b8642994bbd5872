"""The base class of every covey estimator."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, Self, TypeVar, cast

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from covey.data.containers import (
    are_positions,
    as_table,
    column_names,
    require_distinct,
    shape_of,
)
from covey.data.features import Features
from covey.data.fingerprint import Fingerprint, row_hashes
from covey.data.limits import MAX_COLUMNS
from covey.data.parameters import CLASS_WEIGHT, N_JOBS, RANDOM_STATE, VERBOSE, Rule
from covey.data.schema import Schema
from covey.data.training import TrainingData, prepare
from covey.data.warnings import holding_out
from covey.features.step import Step, read_through
from covey.model.absent import OUT_OF_BAG, Absent
from covey.model.card import card_html
from covey.model.description import Description, Method, members_of
from covey.model.kept import KeepsDescription
from covey.model.nodes import Input, Node, Output
from covey.model.operations import Argmax
from covey.model.steps import Align, Encode
from covey.model.summarising import summarise
from covey.resampling.folds import Fold

Fit = TypeVar("Fit", bound=Callable[..., Any])

_FOR_EACH_ROW = ("oof_predictions_", "oob_prediction_", "oob_decision_function_", "held_out_")


def is_fitted(model: BaseEstimator) -> bool:
    """Tell whether an estimator has anything that it learnt."""
    return any(name.endswith("_") for name in reversed(vars(model)))  # parameters come first


def require_fitted(model: BaseEstimator) -> None:
    """Raise scikit-learn's ``NotFittedError`` unless it has."""
    if not is_fitted(model):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet; call fit first.")


def atomic_fit(fit: Fit) -> Fit:
    """Make ``fit`` check the parameters first, and change nothing if it fails or is interrupted.

    The last fit's attributes are removed first, unless ``warm_start`` is set. A warm start must
    replace them, and not change them in place.
    """

    @functools.wraps(fit)
    def guarded(self: "TableEstimator", *args: Any, **kwargs: Any) -> Any:
        check_parameters(self)
        before = self.__dict__
        try:
            is_warm = getattr(self, "warm_start", False)
            self.__dict__ = {
                name: value for name, value in before.items() if is_warm or not name.endswith("_")
            }
            result = fit(self, *args, **kwargs)
            if (data := self.__dict__.pop("_to_summarise", None)) is not None:
                self.population_ = summarise(self, data)
            return result
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


class TableEstimator(KeepsDescription, BaseEstimator):
    """An estimator that takes any table.

    A subclass lists what its parameters may be in ``_rules``, which add to those of its bases.
    Its ``fit`` is decorated with `atomic_fit` and starts with `_prepare`. It tells what it has
    learnt through `_describe` and `_members`, and predicts from that description.

    Attributes
    ----------
    schema_ : Schema
        The training columns, if the estimator encodes them itself.
    n_features_in_ : int
        The number of training columns, if ``X`` had two dimensions.
    feature_names_in_ : ndarray of str
        Their names, if they had any.
    classes_ : ndarray
        A classifier's labels, in order.
    fingerprint_ : Fingerprint
        By which the training rows are recognised, if ``X`` was a table.
    population_ : Population or None
        A summary of them, for `covey.contributions` and `covey.drift` to compare new rows with.
    """

    __slots__ = ()  # scikit-learn refuses to pickle a class that shows any
    _rules: ClassVar[dict[str, Rule]] = {
        "class_weight": CLASS_WEIGHT,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    schema_: Schema
    n_features_in_: int
    feature_names_in_: np.ndarray
    classes_: np.ndarray

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Not __getattr__, which would slow every attribute of a prediction for one row.
        is_bag = "oob_score" in vars(cls).get("_rules", ())
        for name in ("cv_score_", *(OUT_OF_BAG if is_bag else ())):
            if name not in dir(cls):
                setattr(cls, name, Absent(name))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        """Show a summary in a notebook, unless scikit-learn is set to display text."""
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}

    @available_if(lambda _: get_config()["display"] == "diagram")
    def _repr_html_(self) -> str:
        return card_html(self, is_fitted(self))

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
        *,
        encode: bool = True,
        class_weight: Any = None,
    ) -> TrainingData:
        """Check the arguments of a fit, and record the columns and classes.

        The ``categorical_features`` parameter and the ``multi_output`` tag are heeded. Without
        ``encode``, ``X`` need not be a table, and there is no ``schema_``.
        """
        tags = self.__sklearn_tags__()
        data = prepare(
            X,
            y,
            sample_weight,
            groups,
            time,
            classify=is_classifier(self),
            multi_output=tags.target_tags.multi_output,
            categorical_features=getattr(self, "categorical_features", "from_dtype"),
            class_weight=class_weight,
        )
        if encode:
            set_schema(self, data.features.schema)
        elif len(shape := shape_of(data.X)) == 2:
            names = column_names(as_table(data.X))
            require_distinct(names or ())
            set_columns(self, names, shape[1])
        if data.classes is not None:
            self.classes_ = data.classes
        if not isinstance(X, TrainingData):  # else the ensemble that passed it has done so
            self._remember(data, sample_weight=sample_weight, groups=groups, time=time)
        return data

    def _remember(self, data: TrainingData, **arguments: Any) -> None:
        """Record the rows' fingerprint, and which of the fit's other ``arguments`` were given."""
        # Hashing takes memory for each column, which a table that will be refused must not cost.
        is_too_wide = max(shape_of(data.X)[1:], default=0) > MAX_COLUMNS
        if not is_too_wide and (hashes := row_hashes(data)) is not None:
            roles = tuple(name for name, values in arguments.items() if values is not None)
            self.fingerprint_ = Fingerprint.of(hashes, roles, vars(self).get("fingerprint_"))
            # Encoded rows come from an ensemble, which keeps the summary, or from a warm start.
            if not isinstance(data.X, Features) or "population_" in vars(self):
                self._to_summarise = data  # once the model can predict

    @property
    def _classes(self) -> np.ndarray | None:
        """A fitted classifier's labels; None for a regressor."""
        return vars(self).get("classes_")

    def _require_fit(self) -> None:
        require_fitted(self)

    def _reader(self) -> Step:
        """Return the step that checks new rows. It encodes them, unless the members do that."""
        if "schema_" in vars(self):
            return Encode(self.schema_, type(self).__name__)
        return Align.of(self)

    def _read(self, X: Any) -> Any:
        """Return new rows as the `_reader` leaves them, with no derived columns."""
        require_fitted(self)
        return self._reader().apply(X)

    def _derivations(self) -> tuple[Step, ...]:
        """Return the steps that follow the reader, and add columns for all the model's nodes."""
        return ()

    def _derive(self, table: Any) -> Any:
        """Return rows that have been read as the model's own nodes and its members take them."""
        return read_through(self._derivations(), table)

    def _described_by(
        self,
        method: Method,
        output: Node,
        *,
        label: Node | None = None,
        margin: Node | None = None,
        raw: Node | None = None,
        has_probabilities: bool = True,
        keeps_axis: bool = False,
    ) -> Description:
        """Put the reader above each node. By default, the label is that of the greatest output."""
        steps = (self._reader(), *self._derivations())
        classes = self._classes
        if classes is not None and label is None:
            label = Output(output, Argmax())
        return Description(
            method,
            Input(output, steps),
            classes,
            label and Input(label, steps),
            margin and Input(margin, steps),
            raw and Input(raw, steps),
            has_probabilities,
            keeps_axis,
        )

    def _shared_schema(self) -> Schema | None:
        return vars(self).get("schema_")

    def _unfitted(self) -> Self:
        """Return a clone that will also fit any members that came fitted, at any depth."""
        return clone(self)

    def _refit_without(self, data: TrainingData, fold: Fold, seed: int, anew: bool) -> Self:
        """Do as `refit_without` does. The copy is seeded, and spared what it does not need."""
        twin = self._unfitted() if anew else clone(self)
        given = twin.get_params(deep=False)
        changes: dict[str, Any] = {"verbose": 0, "oob_score": False, "random_state": seed}
        if not isinstance(given.get("cv"), str):  # a list of folds numbers the whole table's rows
            changes["cv"] = None
        twin.set_params(**{name: changes[name] for name in changes.keys() & given.keys()})
        return twin.fit(data.take(fold.train), None)


def check_parameters(model: TableEstimator) -> None:
    """Raise a ValueError that names the first parameter whose value its rule does not allow."""
    rules: dict[str, Rule] = {}
    for base in reversed(type(model).__mro__):
        rules.update(vars(base).get("_rules", {}))
    for name, value in vars(model).items():
        if name in rules:
            rules[name].check(name, value)


def set_schema(model: TableEstimator, schema: Schema) -> None:
    """Record the training columns, after a fit or when a model is rebuilt from its parts."""
    model.schema_ = schema
    set_columns(model, schema.names, schema.n_columns)


def set_columns(model: TableEstimator, names: tuple[str, ...] | None, n_columns: int) -> None:
    """Record the number and the names of the training columns, as scikit-learn spells them."""
    model.n_features_in_ = n_columns
    if names is None or are_positions(names):
        model.__dict__.pop("feature_names_in_", None)
    else:
        model.feature_names_in_ = np.array(names, dtype=object)


def refit_without(
    model: TableEstimator, data: TrainingData, fold: Fold, seed: int, anew: bool = False
) -> TableEstimator:
    """Return a copy that is fitted on a fold's training rows. A stack keeps its members' weights.

    Members that were fitted beforehand stay as they are, unless all is to be fitted ``anew``.
    """
    with holding_out():
        twin = model._refit_without(data, fold, seed, anew)
    for name in ("fingerprint_", "population_", "held_out_"):
        twin.__dict__.pop(name, None)
    return twin


def unfitted(member: Any) -> Any:
    """Return a clone of any member that will learn afresh, even if it is frozen or prefit."""
    if isinstance(member, FrozenEstimator):
        return unfitted(member.estimator)
    if isinstance(member, TableEstimator):
        return member._unfitted()
    return clone(member, safe=False)  # a member may be "drop"


def forget_rows(model: Any) -> None:
    """Drop what has a value for each training row, from the members too, as a model file does."""
    if isinstance(model, TableEstimator):
        for name in _FOR_EACH_ROW:
            model.__dict__.pop(name, None)
    for member in members_of(model):
        forget_rows(member.model)
