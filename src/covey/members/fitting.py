"""Any library's estimator as a member: checking it, seeding it and fitting it."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, assert_all_finite, get_tags
from sklearn.utils.metaestimators import available_if

from covey._parallel import on_dask_worker, taking_turns
from covey.data.cells import factorize
from covey.data.containers import take_optional, take_rows
from covey.data.parameters import Rule
from covey.data.vectors import are_plain_labels
from covey.members.routing import plan_call
from covey.model.accuracy import Classifier
from covey.model.description import Described
from covey.resampling.seeds import member_seed

ESTIMATOR = Rule(
    "an estimator object that follows scikit-learn's interface",
    lambda value: hasattr(value, "__sklearn_tags__") and not isinstance(value, type),
)


class Recoded(Classifier, BaseEstimator):
    """Lets a classifier that insists on the labels 0, 1, 2, ..., as XGBoost does, take any.

    It also stands between other libraries and labels that are neither numbers nor text.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __getattr__(self, name: str) -> Any:
        """Show what the classifier learnt, such as ``feature_importances_``."""
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"Recoded has no {name!r}; the fitted classifier is its estimator_.")

    def fit(self, X: Any, y: np.ndarray, **arguments: Any) -> Self:
        """Fit a copy of the classifier on the labels' positions."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        member = clone(self.estimator)
        for name, weights in parameters_named(member, "class_weight").items():
            if isinstance(weights, dict) and not are_plain_labels(y):
                by_code = {code: weights.get(one, 1.0) for code, one in enumerate(self.classes_)}
                member.set_params(**{name: by_code})
        self.estimator_ = member.fit(X, codes, **arguments)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the original labels."""
        return self.classes_[self.estimator_.predict(X)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each of ``classes_``."""
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the classifier's margins."""
        return self.estimator_.decision_function(X)


def fit_member(
    template: Any,
    X: Any,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    rows: np.ndarray | None = None,
) -> Any:
    """Fit a copy of ``template`` on ``rows``, or on all rows."""
    if isinstance(template, FrozenEstimator):
        return template
    if rows is not None:
        X = take_rows(X, rows)
        labels = labels[rows]
        weights = take_optional(weights, rows)
        groups = take_optional(groups, rows)
    call = plan_call(template, weights, groups)
    if is_classifier(template) and (labels == labels[0]).all():
        # Many refuse a single class.
        return _taking(labels, DummyClassifier()).fit(np.empty((1, 0)), labels[:1])
    member = _taking(labels, call.member)
    try:
        with taking_turns(on_dask_worker() and _shares_a_generator(member)):
            return call.fit(member, X, labels)
    except ValueError as error:
        # Any other refusal stands: with codes, a member's class_weight would hit other classes.
        if "Invalid classes inferred" not in str(error):
            raise
        return call.fit(Recoded(clone(member)), X, labels)


def _taking(labels: np.ndarray, member: Any) -> Any:
    """Return the member, or if it could not take such labels, a wrapper that can."""
    return member if are_plain_labels(labels) or isinstance(member, Described) else Recoded(member)


def _shares_a_generator(estimator: Any) -> bool:
    """Tell whether it may call libsvm or liblinear, whose threads draw from one generator."""
    parts = [estimator, *estimator.get_params().values()]
    modules = {kind.__module__ for part in parts for kind in type(part).__mro__}
    settings = [str(part) for part in parts if isinstance(part, str | list | dict)]
    return any("sklearn.svm" in name or "liblinear" in name for name in [*modules, *settings])


def parameters_named(estimator: Any, name: str) -> dict[str, Any]:
    """Return a parameter by its full name: the estimator's own first, then those of its parts."""
    found = estimator.get_params().items()
    values = {key: value for key, value in found if key.split("__")[-1] == name}
    return dict(sorted(values.items(), key=lambda item: "__" in item[0]))


def seeded(template: Any, seed: int) -> Any:
    """Return a copy in which every ``random_state``, nested ones too, follows from ``seed``."""
    names = sorted(parameters_named(template, "random_state"))
    seeds = {name: member_seed(seed, index) for index, name in enumerate(names)}
    return clone(template).set_params(**seeds)


def require_same_task(ensemble: Any, member: Any) -> None:
    """Raise unless both are classifiers, or both predict values."""
    if get_tags(member).estimator_type == "ranker":
        raise ValueError(
            f"The estimator {type(member).__name__} is a ranker, whose scores mean only an order, "
            f"and {type(ensemble).__name__} would take them for predictions of y. Fit it alone."
        )
    if is_classifier(member) != is_classifier(ensemble):
        kind = "classifier" if is_classifier(ensemble) else "regressor"
        raise ValueError(
            f"The estimator {type(member).__name__} should be a {kind}, to be a member of a "
            f"{type(ensemble).__name__}."
        )


def require_readable(member: Any, X: Any) -> None:
    """Raise if an array holds cells that ``member`` refuses: NaN, say, or a dict.

    The member itself would object only if it happened to draw such a row.
    """
    # Other libraries' tags are often just the defaults, and a wrapper's do not cover its parts.
    is_wrapper = any("__" in name for name in member.get_params())
    if is_wrapper or not type(member).__module__.startswith("sklearn."):
        return
    tags = get_tags(member)
    if tags.no_validation or not (isinstance(X, np.ndarray) and X.ndim == 2):
        return
    if X.dtype.kind == "f" and not tags.input_tags.allow_nan:
        assert_all_finite(X, estimator_name=type(member).__name__, input_name="X")
    elif X.dtype == object:
        for column in X.T:
            factorize(column)


def inherit_tags(tags: Tags, members: list[Any]) -> Tags:
    """Make an ensemble's tags promise only the input that all its members take."""
    inputs = [get_tags(m).input_tags for m in members if ESTIMATOR.allows(m)]
    tags.input_tags.allow_nan = all(member.allow_nan for member in inputs)
    tags.input_tags.sparse = all(member.sparse for member in inputs)
    tags.input_tags.positive_only = any(member.positive_only for member in inputs)
    return tags
