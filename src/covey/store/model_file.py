"""Save and load models, as a list of objects in which each refers only to earlier ones."""

import os
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from covey.data.files.atomic import replacing
from covey.data.files.source import existing_file
from covey.store import foreign
from covey.store.archive import read_archive, write_archive
from covey.store.errors import DamagedError, NewerError, RefusedError
from covey.store.foreign import Trusted
from covey.store.kind import require
from covey.store.kinds import kind_named, kind_of
from covey.store.values import Decoder, Encoder

# With shared objects counted each time that they are used.
MAX_OBJECTS = 10_000_000
_FOREIGN = "skops"


class ModelFile(NamedTuple):
    """A model, what the command line noted of its training, and the release that wrote it."""

    model: Any
    training: dict[str, Any]
    covey_version: str


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file, which every later release of covey can open.

    The file holds no code and no copy of the table, though its statistics can tell of single rows.
    If the writing fails, an old file stays whole.

    Parameters
    ----------
    model : estimator
        A fitted covey estimator, or a scikit-learn ``Pipeline`` that ends in one. Members from
        other libraries need the ``skops`` extra, and tie the file to those libraries' versions.
    path : path
        Where to write; by custom its name ends in ``.covey``.
    """
    write_model(model, path, training={})


def load(path: str | os.PathLike[str], trusted: Trusted = None) -> Any:
    """Read a model that `save` or ``covey fit`` wrote.

    Parameters
    ----------
    path : path
        The model file.
    trusted : list of str or type, or True, optional
        The types from other libraries that may be loaded: classes, their full names, or the names
        of packages. True allows all. A model made only of covey's parts needs none.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is cut short, altered, from a newer covey, or holds types that are not trusted.
    """
    return read_model(path, trusted).model


def write_model(model: Any, path: str | os.PathLike[str], training: dict[str, Any]) -> None:
    """Save a model with notes on its training, which are plain JSON values."""
    if kind_of(model) is None or not hasattr(model, "predict"):
        raise TypeError(
            f"save takes a covey estimator and then a path, not {type(model).__name__}."
        )
    check_is_fitted(model)
    objects = _ObjectWriter()
    objects.add(model)
    with replacing(path) as file:
        write_archive(file, {"training": training, "objects": objects.stored}, objects.values.parts)


def read_model(path: str | os.PathLike[str], trusted: Trusted) -> ModelFile:
    """Load a model with its notes."""
    manifest, parts = read_archive(existing_file(path))
    try:
        stored = manifest["objects"]
        others = (parts[_part_of(one)] for one in stored if one["kind"] == _FOREIGN)
        foreign.require_trust(others, trusted)
        model = _ObjectReader(parts).build_all(stored)
        require(hasattr(model, "predict"), "it holds no estimator")
        check_is_fitted(model)
        return ModelFile(model, dict(manifest["training"]), str(manifest["covey_version"]))
    except (RefusedError, ImportError, MemoryError):
        raise
    except Exception as error:
        fault = str(error) if type(error) is ValueError else f"{type(error).__name__}: {error}"
        raise DamagedError(fault) from error


class _ObjectWriter:
    def __init__(self) -> None:
        self.stored: list[dict[str, Any]] = []
        self.values = Encoder(self.add)
        # The objects are kept too, so that their ids are not given to others.
        self._numbers: dict[int, tuple[int, Any]] = {}

    def add(self, value: Any) -> int:
        if id(value) not in self._numbers:
            self.stored.append(self._stored_form(value))
            self._numbers[id(value)] = len(self.stored) - 1, value
        return self._numbers[id(value)][0]

    def _stored_form(self, value: Any) -> dict[str, Any]:
        from covey.store.parameters import omitted  # It is slow to import.

        if kind_of(value) is None:
            value = omitted(value) or value
        if kind := kind_of(value):
            name = kind.name
            fields = kind.fields_of(value)
        else:
            name = _FOREIGN
            fields = {"data": np.frombuffer(foreign.dump(value), np.uint8)}
        return {"kind": name, "fields": {k: self.values.encode(v) for k, v in fields.items()}}


class _ObjectReader:
    def __init__(self, parts: list[bytes]) -> None:
        self._parts = parts
        self._values = Decoder(parts, self._get)
        self._built: list[Any] = []
        self._sizes: list[int] = []

    def build_all(self, stored: list[dict[str, Any]]) -> Any:
        for one in stored:
            self._sizes.append(1)
            fields = {name: self._values.decode(value) for name, value in one["fields"].items()}
            if one["kind"] == _FOREIGN:
                self._built.append(foreign.load(self._parts[_part_of(one)]))
            elif kind := kind_named(one["kind"]):
                self._built.append(kind.build(fields))
            else:
                raise NewerError(f"a {one['kind']!r}")
        return self._built[-1]

    def _get(self, number: int) -> Any:
        require(0 <= number < len(self._built), "an object refers to one that is not before it")
        self._sizes[-1] += self._sizes[number]
        require(self._sizes[-1] <= MAX_OBJECTS, f"it has more than {MAX_OBJECTS:,} objects")
        return self._built[number]


def _part_of(stored: dict[str, Any]) -> int:
    return stored["fields"]["data"]["array"]["part"]
