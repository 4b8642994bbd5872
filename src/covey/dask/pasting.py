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

from covey.dask.aim import Aim
from covey.dask.capacity import Capacity
from covey.dask.dealing import deal
from covey.dask.part_fits import class_weights_of, fit_part, vote_of
from covey.dask.partitions import require_column, require_frame
from covey.dask.parts import Plan
from covey.dask.scoring import assess, sampling_chances
from covey.dask.survey import Roles, Survey
from covey.data.parameters import integer, one_of
from covey.data.schema import Schema
from covey.data.training import class_factors
from covey.data.vectors import encode_classes
from covey.ensembles.voting import Vote, keep_held_out
from covey.features.text_columns import is_wordy
from covey.inference.margins import hull
from covey.members.fitting import parameters_named
from covey.model.description import given_members, members_of
from covey.model.estimator import TableEstimator, check_parameters
from covey.model.record import FitRecord
from covey.resampling.seeds import RandomState, resolve_seed


def fit(
    estimator: Any,
    frame: dd.DataFrame,
    target: str,
    *,
    sample_weight: str | None = None,
    groups: str | None = None,
    n_parts: int | str = "auto",
    random_state: RandomState = None,
) -> Vote:
    """Fit an estimator on a table that no one machine holds, by pasting.

    The rows are dealt at random into parts, a copy of the estimator is fitted on each part by the
    worker that has it, and the model is their average. The frame is read twice.

    Parameters
    ----------
    estimator : covey estimator
        What to fit on each part. It is not changed. Its ``time_limit`` is shared among the parts.
    frame : dask.dataframe.DataFrame
        The table, in any order. Every column that is not named below is learnt from.
    target : str
        The column to predict.
    sample_weight : str, optional
        The column of the rows' relative weights.
    groups : str, optional
        The column that says which rows belong together. Those stay in one part.
    n_parts : int or "auto", default="auto"
        "auto" is the fewest parts of at most 256 MiB, or of a twelfth of a worker thread's free
        memory if that is less. Fewer parts give a better model.
    random_state : int or NumPy generator, optional
        Seeds the deal and the members; by default the estimator's own ``random_state`` does. With
        the same ``n_parts``, the model is the same on any cluster.

    Returns
    -------
    VotingClassifier or VotingRegressor
        Its ``estimators_`` are the parts' members. It also has ``cv_score_``, and
        ``predict_interval`` or ``predict_set``, from rows that were predicted by the other parts'
        members. With a single part it has those only if its member does.
    """
    _check_estimator(estimator)
    parameters = FitRecord.of(estimator).parameters
    (integer(1) | one_of("auto")).check("n_parts", n_parts)
    roles = _roles(frame, target, sample_weight, groups)
    seed = resolve_seed(_own_seed(estimator) if random_state is None else random_state)
    frame = frame.optimize()  # which may merge partitions: both passes must see the same ones
    chosen = parameters.get("categorical_features", "from_dtype")
    survey = Survey.take(frame, roles, is_classifier(estimator), chosen)
    capacity = Capacity.current()
    tally = survey.ordered_classes()
    if isinstance(n_parts, str):
        n_parts = capacity.fewest_parts(survey.n_rows * len(roles.features))
    elif n_parts > survey.n_rows:
        raise ValueError(f"{survey.n_rows:,} rows cannot fill {n_parts:,} parts. Ask for fewer.")
    schema = survey.schema(frame.dtypes[roles.features], chosen)
    plan = Plan(
        roles,
        schema,
        None if tally is None else encode_classes(tally.index.to_numpy())[0],
        _reads_encoded_rows(estimator) and not _reads_words(estimator, schema),
        np.cumsum([0, *survey.lengths]),
        sampling_chances(survey.n_rows, n_parts, tally),
        int(n_parts),
        seed,
    )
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


def _roles(frame: dd.DataFrame, target: Any, sample_weight: Any, groups: Any) -> Roles:
    require_frame(frame, "the estimator's own fit")
    require_column(frame, "target", target)
    for parameter, name in {"sample_weight": sample_weight, "groups": groups}.items():
        if name is not None:
            require_column(frame, parameter, name)
            if name == target:
                raise ValueError(f"{target!r} is the target, and cannot have another role too.")
    features = [name for name in frame.columns if name not in (target, sample_weight, groups)]
    if not features:
        raise ValueError(f"The frame has no other column to predict {target!r} from.")
    return Roles(features, target, sample_weight, groups)


def _check_estimator(estimator: Any) -> None:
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


def _own_seed(estimator: Any) -> RandomState:
    """Return the estimator's ``random_state``, or the first that one of its members has."""
    seeds = parameters_named(estimator, "random_state").values()
    return next((seed for seed in seeds if seed is not None), None)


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
