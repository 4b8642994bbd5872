"""A kind of stored object: its name in the file, its fields, and the way back from them."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

Fields = dict[str, Any]
NUMBER = int | float


class Kind(NamedTuple):
    """How objects of one class are stored. Names and fields are part of the file format."""

    name: str
    cls: type
    fields_of: Callable[[Any], Fields]
    build: Callable[[Fields], Any]


def record(
    name: str,
    cls: type,
    fields: Mapping[str, Any],
    check: Callable[[Any], bool] | None = None,
    later: Collection[str] = (),
) -> Kind:
    """Return the kind of a dataclass, given the type of each field.

    The ``later`` fields are absent from older files, and then have their defaults.
    """

    def fields_of(value: Any) -> Fields:
        lost = {field.name for field in dataclasses.fields(cls) if field.init} - set(fields)
        assert not lost, f"The format of a {name} lacks {lost}."
        return {field: getattr(value, field) for field in fields}

    def build(stored: Fields) -> Any:
        present = (field for field in fields if field in stored or field not in later)
        made = cls(**{field: typed(stored, field, fields[field]) for field in present})
        require(check is None or check(made), f"the fields of a {name} do not fit together")
        return made

    return Kind(name, cls, fields_of, build)


def require(holds: Any, fault: str) -> None:
    """Raise unless a condition on the file's content holds."""
    if not holds:
        raise ValueError(fault)


def require_estimators(members: Iterable[Any]) -> list[Any]:
    """Return the members, of which there must be some, and each must be able to predict."""
    members = list(members)
    require(members and all(hasattr(member, "predict") for member in members), "a member is lost")
    return members


def typed(fields: Fields, name: str, kind: Any) -> Any:
    """Return a field that must be of some type."""
    require(isinstance(fields[name], kind), f"the field {name!r} has the wrong type")
    return fields[name]


def floats(fields: Fields, name: str, *shape: int | None) -> np.ndarray:
    """Return a field that must be an array of floats, of a shape in which None is any length."""
    return _array(fields, name, "f", shape)


def indices(fields: Fields, name: str, limit: int, *shape: int | None) -> np.ndarray:
    """Return a field that must be an array of whole numbers from 0 to below ``limit``."""
    array = _array(fields, name, "iu", shape)
    require(((array >= 0) & (array < limit)).all(), f"an index in {name!r} is out of range")
    return array


def is_array(value: Any, kinds: str, *shape: int | None) -> bool:
    """Tell whether a value is an array of one of NumPy's ``kinds``, and of such a shape."""
    return (
        isinstance(value, np.ndarray)
        and value.dtype.kind in kinds
        and value.ndim == len(shape)
        and all(wanted in (None, size) for wanted, size in zip(shape, value.shape, strict=True))
    )


def _array(fields: Fields, name: str, kinds: str, shape: tuple[int | None, ...]) -> np.ndarray:
    array = typed(fields, name, np.ndarray)
    require(is_array(array, kinds, *shape), f"the array {name!r} has the wrong type or shape")
    return array
