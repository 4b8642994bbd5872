"""What votes and stacks share: a list of named members, whose parameters can be searched."""

from collections.abc import Iterable
from copy import copy
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from covey._cluster import Shared
from covey.data.parameters import Rule
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.members.fitting import ESTIMATOR, fit_member, inherit_tags, require_same_task
from covey.members.jobs import for_members, reporting, run_jobs, timed
from covey.model.description import Member, shared_schema
from covey.model.estimator import TableEstimator, require_fitted, unfitted
from covey.model.steps import Align, TakeNamed


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple | list) and len(item) == 2 and isinstance(item[0], str)


def _are_pairs(items: Any) -> bool:
    return isinstance(items, list | tuple) and len(items) > 0 and all(map(_is_pair, items))


def _is_dropped(member: Any) -> bool:
    return isinstance(member, str) and member == "drop"


class NamedEnsemble(TransformerMixin, TableEstimator):
    """An ensemble of ``estimators``, a list of (name, estimator or "drop")."""

    _rules: ClassVar[dict[str, Rule]] = {
        "estimators": Rule("a non-empty list of (name, estimator) pairs", _are_pairs)
    }

    estimators: Any
    n_jobs: int | None
    verbose: int
    estimators_: list[Any]
    named_estimators_: Bunch
    member_seconds_: dict[str, float]

    @property
    def named_estimators(self) -> Bunch:
        """The members as they were given, by name."""
        return Bunch(**dict(self.estimators if _are_pairs(self.estimators) else ()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters; if ``deep``, each member and its ``name__parameter`` too."""
        parameters = super().get_params(deep)
        for name, member in self.named_estimators.items() if deep else ():
            parameters[name] = member
            if ESTIMATOR.allows(member):
                parameters |= {f"{name}__{k}": v for k, v in member.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. A member's name replaces that member, or with "drop" leaves it out."""
        self.estimators = parameters.pop("estimators", self.estimators)
        if parameters.keys() & self.named_estimators.keys():
            self.estimators = [(name, parameters.pop(name, old)) for name, old in self.estimators]
        return super().set_params(**parameters)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        if self._is_prefit():  # a search must not lose the members' fits
            twin.estimators = [(name, copy(member)) for name, member in self.estimators]
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = inherit_tags(super().__sklearn_tags__(), list(self.named_estimators.values()))
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _is_prefit(self) -> bool:
        raise NotImplementedError

    def _checked_members(self) -> dict[str, Any]:
        """Check the members, and return those that are not dropped."""
        names = [name for name, _ in self.estimators]
        taken = self.get_params(deep=False)
        for name in names:
            if names.count(name) > 1 or "__" in name or name in taken:
                raise ValueError(
                    f"A member cannot be named {name!r}: names must differ from each other and "
                    "from the parameters, and hold no '__'."
                )
        members = {name: member for name, member in self.estimators if not _is_dropped(member)}
        if not members:
            raise ValueError("All estimators are dropped; keep at least one.")
        for name, member in members.items():
            ESTIMATOR.check(f"The member {name!r}", member)
            require_same_task(self, member)
            if self._is_prefit():
                _require_fit(name, member)
        return members

    def _fit_members(
        self, members: dict[str, Any], data: TrainingData, shared: Shared | None = None
    ) -> dict[str, Any]:
        """Return the members fitted on all rows, and time them unless their folds were timed."""
        if self._is_prefit():
            return members
        jobs = [(member,) for member in members.values()]
        results = run_jobs(
            partial(timed, fit_member), jobs, self.n_jobs, shared or for_members(data)
        )
        counted = reporting(results, len(members), "Fitting members", self.verbose)
        fitted = {}
        seconds = dict[str, float]()
        for name, result in zip(members, counted, strict=True):
            fitted[name], seconds[name] = result
        self.member_seconds_ = getattr(self, "member_seconds_", seconds)
        return fitted

    def _kept_names(self) -> list[str]:
        require_fitted(self)
        return [name for name, kept in self.named_estimators_.items() if not _is_dropped(kept)]

    def _member_weights(self) -> Iterable[float | None]:
        """Return the share of each of ``estimators_``."""
        raise NotImplementedError

    def _members(self) -> list[Member]:
        each = zip(self._kept_names(), self.estimators_, self._member_weights(), strict=True)
        return [self._member(*one) for one in each]

    def _member(self, name: str, model: Any, weight: float | None = None) -> Member:
        if not self._is_prefit():
            return Member(name, model, weight)
        own_columns = TakeNamed(Align.of(model), Align.of(self).names)
        return Member(name, model, weight, is_prefit=True, steps=(own_columns,))

    def _given_members(self) -> list[Member]:
        is_prefit = self._is_prefit()
        return [Member(name, one, None, is_prefit) for name, one in self.named_estimators.items()]

    def _shared_schema(self) -> Schema | None:
        if (own := super()._shared_schema()) is not None:
            return own
        first, *others = map(shared_schema, self.estimators_)
        is_whole = first is not None and first.n_columns == Align.of(self).n_columns
        return first if is_whole and all(other == first for other in others) else None

    def _unfitted(self) -> Self:
        members = [(name, unfitted(member)) for name, member in self.estimators]
        return clone(self).set_params(estimators=members)

    def _output_names(self, width: int, input_features: Any) -> list[str]:
        """Name the columns of ``transform``, of which each kept member has ``width``."""
        require_fitted(self)
        known = getattr(self, "feature_names_in_", input_features)
        if input_features is not None and not np.array_equal(known, input_features):
            raise ValueError("input_features is not equal to feature_names_in_.")
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to {self.n_features_in_}.")
        prefix = type(self).__name__.lower()
        return [
            f"{prefix}_{name}{column if width > 1 else ''}"
            for name in self._kept_names()
            for column in range(width)
        ]


def keep_members(ensemble: NamedEnsemble, fitted: dict[str, Any]) -> None:
    """Give an ensemble its fitted members, after a fit or when it is rebuilt from its parts."""
    ensemble.estimators_ = list(fitted.values())
    by_name = {name: fitted.get(name, "drop") for name, _ in ensemble.estimators}
    ensemble.named_estimators_ = Bunch(**by_name)


def _require_fit(name: str, member: Any) -> None:
    try:
        check_is_fitted(member)
    except NotFittedError:
        raise NotFittedError(
            f"The member {name!r} is not fitted. Fit it first, or do not ask for prefit."
        ) from None
