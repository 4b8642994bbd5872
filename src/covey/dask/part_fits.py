"""Fit a member on each part, and make one model of them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from covey._parallel import as_dask_task
from covey.auto.base import Auto
from covey.checks.new_rows import Ranges
from covey.dask.dealing import unpack
from covey.dask.parts import PartRows, Plan
from covey.data.warnings import CountWarning, collecting, warn
from covey.ensembles.voting import VotingClassifier, VotingRegressor
from covey.members.fitting import fit_member, seeded
from covey.model.estimator import TableEstimator

_FOR_EACH_ROW = ("oof_predictions_", "oob_prediction_", "oob_decision_function_", "held_out_")
_FIGURE = re.compile(r"(?<![\w'])\d[\d,.]*")


class PartModel(NamedTuple):
    """A part's fitted model, the total weight of its rows, and what its fit warned of."""

    part: int
    model: Any
    weight: float
    warnings: list[Warning]


class PartFit(NamedTuple):
    """A part's member, or None if it was dealt no rows, and its share of the rows to score."""

    member: PartModel | None
    sample: PartRows


def fit_part(
    estimator: Any, parcel: pd.DataFrame, part: int, plan: Plan, n_threads: int
) -> PartFit:
    """Fit a copy of the estimator where the part's rows are."""
    rows = PartRows.join(unpack(parcel))
    sample = rows.take(np.flatnonzero(rows.about["sampled"]))
    if not len(rows.about):
        return PartFit(None, sample)
    template = seeded(estimator, plan.seed_of(part))
    data = plan.training_data(rows)
    for name, weights in class_weights_of(template).items():
        present = np.unique(data.labels).tolist()
        template.set_params(**{name: {label: weights.get(label, 1.0) for label in present}})
    with as_dask_task(n_threads), collecting() as warnings:
        try:
            model = fit_member(template, data.X, data.labels, data.weights, data.groups)
        except ValueError as error:
            if plan.n_parts == 1:
                raise
            where = f"part {part + 1} of {plan.n_parts}, which has {data.n_rows:,} rows"
            raise ValueError(f"In {where}: {error}") from error
    _forget_rows(model)
    of_table = [warning for warning in warnings if not isinstance(warning, CountWarning)]
    return PartFit(PartModel(part, model, float(rows.about["weight"].sum()), of_table), sample)


def class_weights_of(estimator: Any) -> dict[str, dict[Any, float]]:
    """Return each ``class_weight`` that names classes, nested ones too, by its parameter."""
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "class_weight" and isinstance(value, dict)
    }


def vote_of(members: list[PartModel], plan: Plan, is_hard: bool) -> Any:
    """Return the fitted vote of the members, each as weighty as its rows."""
    _warn_once(warning for member in members for warning in member.warnings)
    named = {f"part_{member.part + 1}": member.model for member in members}
    total = sum(member.weight for member in members)
    shared: dict[str, Any] = {"weights": [one.weight / total for one in members], "prefit": True}
    vote: Any = VotingRegressor(list(named.items()), **shared)
    if plan.classes is not None:
        vote = VotingClassifier(list(named.items()), voting="hard" if is_hard else "soft", **shared)
    vote._keep(named)
    if plan.classes is not None:
        vote.classes_ = plan.classes
    vote._set_columns(plan.schema.names, plan.schema.n_columns)
    if plan.is_encoded:
        vote.schema_ = plan.schema
        for model in filter(lambda model: hasattr(model, "schema_"), named.values()):
            model.schema_ = plan.schema  # in place of an equal copy
    _join_ranges([model for model in named.values() if isinstance(model, Auto)])
    if len(members) == 1:  # No other part can score it, but it may have scored itself.
        own = vars(members[0].model)
        vars(vote).update(
            {name: own[name] for name in ("cv_score_", "calibration_") if name in own}
        )
    return vote


def _forget_rows(model: Any) -> None:
    """Drop what has a value for each training row, as a model file does."""
    if isinstance(model, dict):
        model = list(model.values())
    if isinstance(model, list | tuple):
        for member in model:
            _forget_rows(member)
    elif isinstance(model, TableEstimator):
        for name in vars(model).keys() & _FOR_EACH_ROW:
            delattr(model, name)
        _forget_rows([vars(model).get(name) for name in ("estimators_", "members_")])


def _join_ranges(models: list[Any]) -> None:
    """Let one member warn of values beyond the whole table's range, not each beyond its own."""
    if models:
        low = np.min([model.ranges_.low for model in models], axis=0)
        high = np.max([model.ranges_.high for model in models], axis=0)
        for model in models:
            model.ranges_ = None
        models[0].ranges_ = Ranges(low, high)


def _warn_once(warnings: Iterable[Warning]) -> None:
    """Issue the parts' warnings; of those that differ only in their figures, the first."""
    distinct: dict[str, Warning] = {}
    for warning in warnings:
        distinct.setdefault(_FIGURE.sub("", str(warning)), warning)
    for warning in distinct.values():
        warn(warning)
