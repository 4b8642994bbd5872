"""Every kind of object that a model file can hold."""

from functools import cache

from covey.store import (
    auto_models,
    auto_reports,
    boosters,
    derived_columns,
    population,
    students,
    summaries,
    tree_models,
)
from covey.store.estimator import SCHEMA
from covey.store.kind import Kind

# What a booster, a student or Auto is usually made of.
_USUAL = [
    SCHEMA,
    *summaries.KINDS,
    *population.KINDS,
    *tree_models.KINDS,
    *boosters.KINDS,
    *students.KINDS,
    *derived_columns.KINDS,
    *auto_models.KINDS,
    *auto_reports.KINDS,
]
_USUAL_BY_NAME = {kind.name: kind for kind in _USUAL}


def all_kinds() -> list[Kind]:
    """Return the usual kinds and the others, which import much of scikit-learn."""
    from covey.store import homogeneous_ensembles, mixed_ensembles, parameters

    return [*_USUAL, *parameters.KINDS, *homogeneous_ensembles.KINDS, *mixed_ensembles.KINDS]


def kind_named(name: str) -> Kind | None:
    """Return the kind that a file names. A usual one imports nothing, for a quick cold start."""
    return _USUAL_BY_NAME.get(name) or _by_name().get(name)


def kind_of(value: object) -> Kind | None:
    """Return the kind of an object's own class, and never that of a base class."""
    return _by_class().get(type(value))


@cache
def _by_name() -> dict[str, Kind]:
    return {kind.name: kind for kind in all_kinds()}


@cache
def _by_class() -> dict[type, Kind]:
    return {kind.cls: kind for kind in all_kinds()}
