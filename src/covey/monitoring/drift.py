"""Compare new rows with the summary that a model keeps of its training rows."""

from typing import Any

import numpy as np

from covey.data.containers import align_columns, iter_columns
from covey.data.warnings import holding_out
from covey.explain.probe import Probe, require_model, table_for
from covey.explain.reference import required_population
from covey.model.population import Moments, Population
from covey.monitoring.design import output_effects
from covey.monitoring.events import column_events
from covey.monitoring.reliance import reliance
from covey.monitoring.result import Drift, PredictionDrift
from covey.monitoring.shifts import Shift, column_shift, output_shift
from covey.resampling.schemes import sample_of

_FALSE_ALARMS = 0.05
_MOST_PREDICTED = 20_000


def drift(model: Any, X: Any) -> Drift:
    """Tell which columns of new rows differ from training, and whether the predictions do.

    It needs no labels and no training rows. If the rows are independent draws from the training
    population, then at most 5% of tables raise any alarm, whatever their size. If the fit had
    ``groups``, the new rows are taken to come in groups of like size, and that is allowed for.

    Parameters
    ----------
    model : fitted estimator
        A covey model, from release 0.2 or later.
    X : table, or list of dicts
        The new rows.

    Returns
    -------
    Drift
        With each column's ``distance``, and the names of those that have ``drifted``.
    """
    require_model(model)
    population = required_population(model, "to measure drift")
    schema = population.schema
    usual = population.outputs
    table = align_columns(table_for(model, X), schema.names, schema.n_columns, type(model).__name__)
    if table.shape[0] == 0:
        raise ValueError("The table has no rows, so there is nothing to compare.")
    with holding_out():  # Odd values are what the result is about.
        probe = Probe.of(model, table)
        moved = None if usual is None else _prediction_shift(probe, population, usual)
        relied = reliance(probe, population)
    is_sparse = probe.features.is_sparse
    given = (
        map(probe.features.column, range(schema.n_columns)) if is_sparse else iter_columns(table)
    )
    shifts = [column_shift(column_events(population, *pair)) for pair in enumerate(given)]
    order = np.argsort(-relied, kind="stable")
    distances, p_values, changes = zip(*(shifts[at] for at in order), strict=True)
    n_tests = schema.n_columns + 1
    adjusted = np.minimum(n_tests * np.array(p_values), 1)
    names = tuple(probe.names[at] for at in order)
    drifted = [names[at] for at in np.flatnonzero(adjusted < _FALSE_ALARMS)]
    prediction = None
    if usual is not None and moved is not None:
        p_value = min(n_tests * moved.p_value, 1.0)
        if not usual.is_held_out:  # Overfitting alone can move the mean, so a column must agree.
            p_value = max(p_value, float(adjusted.min()))
        prediction = PredictionDrift(moved.distance, p_value, p_value < _FALSE_ALARMS, moved.change)
    return Drift(
        names,
        np.array(distances),
        drifted,
        adjusted,
        relied[order],
        changes,
        prediction,
        probe.n_rows,
    )


def _prediction_shift(probe: Probe, population: Population, usual: Moments) -> Shift:
    some = probe.take(sample_of(probe.n_rows, _MOST_PREDICTED, seed=0))
    outputs = some.outputs(some.table)
    effects = output_effects(population, some.n_rows, probe.n_rows)
    width = outputs.shape[1]
    if probe.classes is None:
        names = ["prediction"] if width == 1 else [f"prediction {k + 1}" for k in range(width)]
        return output_shift(usual, outputs, names, effects)
    labels = probe.classes.tolist()
    names = [f"probability of {label!r}" for label in labels]
    if width == 2:  # Each says all, and the positive one is of interest.
        at = 1 if probe.record.pos_label is None else labels.index(probe.record.pos_label)
        usual = Moments(usual.mean[[at]], usual.deviation[[at]], usual.n_rows)
        return output_shift(usual, outputs[:, [at]], [names[at]], effects)
    return output_shift(usual, outputs, names, effects)
