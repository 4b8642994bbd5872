"""The user's own estimators, as members."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from covey.auto.learners.base import Learner, UserLearner
from covey.data.directions import read_directions
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.warnings import warn
from covey.members.fitting import ESTIMATOR, require_same_task
from covey.members.routing import require_weights

_OFFSET_PARAMETERS = ("exposure_column", "offset_column")


def user_learners(
    owner: Any,
    given: Iterable[Any],
    data: TrainingData,
    taken: Collection[str],
    columns: np.ndarray | None,
) -> dict[str, UserLearner]:
    """Check an estimator's ``extra_estimators``, whose names must not be ``taken``."""
    learners: dict[str, UserLearner] = {}
    for item in given:
        if not (isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], str)):
            raise ValueError(f"extra_estimators must hold (name, estimator), not {item!r}.")
        name, estimator = item
        if name in taken or name in learners:
            raise ValueError(f"A member is already named {name!r}; choose another name.")
        ESTIMATOR.check(f"The extra estimator {name!r}", estimator)
        require_same_task(owner, estimator)
        own = estimator.get_params(deep=False)
        if columns is not None and any(own.get(role) is not None for role in _OFFSET_PARAMETERS):
            raise ValueError(
                f"Auto applies the exposure and offset for the extra estimator {name!r}, which "
                "does not see those columns. Remove its own exposure_column or offset_column."
            )
        if data.weights is not None:
            require_weights(estimator)
        learners[name] = UserLearner(estimator, columns)
    return learners


def monotone_only(
    learners: dict[str, UserLearner], directions: np.ndarray, schema: Schema
) -> dict[str, Learner | None]:
    """Keep the estimators whose own ``monotonic_cst`` has these directions; warn of the rest."""
    kept: dict[str, Learner | None] = {}
    for name, learner in learners.items():
        columns = np.arange(schema.n_columns) if learner.columns is None else learner.columns
        given = learner.template.get_params(deep=False).get("monotonic_cst")
        own = read_directions(given, schema.take_columns(columns))
        wanted = directions[columns]
        kept[name] = learner if own is not None and (own * wanted == abs(wanted)).all() else None
        if kept[name] is None:
            warn(f"The extra estimator {name!r} is left out: it lacks the same monotonic_cst.")
    return kept
