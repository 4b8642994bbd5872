"""Getting weights and groups to the parts of a member, which may itself wrap other estimators.

scikit-learn has two ways. Plain keywords leave a member as it was given, but only some wrappers
pass them on. Metadata routing reaches every part, once each has said what it wants.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from covey.model.description import Described, given_members

_WEIGHTS = "sample_weight"


class FitCall(NamedTuple):
    """An unfitted copy of a member, and the arguments of its fit."""

    member: Any
    arguments: dict[str, np.ndarray]
    is_routed: bool

    def fit(self, member: Any, X: Any, y: np.ndarray) -> Any:
        """Fit and return ``member``, which is this call's own or a wrapper around it."""
        if not self.is_routed:
            member.fit(X, y, **self.arguments)
            return member
        with config_context(enable_metadata_routing=True):
            member.fit(X, y, **self.arguments)
        _forget_requests(member, set())
        return member


def plan_call(template: Any, weights: np.ndarray | None, groups: np.ndarray | None) -> FitCall:
    """Return how to give a member the weights, which it must take, and the groups if it can."""
    arguments = {}
    if weights is not None:
        require_weights(template)
        arguments[_WEIGHTS] = weights
    if groups is not None:
        arguments["groups"] = groups
    if not arguments:
        return FitCall(clone(template), {}, False)
    keyword = _weight_keyword(template)
    takes_groups = has_fit_parameter(template, "groups")
    is_wrapper = bool(_learners(template)) or "cv" in template.get_params(deep=False)
    if (
        is_wrapper
        and not isinstance(template, Described)
        and (call := _routed_call(template, arguments))
    ):
        needs_weights = weights is not None and keyword is None and heeds_weights(template)
        needs_groups = "groups" in call.arguments and not takes_groups
        if needs_weights or needs_groups or get_config()["enable_metadata_routing"]:
            return call
    if not takes_groups:
        arguments.pop("groups", None)
    if weights is not None:
        arguments[keyword or _partial_keyword(template) or _WEIGHTS] = arguments.pop(_WEIGHTS)
    return FitCall(clone(template), arguments, False)


def heeds_weights(estimator: Any) -> bool:
    """Tell whether weights can reach all that learns to predict in an estimator."""
    learners = _learners(estimator)
    is_open = has_fit_parameter(estimator, _WEIGHTS) or _passes_keywords(estimator, learners)
    return is_open and all(map(heeds_weights, learners))


def require_weights(estimator: Any) -> None:
    """Raise unless an estimator takes weights, if only for a part of its work."""
    if not (heeds_weights(estimator) or _partial_keyword(estimator)):
        raise ValueError(
            f"{type(estimator).__name__} takes no sample_weight. Fit without weights, or wrap it "
            "in a covey bag, which turns weights into repeated rows."
        )


def _learners(estimator: Any) -> list[Any]:
    """Return the estimators that a wrapper fits in order to predict."""
    if _is_pipeline(estimator):
        inner = [estimator.steps[-1][1]]
    elif isinstance(estimator, Described):  # Its bags turn weights into rows themselves.
        inner = [member.model for member in given_members(estimator) if not member.is_prefit]
    else:
        own = estimator.get_params(deep=False)
        inner = [own.get(name) for name in ("estimator", "regressor", "final_estimator")]
        if _is_committee(estimator):
            inner += [member for _, member in estimator.estimators]
    return [one for one in inner if _is_fitted_anew(one)]


def _is_pipeline(estimator: Any) -> bool:
    from sklearn.pipeline import Pipeline

    return isinstance(estimator, Pipeline)


def _is_committee(estimator: Any) -> bool:
    from sklearn import ensemble

    votes = ensemble.VotingClassifier, ensemble.VotingRegressor
    return isinstance(estimator, (*votes, ensemble.StackingClassifier, ensemble.StackingRegressor))


def _transforms_target(estimator: Any) -> bool:
    from sklearn.compose import TransformedTargetRegressor

    return isinstance(estimator, TransformedTargetRegressor)


def _is_fitted_anew(part: Any) -> bool:
    is_estimator = hasattr(part, "fit") and hasattr(part, "get_params")
    return is_estimator and not isinstance(part, type | FrozenEstimator)


