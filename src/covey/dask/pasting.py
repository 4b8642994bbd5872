"""Pasting (Breiman 1999): deal the rows into parts, fit a member on each, and average them."""

import math
import warnings
from dataclasses import replace
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags
from threadpoolctl import threadpool_limits

from covey._moved import lost_names
from covey.dask.aim import Aim
from covey.dask.capacity import Capacity
from covey.dask.dealing import deal
from covey.dask.layout import Layout
from covey.dask.part_fits import class_weights_of, fit_part, vote_of
from covey.dask.parts import Plan
from covey.dask.scoring import assess, sampling_chances
from covey.dask.survey import Roles, Survey
from covey.data.schema import Schema
from covey.data.training import class_factors
from covey.ensembles.voting import Vote, keep_held_out
from covey.features.text_columns import is_wordy
from covey.inference.margins import hull
from covey.members.fitting import parameters_named
from covey.model.description import given_members, members_of
from covey.model.estimator import TableEstimator, check_parameters
from covey.model.record import FitRecord

__getattr__ = lost_names(__name__)


def paste(estimator: Any, frame: dd.DataFrame, roles: Roles, n_parts: int | str, seed: int) -> Vote:
    """Return the vote of the estimator's fits on parts of the frame, which is read twice."""
    parameters = FitRecord.of(estimator).parameters
    chosen = parameters.get("categorical_features", "from_dtype")
    survey = Survey.take(frame, roles, is_classifier(estimator), chosen)
    capacity = Capacity.current()
    tally = survey.ordered_classes()
    if isinstance(n_parts, str):
        n_parts = capacity.fewest_parts(survey.n_rows * len(roles.features))
    elif n_parts > survey.n_rows:
        raise ValueError(f"{survey.n_rows:,} rows cannot fill {n_parts:,} parts. Ask for fewer.")
    layout = Layout.of(frame, roles, survey, chosen)
    is_encoded = _reads_encoded_rows(estimator) and not _reads_words(estimator, layout.schema)
    chances = sampling_chances(survey.n_rows, n_parts, tally)
    plan = Plan(layout, is_encoded, chances, int(n_parts), seed)
    if plan.classes is not None:  # A part may lack a class, so only here can a misspelt one show.
        for weights in class_weights_of(estimator).values():
            class_factors(weights, plan.classes, np.arange(len(plan.classes)))
    estimator = clone(estimator)  # An earlier fit need not travel.
    if time_limit := parameters.get("time_limit"):
        estimator.time_limit = time_limit / math.ceil(n_parts / capacity.n_threads)
    aim = Aim.of(estimator, plan, tally)
    n_threads = capacity.threads_a_part(n_parts)
    shared = dask.delayed(plan, traverse=False)  # once in the graph, not once for each task
    parts = [
        dask.delayed(fit_part)(estimator, parcel, number, shared, n_threads)
        for number, parcel in enumerate(deal(frame, plan, n_parts))
    ]
    is_hard = tally is not None and not hasattr(estimator, "predict_proba")
    held_out = assess(parts, shared, aim, is_hard) if n_parts > 1 else (None, None)
    # Parts on this process's threads change these settings too, and restore them out of order.
    with warnings.catch_warnings(), threadpool_limits(1, "blas"):
        members, held_out = dask.compute([part.member for part in parts], held_out)
    vote = vote_of([member for member in members if member is not None], plan, is_hard)
    score, calibration = held_out
    keep_held_out(vote, score, _within_bounds(calibration, vote))
    if "pos_label" in parameters:
        labels = vote.classes_.tolist()
        vote.pos_label_ = None if aim.metric.positive is None else labels[aim.metric.positive]
    return vote


def require_pastable(estimator: Any) -> None:
    """Raise unless copies of the estimator can be fitted on parts, and averaged."""
    if not isinstance(estimator, TableEstimator):
        raise TypeError(
            f"estimator must be a covey estimator, such as covey.AutoRegressor(), not "
            f"{estimator!r}. Another library's can be the member of a covey vote or bag."
        )
    check_parameters(estimator)
    if get_tags(estimator).estimator_type == "ranker":
        raise ValueError(
            "A ranker cannot be fitted on a cluster. Fit it on one machine, on a sample of whole "
            "queries if need be."
        )
    if any(member.is_prefit for member in given_members(estimator)):
        raise ValueError("Members that are already fitted cannot be pasted. Do not ask for prefit.")


def _within_bounds(calibration: Any, vote: Vote) -> Any:
    """Keep a regressor's intervals within the widest of its members' bounds, if they have any."""
    bounds = [FitRecord.of(member.model).target_bounds for member in members_of(vote)]
    if calibration is None or None in bounds:
        return calibration
    return replace(calibration, bounds=hull(filter(None, bounds)))


def _reads_encoded_rows(estimator: Any) -> bool:
    """Tell whether nothing in the estimator needs the table as the caller gave it."""
    nested = [one for one in estimator.get_params().values() if hasattr(one, "get_params")]
    choices = parameters_named(estimator, "categorical_features").items()
    return (
        not any(parameters_named(estimator, "extra_estimators").values())
        and all(isinstance(one, TableEstimator) for one in nested)
        and all(str(choice) == "from_dtype" for name, choice in choices if "__" in name)
    )


def _reads_words(estimator: Any, schema: Schema) -> bool:
    has_words = any(is_wordy(column.categories) for column in schema.columns)
    choices = parameters_named(estimator, "text_features").values()
    return any(has_words if choice == "auto" else choice for choice in choices)
