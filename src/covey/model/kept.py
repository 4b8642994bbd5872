"""Keeping a fitted model's nodes, and the programs made of them, until the model changes."""

from collections.abc import Collection
from itertools import chain
from operator import is_
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from covey.model.description import Described, Description, is_all_own

_MOST_WEIGHTS = 10_000


class KeepsDescription(Described):
    """Keeps its nodes in a slot, out of ``vars`` and of pickles, until any attribute is set.

    An ensemble also watches its members and weights. If a member is another library's, and so may
    change unseen, it makes its nodes anew each time.
    """

    __slots__ = ("_kept",)
    _kept: "tuple[Description, _Watch | None] | None"

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, "_kept", None)
        object.__setattr__(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self).copy()

    def _require_fit(self) -> None:
        raise NotImplementedError

    @property
    def _description(self) -> Description:
        if (kept := getattr(self, "_kept", None)) is not None:
            description, watch = kept
            if watch is None or watch.sees_no_change():
                return description
        self._require_fit()
        description = self._describe()
        is_all_trees = "trees_" in vars(self)
        if is_all_trees or is_all_own(self):
            description.add_shortcuts()
            object.__setattr__(self, "_kept", (description, None if is_all_trees else _Watch(self)))
        return description


class _Watch:
    """Notices what setting an attribute does not: a member's refit, or an edit to some weights."""

    def __init__(self, model: KeepsDescription) -> None:
        self._members: list[KeepsDescription] = []
        self._collections: list[Collection[Any]] = []
        self._arrays: list[np.ndarray] = []
        self._seen = {id(model)}
        self._add(list(vars(model).values()))
        self._objects = self._current_objects()
        self._numbers = self._current_numbers()

    def sees_no_change(self) -> bool:
        objects = self._current_objects()
        return (
            len(objects) == len(self._objects)
            and all(map(is_, objects, self._objects))
            and self._current_numbers() == self._numbers
        )

    def _current_objects(self) -> list[Any]:
        kept = [getattr(member, "_kept", None) for member in self._members]
        return [*kept, *chain.from_iterable(self._collections)]

    def _current_numbers(self) -> list[bytes]:
        return [array.tobytes() for array in self._arrays]

    def _add(self, values: Collection[Any]) -> None:
        for value in values:
            if id(value) in self._seen:
                continue
            self._seen.add(id(value))
            if isinstance(value, KeepsDescription):
                self._members.append(value)
                self._add(() if "trees_" in vars(value) else vars(value).values())
            elif isinstance(value, BaseEstimator):  # a stack's final estimator
                self._watch(vars(value).values())
            elif isinstance(value, dict):
                self._watch(value.values())
            elif isinstance(value, list):
                self._watch(value)
            elif isinstance(value, np.ndarray) and value.ndim == 1 and len(value) <= _MOST_WEIGHTS:
                self._arrays.append(value)

    def _watch(self, values: Collection[Any]) -> None:
        self._collections.append(values)
        self._add(values)
