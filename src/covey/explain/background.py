"""Contributions with no summary of training: exact for trees, else against background rows."""

from functools import partial
from typing import Any

import numpy as np

from covey.data.warnings import holding_out
from covey.explain.parts import Part
from covey.explain.probe import Probe
from covey.explain.sampling import sampled_values
from covey.explain.shares import Explained, Shares
from covey.model.leaves import Trees
from covey.model.tree_set import TreeSet

_FEWEST_AS_BACKGROUND = 20


def against_rows(
    probe: Probe, whole: Part, background: Any, n_samples: int | str, n_threads: int, seed: int
) -> Explained:
    """Explain sums of trees exactly, unless there is a background, and sample the rest."""
    n_rows, n_columns = probe.features.shape
    output = whole.outputs(probe.table)
    base: Any
    exact, others, base = plan(whole) if background is None else ([], [whole], 0.0)
    reference, against = _read_background(probe, background) if others else (probe, "")
    values = np.zeros((n_rows, n_columns, output.shape[1]))
    errors = None
    with holding_out():
        if others:
            rest = partial(_sum_of, others)
            start, values, errors = sampled_values(rest, probe, reference, n_samples, seed)
            base = base + start
            errors = errors.swapaxes(0, 1)
        for part in exact:
            start, added = _tree_values(part, probe.table, n_columns, n_threads)
            base = base + start
            values += added
    method = "tree" if not others else "mixed" if exact else "sampling"
    return Explained(Shares(output, base, values.swapaxes(0, 1)), errors, method, against)


def plan(whole: Part) -> tuple[list[Part], list[Part], Any]:
    """Return the parts that are sums of trees, the others, and the constant beside them."""
    parts, constant = whole.split()
    if exact := [part for part in parts if part.is_exact]:
        return exact, [part for part in parts if not part.is_exact], constant
    return [], [whole], 0.0


def _sum_of(parts: list[Part], table: Any) -> np.ndarray:
    return np.asarray(sum(part.outputs(table) for part in parts))


def _read_background(probe: Probe, background: Any) -> tuple[Probe, str]:
    """Return the rows that sampling compares with, and what to call them."""
    if background is not None:
        try:
            return Probe.of(probe.model, background), "the given background"
        except ValueError as error:
            raise ValueError(f"In background: {error}") from None
    if probe.n_rows >= _FEWEST_AS_BACKGROUND:
        return probe, "the explained rows"
    examples = probe.record.held_out and probe.record.held_out.examples
    if examples is None:
        raise ValueError(
            f"This {type(probe.model).__name__} is not just a sum of trees, so its predictions are "
            f"compared with those of other rows, and X has only {probe.n_rows}. Pass typical rows, "
            "such as the training table, as background=."
        )
    with holding_out():
        return Probe.of(probe.model, examples), "training rows"


def _tree_values(
    part: Part, table: Any, n_columns: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the base and the values of a sum of trees."""
    assert isinstance(part.node, Trees)
    trees = part.node.trees
    readout = part.readout
    start = 0.0 if part.node.start is None else part.node.start @ readout
    if readout.shape == (2, 1):  # which halves the work for two classes
        narrow = (
            tree.with_distinct_values(tree.distinct_values() @ readout) for tree in trees.trees
        )
        trees = TreeSet(trees.binning, narrow, 1)
        readout = np.eye(1)
    base, values = trees.shapley_values(part.table(table), part.sources, n_columns, n_threads)
    return start + base @ readout, values @ readout
