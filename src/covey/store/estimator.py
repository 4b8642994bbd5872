"""What every estimator stores: its parameters and, once it is fitted, its columns and classes."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_series

from covey.data.fingerprint import Fingerprint
from covey.data.schema import Schema
from covey.model.description import classes_of
from covey.model.estimator import TableEstimator, is_fitted, set_columns, set_schema
from covey.model.record import FitRecord
from covey.store.errors import NewerError
from covey.store.kind import Fields, Kind, require, typed
from covey.store.population import restore_population
from covey.store.settings import restore_settings, settings_of

SCHEMA = Kind("Schema", Schema, Schema.to_dict, Schema.from_dict)


def estimator_kinds(
    classes: tuple[type[TableEstimator], ...],
    fields_of: Callable[[Any], Fields],
    restore: Callable[[Any, Fields], None],
) -> list[Kind]:
    """Return a kind for each class, given the two ways between a fitted model and its fields."""

    def all_fields(model: TableEstimator) -> Fields:
        fields = {"parameters": _parameters(model), **settings_of(model)}
        if is_fitted(model):
            fields |= {"columns": _columns(model), "classes": classes_of(model)}
            fields |= fields_of(model) | optional(model, "fingerprint", "population")
        return fields

    def kind(cls: type[TableEstimator]) -> Kind:
        def build(fields: Fields) -> TableEstimator:
            parameters = typed(fields, "parameters", dict)
            if unknown := sorted(parameters.keys() - inspect.signature(cls).parameters.keys()):
                raise NewerError(f"a {cls.__name__} with the parameter {unknown[0]!r}")
            model = cls(**parameters)
            restore_settings(model, fields)
            if "columns" in fields:
                _restore_table(model, fields)
                restore(model, fields)
                restore_optional(model, fields, fingerprint=Fingerprint)
                restore_population(model, fields)
            return model

        return Kind(cls.__name__, cls, all_fields, build)

    return [kind(cls) for cls in classes]


def optional(model: Any, *names: str) -> Fields:
    """Return those of the public attributes ``name_`` that this fit has."""
    return {name: vars(model)[name + "_"] for name in names if name + "_" in vars(model)}


def restore_optional(model: Any, fields: Fields, **kinds: Any) -> None:
    """Undo `optional`, given the type of each field."""
    for name, kind in kinds.items():
        if name in fields:
            setattr(model, name + "_", typed(fields, name, kind))


def _parameters(model: TableEstimator) -> Fields:
    parameters = model.get_params(deep=False)
    if is_pandas_series(directions := parameters.get("monotonic_cst")):
        parameters["monotonic_cst"] = directions.to_dict()  # An array would lose its columns.
    return parameters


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
