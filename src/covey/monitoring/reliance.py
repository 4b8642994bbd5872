"""How much a model relies on each column, from its summary of training alone."""

import numpy as np

from covey.explain.probe import Probe
from covey.explain.reference import are_accepted, reference_rows
from covey.explain.shares import proportions
from covey.model.population import Population
from covey.resampling.schemes import sample_of

_N_ROWS = (16, 256)
_MOST_CELLS = 30_000_000  # of all the tables that are predicted


def reliance(probe: Probe, population: Population) -> np.ndarray:
    """Return each column's share in how far the outputs move when it is swapped between rows.

    The rows are made up from the population, so the answer is the same for any new table. Only if
    a member refuses those are the probe's own used.
    """
    n_columns = probe.features.shape[1]
    n_rows = int(np.clip(_MOST_CELLS // n_columns**2, *_N_ROWS))
    reference = reference_rows(probe, population, n_rows)
    if not are_accepted(reference):
        reference = probe.take(sample_of(probe.n_rows, n_rows, seed=0))
    outputs = reference.outputs(reference.table)
    rows = np.arange(reference.n_rows)
    moves = np.zeros(n_columns)
    for column in range(n_columns):
        turns = reference.turns_of([column])
        for some, table in reference.variations(rows, np.roll(rows, 1), turns):
            moves[column] += np.abs(reference.outputs(table) - outputs[some]).sum()
    return proportions(moves) if moves.any() else moves
