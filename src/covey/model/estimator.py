"""The base class of every covey estimator."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from covey.data.containers import (
    align_columns,
    are_positions,
    as_container,
    as_table,
    column_names,
    require_distinct,
    shape_of,
)
from covey.data.encode import encode_features
from covey.data.features import Features
from covey.data.fingerprint import Fingerprint, row_hashes
from covey.data.limits import MAX_COLUMNS
from covey.data.parameters import CLASS_WEIGHT, N_JOBS, RANDOM_STATE, VERBOSE, Rule
from covey.data.schema import Schema
from covey.data.training import TrainingData, prepare
from covey.model.card import card_html

Fit = TypeVar("Fit", bound=Callable[..., Any])


def is_fitted(model: BaseEstimator) -> bool:
    """Tell whether an estimator has anything that it learnt."""
    return any(name.endswith("_") for name in vars(model))


def atomic_fit(fit: Fit) -> Fit:
    """Make ``fit`` check the parameters first, and change nothing if it fails or is interrupted.

    The last fit's attributes are removed first, unless ``warm_start`` is set. A warm start must
    replace them, and not change them in place.
    """

    @functools.wraps(fit)
    def guarded(self: "TableEstimator", *args: Any, **kwargs: Any) -> Any:
        self._check_parameters()
        before = self.__dict__
        try:
            is_warm = getattr(self, "warm_start", False)
            self.__dict__ = {
                name: value for name, value in before.items() if is_warm or not name.endswith("_")
            }
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Fit, guarded)


class TableEstimator(BaseEstimator):
    """An estimator that takes any table.

    A subclass lists what its parameters may be in ``_rules``, which add to those of its bases.
    Its ``fit`` is decorated with `atomic_fit` and starts with `_prepare`. Its predictions start
    with `_encode`, or with `_align` if members read the table for themselves.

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
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "class_weight": CLASS_WEIGHT,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    schema_: Schema
    classes_: np.ndarray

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

    def _check_parameters(self) -> None:
        rules: dict[str, Rule] = {}
        for base in reversed(type(self).__mro__):
            rules.update(vars(base).get("_rules", {}))
        for name, value in vars(self).items():
            if name in rules:
                rules[name].check(name, value)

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
            self._set_schema(data.features.schema)
        elif len(shape := shape_of(data.X)) == 2:
            names = column_names(as_table(data.X))
            require_distinct(names or ())
            self._set_columns(names, shape[1])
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

    def _set_schema(self, schema: Schema) -> None:
        """Record the training columns, after a fit or when a model is rebuilt from its parts."""
        self.schema_ = schema
        self._set_columns(schema.names, schema.n_columns)

    def _set_columns(self, names: tuple[str, ...] | None, n_columns: int) -> None:
        self.n_features_in_ = n_columns
        if names is None or are_positions(names):
            self.__dict__.pop("feature_names_in_", None)
        else:
            self.feature_names_in_ = np.array(names, dtype=object)

    def _require_fitted(self) -> None:
        if not is_fitted(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _encode(self, X: Any) -> Features:
        """Return new rows in the terms of ``schema_``."""
        try:
            schema = self.schema_
        except AttributeError:
            self._require_fitted()
            raise
        return encode_features(schema, X, type(self).__name__)

    def _align(self, X: Any) -> Any:
        """Return new rows in their own kind of container, with the training columns in order."""
        self._require_fitted()
        if isinstance(X, Features) or not hasattr(self, "n_features_in_"):
            return as_container(X)
        table = as_table(X)
        names = getattr(self, "feature_names_in_", None)
        return align_columns(table, names, self.n_features_in_, type(self).__name__)
