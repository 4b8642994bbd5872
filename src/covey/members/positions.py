"""A member's parameters that point at columns, when it gets only the columns that it drew."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series
from sklearn.base import clone

from covey.data.containers import as_table, column_names
from covey.data.labels import column_labels, find_columns
from covey.data.warnings import warn
from covey.members.fitting import parameters_named
from covey.members.homogeneous import is_own_tree
from covey.model.description import Described

_IN_EVERY_DRAW = ("exposure_column", "offset_column")
# As XGBoost, LightGBM and CatBoost call theirs.
_FOREIGN = (
    "cat_features",
    "categorical_feature",
    "interaction_constraints",
    "monotone_constraints",
)
_REMEDY = (
    "Leave the bag's max_features and bootstrap_features at their defaults, and let the estimator "
    "draw its own columns."
)


def check_for_draws(member: Any) -> None:
    """Raise if a member needs a column that it may not draw; warn of positions that cannot move."""
    if is_own_tree(member):  # It is grown on the whole table, so its positions hold.
        return
    if names := [name for name, value in _given(member, _IN_EVERY_DRAW) if value is not None]:
        raise ValueError(f"A member may not draw the estimator's {' and '.join(names)}. {_REMEDY}")
    moved = _movable(member)
    given = _given(member, [*_MOVES, *_FOREIGN])
    if names := [name for name, value in given if name not in moved and _has_positions(value)]:
        warn(
            f"The estimator's {' and '.join(names)} will fall on other columns in each member, "
            f"which counts positions among the columns that it drew. {_REMEDY}"
        )


def for_draw(member: Any, X: Any, columns: np.ndarray, drawn: Any) -> Any:
    """Return a member whose parameters mean the same in ``drawn``: those ``columns`` of ``X``."""
    if not (given := _movable(member)):
        return member
    table = as_table(X)
    labels: Sequence[Any] = column_names(table) or range(table.shape[1])
    keys: Sequence[Any] = range(len(columns))
    if isinstance(member, Described):  # which may take a number for a label
        labels = column_labels(table)
        names = column_names(drawn) or ()
        keys = names if len(set(names)) == len(columns) else keys
    draw = _Draw(labels, columns.tolist(), keys)
    moved = {name: _MOVES[name](draw, name, value) for name, value in given.items()}
    return clone(member).set_params(**moved)


class _Draw:
    """Some ``columns`` of a table with these ``labels``, which a member knows by its ``keys``.

    A list with an entry for each drawn column, and not for each of the table's, is left as it is.
    """

    def __init__(self, labels: Sequence[Any], columns: list[int], keys: Sequence[Any]) -> None:
        self._labels = labels
        self._columns = columns
        self._keys = keys

    def entries(self, name: str, given: Any) -> Any:
        """Move an entry for each column, or a dict of those that are not 0."""
        if isinstance(given, Mapping) or is_pandas_series(given):
            by_label = dict(given.items())
            positions = find_columns(by_label, self._labels, name)
            by_position = dict(zip(positions, by_label.values(), strict=True))
            return [by_position.get(column, 0) for column in self._columns]
        if len(given) != len(self._labels):
            return given
        return np.asarray(given)[self._columns].tolist()

    def mask(self, name: str, given: Any) -> Any:
        """Move a mask, or a list of columns, which becomes one."""
        if np.asarray(given).dtype == bool:
            return self.entries(name, list(given))
        return np.isin(self._columns, find_columns(given, self._labels, name)).tolist()

    def listed(self, name: str, given: Any) -> list[Any] | None:
        """Move a list of columns; None if none was drawn."""
        return next(iter(self.sets(name, [given]) or ()), None)

    def sets(self, name: str, given: Any) -> list[list[Any]] | None:
        """Move several lists, and drop those that are left empty."""
        positions = iter(find_columns(chain(*given), self._labels, name))
        wanted = [{next(positions) for _ in one} for one in given]
        pairs = list(zip(self._keys, self._columns, strict=True))
        moved = ([key for key, column in pairs if column in one] for one in wanted)
        return list(filter(None, moved)) or None


_MOVES: dict[str, Callable[[_Draw, str, Any], Any]] = {
    "categorical_features": _Draw.mask,
    "interaction_cst": _Draw.sets,
    "monotonic_cst": _Draw.entries,
    "text_features": _Draw.listed,
}


def _movable(member: Any) -> dict[str, Any]:
    """Return the parameters of known meaning. A wrapper's parts may read quite other columns."""
    if not (isinstance(member, Described) or type(member).__module__.startswith("sklearn.")):
        return {}
    own = member.get_params(deep=False)
    return {name: own[name] for name in _MOVES if _is_collection(own.get(name))}


def _given(member: Any, names: Iterable[str]) -> list[tuple[str, Any]]:
    return [item for name in names for item in parameters_named(member, name).items()]


def _is_collection(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str)


def _is_series_by_name(value: Any) -> bool:
    return is_pandas_series(value) and value.index.inferred_type == "string"


def _has_positions(value: Any) -> bool:
    if value is None or isinstance(value, str) or _is_series_by_name(value):
        return False
    return any(map(_has_positions, value)) if _is_collection(value) else True
