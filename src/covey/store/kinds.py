"""Every kind of object that a model file can hold."""

from covey.store import (
    auto_models,
    auto_reports,
    boosters,
    derived_columns,
    homogeneous_ensembles,
    mixed_ensembles,
    parameters,
    population,
    students,
    summaries,
    tree_models,
)
from covey.store.estimator import SCHEMA

_KINDS = [
    SCHEMA,
    *parameters.KINDS,
    *summaries.KINDS,
    *population.KINDS,
    *tree_models.KINDS,
    *boosters.KINDS,
    *students.KINDS,
    *homogeneous_ensembles.KINDS,
    *mixed_ensembles.KINDS,
    *derived_columns.KINDS,
    *auto_models.KINDS,
    *auto_reports.KINDS,
]

BY_NAME = {kind.name: kind for kind in _KINDS}
BY_CLASS = {kind.cls: kind for kind in _KINDS}
