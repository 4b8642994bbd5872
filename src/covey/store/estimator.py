"""What every estimator stores: its parameters and, once it is fitted, its columns and classes."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from covey.data.fingerprint import Fingerprint
from covey.data.schema import Schema
from covey.model.estimator import TableEstimator, is_fitted, set_columns, set_schema
from covey.model.record import FitRecord
from covey.store.errors import NewerError
from covey.store.kind import Fields, Kind, require, typed

SCHEMA = Kind("Schema", Schema, Schema.to_dict, Schema.from_dict)


def estimator_kinds(
    classes: tuple[type[TableEstimator], ...],
    describe: Callable[[Any], Fields],
    restore: Callable[[Any, Fields], None],
) -> list[Kind]:
    """Return a kind for each class, given the two ways between a fitted model and its fields."""

    def describe_all(model: TableEstimator) -> Fields:
        fields = {"parameters": model.get_params(deep=False)}
        if is_fitted(model):
            fields |= {"columns": _columns(model), "classes": FitRecord.of(model).classes}
            fields |= describe(model) | optional(model, "fingerprint")
        return fields

    def kind(cls: type[TableEstimator]) -> Kind:
        def build(fields: Fields) -> TableEstimator:
            parameters = typed(fields, "parameters", dict)
            if unknown := sorted(parameters.keys() - inspect.signature(cls).parameters.keys()):
                raise NewerError(f"a {cls.__name__} with the parameter {unknown[0]!r}")
            model = cls(**parameters)
            if "columns" in fields:
                _restore_table(model, fields)
                restore(model, fields)
                restore_optional(model, fields, fingerprint=Fingerprint)
            return model

        return Kind(cls.__name__, cls, describe_all, build)

    return [kind(cls) for cls in classes]


def optional(model: Any, *names: str) -> Fields:
    """Return those of the public attributes ``name_`` that this fit has."""
    return {name: vars(model)[name + "_"] for name in names if name + "_" in vars(model)}


def restore_optional(model: Any, fields: Fields, **kinds: Any) -> None:
    """Undo `optional`, given the type of each field."""
    for name, kind in kinds.items():
        if name in fields:
            setattr(model, name + "_", typed(fields, name, kind))


def _columns(model: TableEstimator) -> Schema | list[str] | int | None:
    """Return the most that the model knows of its columns: types, names, number, or nothing."""
    record = FitRecord.of(model)
    return record.schema or record.names or record.n_features_in


def _restore_table(model: TableEstimator, fields: Fields) -> None:
    columns = typed(fields, "columns", Schema | list | int | None)
    if isinstance(columns, Schema):
        set_schema(model, columns)
    elif isinstance(columns, list):
        require(all(isinstance(name, str) for name in columns), "a column's name is not text")
        set_columns(model, tuple(columns), len(columns))
    elif columns is not None:
        set_columns(model, None, columns)
    if type(model).__name__.endswith("Classifier"):
        model.classes_ = typed(fields, "classes", np.ndarray)
        require(model.classes_.ndim == 1 and model.classes_.size, "the classes are not a list")