def _passes_keywords(estimator: Any, learners: list[Any]) -> bool:
    has_learners = bool(learners) or _transforms_target(estimator)
    return has_learners and any(
        has_fit_parameter(estimator, one) for one in ("params", "fit_params")
    )


def _weight_keyword(estimator: Any) -> str | None:
    """Return the keyword by which weights reach every learner without routing, if there is one."""
    if isinstance(estimator, Described):
        return _WEIGHTS if heeds_weights(estimator) else None
    learners = _learners(estimator)
    keywords = set(map(_weight_keyword, learners)) or {_WEIGHTS}
    if has_fit_parameter(estimator, _WEIGHTS) or _is_committee(estimator):
        return _WEIGHTS if keywords == {_WEIGHTS} else None
    if len(keywords) > 1 or not _passes_keywords(estimator, learners):
        return None
    [keyword] = keywords
    if _is_pipeline(estimator):
        return keyword and f"{estimator.steps[-1][0]}__{keyword}"
    # Of scikit-learn's other wrappers, only searches and target transformers pass keywords on.
    is_foreign = not type(estimator).__module__.startswith("sklearn.")
    is_search = "refit" in estimator.get_params(deep=False)
    passes_on = is_foreign or is_search or _transforms_target(estimator)
    return keyword if passes_on else None


def _partial_keyword(estimator: Any) -> str | None:
    """Return the keyword of a wrapper that takes weights, though its learners may get none."""
    if has_fit_parameter(estimator, _WEIGHTS):
        return _WEIGHTS
    learners = _learners(estimator)
    if len(learners) != 1 or not _passes_keywords(estimator, learners):
        return None
    keyword = _partial_keyword(learners[0])
    if _is_pipeline(estimator):
        return keyword and f"{estimator.steps[-1][0]}__{keyword}"
    return keyword


def _routed_call(template: Any, offered: Mapping[str, np.ndarray]) -> FitCall | None:
    """Return the call with what the parts ask for; None if the weights cannot be routed."""
    member = clone(template)
    with config_context(enable_metadata_routing=True):
        for part in _parts(member):
            _request(part, offered)
        try:
            taken = get_routing_for_object(member).consumes("fit", set(offered))
        except NotImplementedError:  # as by scikit-learn's AdaBoost
            return None
    if _WEIGHTS in offered and _WEIGHTS not in taken:
        return None
    return FitCall(member, {name: offered[name] for name in taken}, True)


def _parts(member: Any) -> list[Any]:
    """Return all the estimators in a copy, but for frozen ones, which it shares with the user."""
    found = member.get_params().items()
    frozen = tuple(f"{name}__" for name, one in found if isinstance(one, FrozenEstimator))
    own = [one for name, one in found if not name.startswith(frozen)]
    return list(filter(_is_fitted_anew, [member, *own]))


def _request(part: Any, offered: Mapping[str, np.ndarray]) -> None:
    """Let a part ask for what it can take, unless the user has set its requests."""
    if "_metadata_request" in vars(part) or not hasattr(part, "get_metadata_routing"):
        return
    # As without routing, a transformer learns from unweighted rows.
    asked = {
        name: name != _WEIGHTS or hasattr(part, "predict")
        for name in offered
        if has_fit_parameter(part, name)
    }
    if asked and hasattr(part, "set_fit_request"):
        part.set_fit_request(**asked)
    if _WEIGHTS not in offered:
        return
    if hasattr(part, "set_score_request"):
        part.set_score_request(sample_weight=True)
    scoring = part.get_params(deep=False).get("scoring")
    if isinstance(scoring, str) and "cv" in part.get_params(deep=False):
        from sklearn.metrics import get_scorer

        part.set_params(scoring=get_scorer(scoring).set_score_request(sample_weight=True))


def _forget_requests(value: Any, seen: set[int]) -> None:
    """Remove the requests from all within a fitted member, since skops cannot store them."""
    if id(value) in seen or isinstance(value, type | FrozenEstimator):
        return
    seen.add(id(value))
    inner: Iterable[Any] = ()
    if isinstance(value, list | tuple):
        inner = value
    elif isinstance(value, dict):
        inner = value.values()
    elif hasattr(value, "get_metadata_routing") or type(value).__module__.startswith("sklearn."):
        attributes = getattr(value, "__dict__", {})
        attributes.pop("_metadata_request", None)
        inner = attributes.values()
    for one in inner:
        _forget_requests(one, seen)
