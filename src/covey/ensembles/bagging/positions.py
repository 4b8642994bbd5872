"""Members whose parameters point at columns by position, which a draw of columns moves."""

from collections.abc import Iterable
from typing import Any

from narwhals.dependencies import is_pandas_series

from covey.data.warnings import warn
from covey.members.fitting import parameters_named
from covey.members.homogeneous import is_own_tree

_OF_COLUMNS = (
    "categorical_features",
    "exposure_column",
    "interaction_cst",
    "monotonic_cst",
    "offset_column",
)


def warn_of_positions(member: Any) -> None:
    """Warn if a member that gets only the columns it drew will take some for others."""
    if is_own_tree(member):  # It is grown on the whole table, so its positions hold.
        return
    given = (item for name in _OF_COLUMNS for item in parameters_named(member, name).items())
    if names := [name for name, value in given if _has_positions(value)]:
        warn(
            f"The estimator's {' and '.join(names)} will fall on other columns in each member, "
            "which counts positions among the columns that it drew. Leave the bag's max_features "
            "and bootstrap_features at their defaults, and let the estimator draw its own columns."
        )


def _has_positions(value: Any) -> bool:
    if value is None or isinstance(value, str):
        return False
    if is_pandas_series(value) and value.index.inferred_type == "string":
        return False
    return any(map(_has_positions, value)) if isinstance(value, Iterable) else True
