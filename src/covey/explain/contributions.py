"""Shapley values: each column's share in how far a row's prediction is from the usual one."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.display import counted
from covey.data.features import Features
from covey.data.parameters import integer, one_of
from covey.data.warnings import holding_out
from covey.explain.parts import Part
from covey.explain.population import Explainer
from covey.explain.probe import Probe
from covey.explain.sampling import sampled_values
from covey.explain.shares import Explained, Shares
from covey.explain.text import Tabular, cell_text, output_names
from covey.model.description import Description, describe
from covey.model.leaves import ColumnValues, Trees
from covey.model.nodes import Node
from covey.model.tree_set import TreeSet
from covey.resampling.seeds import RandomState, resolve_seed

_FEWEST_AS_BACKGROUND = 20
_MOST_PRINTED = 30
_METHODS = {
    "tree": "Exact Shapley values (TreeSHAP)",
    "propagation": "Shapley values of the trees and curves against {}, passed on to the output",
    "sampling": "Shapley values, estimated by sampling against {}",
    "mixed": "Shapley values: sampled against {} for the members that cannot be seen into",
}


@dataclass(frozen=True, eq=False, repr=False)
class Contributions(Tabular):
    """What each column adds to each row's output. It prints as a summary.

    ``base + values.sum(axis=1)`` is ``output``, up to rounding, by any method.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_outputs)
        The contributions. More than two classes, or several targets or quantiles, add an axis.
    base : float or ndarray of shape (n_outputs,)
        The output when no column is known.
    output : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        What is explained.
    scale : {"prediction", "probability", "raw score", "vote"}
        What that is. Raw scores are a booster's or AdaBoost's, before they become predictions. The
        vote of a classifier with no probabilities is 1 for the class that it predicts, else 0.
    columns : tuple of str
        The columns' names, in the model's order.
    classes : ndarray or None
        The classes that the outputs are for; of two, just the second.
    method : {"tree", "sampling", "mixed"}
        Exact TreeSHAP; an estimate against background rows; or the sum of both, member by member.
    standard_error : ndarray or None
        The noise that sampling left in each of ``values``, on the large side; None if exact.
    """

    values: np.ndarray
    base: Any
    output: np.ndarray
    scale: str
    columns: tuple[str, ...]
    classes: np.ndarray | None
    method: str
    standard_error: np.ndarray | None
    _features: Features
    _background: str

    def to_dict(self) -> dict[str, list[Any]]:
        """Return the values by column, ready for a data frame; for several outputs, as name_key."""
        table = {}
        for name, values in zip(self.columns, self.values.swapaxes(0, 1), strict=True):
            if values.ndim == 1:
                table[name] = values.tolist()
            else:
                names = output_names(name, self.classes, values.shape[1])
                table.update(zip(names, values.T.tolist(), strict=True))
        return table

    def cells(self) -> list[list[str]]:
        """Return the largest columns as rows of text, after a header."""
        flat = self.values.swapaxes(0, 1).reshape(len(self.columns), -1)
        sizes = np.abs(flat).mean(axis=1)
        order = np.argsort(-sizes, kind="stable")[:_MOST_PRINTED].tolist()
        if flat.shape[1] == 1:
            rows = (
                [self.columns[j], cell_text(self._features, 0, j), f"{flat[j, 0]:+.4g}"]
                for j in order
            )
            return [["column", "value", "contribution"], *rows]
        figures = np.column_stack([sizes, flat.min(axis=1), flat.max(axis=1)])
        rows = ([self.columns[j], *(f"{x:z.4g}" for x in figures[j])] for j in order)
        return [["column", "mean size", "least", "greatest"], *rows]

    def _title(self) -> str:
        n_rows = len(self.values)
        is_single = self.values.ndim == 2
        what = self.scale
        if self.classes is not None:
            what += f" of {self.classes.tolist()[0]!r}" if is_single else " of each class"
        base = f", from a base of {self.base:.6g}" if is_single else ""
        return f"Contributions to the {what} for {counted(n_rows, 'row')}{base}"

    def _footnotes(self) -> tuple[str, ...]:
        n_more = len(self.columns) - _MOST_PRINTED
        method = _METHODS[self.method].format(self._background)
        return (*[f"and {n_more:,} more columns"] * (n_more > 0), f"{method}.")


def explained_rows(result: Contributions) -> Features:
    """Return the rows that were explained, for a figure to show their values."""
    return result._features


def contributions(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    n_samples: int | str = "auto",
    n_jobs: int | None = None,
    random_state: RandomState = 0,
) -> Contributions:
    """Share out each row's prediction among its columns, by their Shapley values.

    Sums of covey's trees are explained exactly, against their training rows. Any other model, or
    member of a weighted mean, is explained by sampling against the rows of ``X``. The result's
    ``method`` tells which was done.

    Parameters
    ----------
    model : fitted estimator
        Of covey or any other library.
    X : table
        The rows to explain.
    background : table, optional
        The rows to compare with. If given, the whole model is explained by sampling against them,
        trees too. Sampling needs it if ``X`` has fewer than 20 rows, except for an Auto model or a
        stack that was fitted in this process.
    n_samples : int or "auto", default="auto"
        How many background rows sampling starts from. Each costs two predictions for each cell of
        ``X``, and four times as many halve the noise. "auto" is 64, or beyond 150 columns down
        to 8. Each row of a long table gets only a share of those, of 4 at least.
    n_jobs : int, optional
        The threads that explain trees; by default every core. The result does not depend on it.
    random_state : int, Generator or None, default=0
        Seeds the sampling.

    Returns
    -------
    Contributions
        With ``values`` and ``base``, which add up to each row's ``output``.
    """
    (integer(2) | one_of("auto")).check("n_samples", n_samples)
    probe = Probe.of(model, X)
    n_threads = resolve_jobs(n_jobs)
    seed = resolve_seed(random_state)
    classes = probe.classes
    description = describe(model)
    root = _explained_node(description)
    with holding_out():
        readout = np.eye(root.outputs(probe.take(np.arange(1)).table).shape[1])
    if classes is not None and len(classes) == 2:  # the first class adds nothing
        readout = readout[:, -1:]
        classes = classes[1:]
    whole = Part(root, readout, np.arange(probe.features.shape[1]))
    population = probe.record.population
    if background is None and population is not None and _plan(whole)[1]:
        explainer = Explainer(probe, population, root, readout, n_samples, n_threads, seed)
        found = explainer.explain()
    else:
        found = _against_rows(probe, whole, background, n_samples, n_threads, seed)
    output, base, values = found.shares
    only = 0 if readout.shape[1] == 1 else slice(None)
    return Contributions(
        np.ascontiguousarray(values.swapaxes(0, 1)[..., only]),
        float(base[0]) if only == 0 else base,
        output[:, only],
        _scale(description),
        tuple(probe.names),
        classes,
        found.method,
        None if found.errors is None else found.errors.swapaxes(0, 1)[..., only],
        probe.features.take(np.arange(probe.n_rows)),  # a copy, as the caller's may change
        found.against,
    )


def _explained_node(description: Description) -> Node:
    """Return the raw scores if there are any, unless an exposure multiplies what they lead to."""
    nodes = description.output.nodes()
    is_exposed = any(isinstance(one, ColumnValues) and one.role == "exposure" for one in nodes)
    return description.output if is_exposed or description.raw is None else description.raw


def _against_rows(
    probe: Probe, whole: Part, background: Any, n_samples: int | str, n_threads: int, seed: int
) -> Explained:
    """Explain sums of trees exactly, unless there is a background, and sample the rest."""
    n_rows, n_columns = probe.features.shape
    output = whole.outputs(probe.table)
    base: Any
    exact, others, base = _plan(whole) if background is None else ([], [whole], 0.0)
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


def _plan(whole: Part) -> tuple[list[Part], list[Part], Any]:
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


def _scale(description: Description) -> str:
    if _explained_node(description) is description.raw:
        return "raw score"
    if description.classes is None:
        return "prediction"
    return "probability" if description.has_probabilities else "vote"
