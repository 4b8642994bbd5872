"""Fit a member on each part, and make one model of them."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from covey._parallel import as_dask_task
from covey.checks.new_rows import Ranges
from covey.dask.dealing import unpack
from covey.dask.parts import PartRows, Plan
from covey.data.warnings import CountWarning, collecting, warn
from covey.ensembles.voting import fitted_vote, keep_held_out
from covey.members.fitting import fit_member, parameters_named, seeded
from covey.model.estimator import forget_rows, set_columns, set_schema
from covey.model.population import Population
from covey.model.record import FitRecord
from covey.model.summarising import summarise

_FIGURE = re.compile(r"(?<![\w'])\d[\d,.]*")


class PartModel(NamedTuple):
    """A part's fitted model, the total weight of its rows, and what its fit warned of."""

    part: int
    model: Any
    weight: float
    warnings: list[Warning]
    population: Population | None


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
        population = FitRecord.of(model).population or summarise(model, data)
    forget_rows(model)
    vars(model).pop("population_", None)  # The vote keeps one for all.
    of_table = [warning for warning in warnings if not isinstance(warning, CountWarning)]
    weight = float(rows.about["weight"].sum())
    return PartFit(PartModel(part, model, weight, of_table, population), sample)


def class_weights_of(estimator: Any) -> dict[str, dict[Any, float]]:
    """Return each ``class_weight`` that names classes, nested ones too, by its parameter."""
    found = parameters_named(estimator, "class_weight")
    return {name: value for name, value in found.items() if isinstance(value, dict)}


def vote_of(members: list[PartModel], plan: Plan, is_hard: bool) -> Any:
    """Return the fitted vote of the members, each as weighty as its rows."""
    _warn_once(warning for member in members for warning in member.warnings)
    named = {f"part_{member.part + 1}": member.model for member in members}
    total = sum(member.weight for member in members)
    vote = fitted_vote(named, [member.weight / total for member in members], plan.classes, is_hard)
    set_columns(vote, plan.schema.names, plan.schema.n_columns)
    if plan.is_encoded:
        for model in (vote, *(one for one in named.values() if FitRecord.of(one).schema)):
            set_schema(model, plan.schema)  # in a member, in place of an equal copy
    vote.population_ = members[0].population  # A part is a random sample of the table.
    _join_ranges([model for model in named.values() if FitRecord.of(model).ranges])
    if len(members) == 1:  # No other part can score it, but it may have scored itself.
        own = FitRecord.of(members[0].model)
        keep_held_out(vote, own.cv_score, own.calibration)
    return vote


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
