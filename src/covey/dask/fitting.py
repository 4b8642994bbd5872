"""The fit on a table that no one machine holds: its arguments, and the choice of a method."""

from typing import Any

import dask.dataframe as dd

from covey.dask.exact import boost_exactly, require_exact
from covey.dask.partitions import require_column, require_frame
from covey.dask.pasting import paste, require_pastable
from covey.dask.survey import Roles
from covey.data.parameters import integer, one_of
from covey.members.fitting import parameters_named
from covey.resampling.seeds import RandomState, resolve_seed


def fit(
    estimator: Any,
    frame: dd.DataFrame,
    target: str,
    *,
    method: str = "pasting",
    sample_weight: str | None = None,
    groups: str | None = None,
    n_parts: int | str = "auto",
    random_state: RandomState = None,
) -> Any:
    """Fit an estimator on a table that no one machine holds.

    Parameters
    ----------
    estimator : covey estimator
        What to fit. It is not changed. Its ``time_limit`` is shared among the parts.
    frame : dask.dataframe.DataFrame
        The table, in any order. Every column that is not named below is learnt from. It is read
        more than once.
    target : str
        The column to predict.
    method : {"pasting", "exact"}, default="pasting"
        "pasting" deals the rows at random into parts, fits a copy of the estimator on each, and
        averages them. "exact" fits one gradient booster to all the rows, and gives the model that
        one machine would.
    sample_weight : str, optional
        The column of the rows' relative weights.
    groups : str, optional
        For pasting, the column that says which rows belong together. Those stay in one part.
    n_parts : int or "auto", default="auto"
        For pasting. "auto" is the fewest parts of at most 256 MiB, or of a twelfth of a worker
        thread's free memory if that is less. Fewer parts give a better model.
    random_state : int or NumPy generator, optional
        Seeds the fit; by default the estimator's own ``random_state`` does. With the same
        ``n_parts``, the model is the same on any cluster.

    Returns
    -------
    estimator
        From an exact fit, a fitted copy of the booster. From pasting, a `VotingClassifier` or
        `VotingRegressor` whose ``estimators_`` are the parts' members. That also has ``cv_score_``,
        and ``predict_interval`` or ``predict_set``, from rows that were predicted by the other
        parts' members. With a single part it has those only if its member does.
    """
    one_of("pasting", "exact").check("method", method)
    (integer(1) | one_of("auto")).check("n_parts", n_parts)
    if method == "exact":
        require_exact(estimator, groups, n_parts)
    else:
        require_pastable(estimator)
    roles = _roles(frame, target, sample_weight, groups)
    seed = resolve_seed(_own_seed(estimator) if random_state is None else random_state)
    frame = frame.optimize()  # which may merge partitions: all passes must see the same ones
    if method == "pasting":
        return paste(estimator, frame, roles, n_parts, seed)
    model = boost_exactly(estimator, frame, roles, seed)
    return (
        model if random_state is not None else model.set_params(random_state=estimator.random_state)
    )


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


def _own_seed(estimator: Any) -> RandomState:
    """Return the estimator's ``random_state``, or the first that one of its members has."""
    seeds = parameters_named(estimator, "random_state").values()
    return next((seed for seed in seeds if seed is not None), None)
