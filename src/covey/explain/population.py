"""Contributions against the training population, so that a row's depend on no other row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.data.warnings import holding_out
from covey.explain.parts import Part
from covey.explain.probe import Probe
from covey.explain.propagation import (
    View,
    children_of,
    combine,
    is_clear,
    is_curved,
    n_leaves,
    passes_on,
)
from covey.explain.reference import are_accepted, reference_rows
from covey.explain.sampling import sampled_values, usual_starts
from covey.explain.shares import Explained, Shares, proportions
from covey.features.step import Step
from covey.model.description import describe, members_of
from covey.model.leaves import Trees
from covey.model.nodes import Input, Node
from covey.model.population import Population
from covey.resampling.seeds import derive_seed

Estimate = Callable[[np.ndarray, int], Shares]
"""Gives the shares of some rows of a block, from the samples of a numbered round."""

_AGAINST = "the training population"
_N_REFERENCE = 256
_VALUES_A_BLOCK = 1 << 22
_ROWS_A_BLOCK = 10_000
_LEAVES_FOR_TREE_SHAP = 30_000  # which cost a row about 0.4 ms
_ROUNDS = (3, 6, 12, 24, 48, 96)
_N_REASONS = 3
_CLEAR_GAP = 4.0  # in standard errors of a value


@dataclass(frozen=True, eq=False)
class Explainer:
    """Explains the outputs of a ``whole`` model, for the rows of a ``probe``.

    What cannot be seen into is sampled from ``n_samples`` made-up rows, in rounds. If that is
    "auto", a row gets more rounds until the order of its three largest values is beyond doubt.
    """

    probe: Probe
    population: Population
    whole: Part
    n_samples: int | str
    n_threads: int
    seed: int

    def is_possible(self) -> bool:
        """Tell whether every member can be asked about the population."""
        return is_clear(self.whole.node) or are_accepted(self._starts)

    def explain(self) -> Explained:
        """Return the shares of all the rows."""
        root = self.whole.node
        n_rows, n_columns = self.probe.features.shape
        size = np.clip(_VALUES_A_BLOCK // (n_columns * len(self.whole.readout)), 1, _ROWS_A_BLOCK)
        blocks = np.array_split(np.arange(n_rows), -(-n_rows // size))
        if self.probe.table is not self.probe.features:
            self._warn_of_odd_values()
        with holding_out():
            shares, errors = zip(*map(self._block, map(self.probe.take, blocks)), strict=True)
        outputs, bases, values = zip(*shares, strict=True)
        joined = Shares(np.concatenate(outputs), bases[0], np.concatenate(values, axis=1))
        if is_clear(root):
            is_exact = all(part.is_exact or part.is_offset for part in self.whole.split()[0])
            is_exact &= self._most_leaves == np.inf
            return Explained(joined, None, "tree" if is_exact else "propagation", _AGAINST)
        method = "mixed" if _has_clear_part(root) else "sampling"
        return Explained(joined, np.concatenate(errors, axis=1), method, _AGAINST)

    def _warn_of_odd_values(self) -> None:
        """Warn once, as predict does. Auto does so in its first step, and need not predict."""
        root = self.whole.node
        if isinstance(root, Input) and describe(self.probe.model).method == "auto":
            root.steps[0].apply(self.probe.table)
        else:
            root.outputs(self.probe.table)

    @cached_property
    def _most_leaves(self) -> float:
        """The size up to which an Auto model's sets of trees get TreeSHAP, the smallest first."""
        if not _has_auto(self.probe.model):
            return np.inf
        nodes = self.whole.node.nodes()
        sizes = np.sort([n_leaves(node) for node in nodes if isinstance(node, Trees)])
        too_large = sizes[np.cumsum(sizes) > _LEAVES_FOR_TREE_SHAP]
        return too_large[0] - 1 if len(too_large) else np.inf

    @cached_property
    def _reference(self) -> Probe:
        return reference_rows(self.probe, self.population, _N_REFERENCE)

    @cached_property
    def _starts(self) -> Probe:
        n = usual_starts(self.probe) // 2 if isinstance(self.n_samples, str) else self.n_samples
        return reference_rows(self.probe, self.population, n)

    def _block(self, block: Probe) -> tuple[Shares, np.ndarray | None]:
        table = self._reference.followed_by(block.table).table
        sources = self.whole.sources
        view = View(table, sources, len(sources), _N_REFERENCE, self.n_threads, self._most_leaves)
        if is_clear(self.whole.node):
            return self._centred(view.shares(self.whole.node)).times(self.whole.readout), None
        return self._in_rounds(self._estimate(self.whole.node, view, block, ()), block.n_rows)

    def _centred(self, shares: Shares) -> Shares:
        """Drop the reference rows, and move the base to the mean output of training.

        The two differ where the model is curved. To second order, the gap is due to each column
        in proportion to the square of its values' size.
        """
        rows = shares.take(slice(_N_REFERENCE, None))
        root = self.whole.node
        usual = self.population.outputs
        if usual is None or describe(self.probe.model).raw is not None or not is_curved(root):
            return rows
        sizes = np.abs(shares.values[:, :_N_REFERENCE]).mean(axis=(1, 2))
        parts = proportions(np.square(sizes / (sizes.max() or 1)))[:, None, None]
        return Shares(rows.outputs, usual.mean, rows.values + parts * (rows.base - usual.mean))

    def _estimate(self, node: Node, view: View, block: Probe, steps: tuple[Step, ...]) -> Estimate:
        """Work out once what needs no sampling, and leave the rest to each round."""
        if is_clear(node):
            known = view.shares(node).take(slice(_N_REFERENCE, None))
            return lambda rows, _: known.take(rows)
        if not _has_clear_part(node):
            return self._sampler(Input(node, steps), block)
        if isinstance(node, Input):
            return self._estimate(node.child, view.after(node.steps), block, steps + node.steps)
        each = [self._estimate(child, view, block, steps) for child in children_of(node)]
        return lambda rows, turn: combine(node, lambda number: each[number](rows, turn))

    def _sampler(self, node: Node, block: Probe) -> Estimate:
        outputs = node.outputs(block.table)
        starts = self._starts

        def estimate(rows: np.ndarray, turn: int) -> Shares:
            seed = derive_seed(self.seed, turn)
            base, values, _ = sampled_values(
                node.outputs, block.take(rows), starts, starts.n_rows, seed
            )
            return Shares(outputs[rows], base, values.swapaxes(0, 1))

        return estimate

    def _in_rounds(self, estimate: Estimate, n_rows: int) -> tuple[Shares, np.ndarray]:
        rows = np.arange(n_rows)
        shares = estimate(rows, 0).times(self.whole.readout)
        mean = shares.values
        spread = np.zeros_like(mean)  # the root of the sum of squared deviations
        errors = np.zeros_like(mean)
        for turn in range(1, _ROUNDS[-1] if self.n_samples == "auto" else _ROUNDS[0]):
            n = turn + 1
            deviation = estimate(rows, turn).values @ self.whole.readout - mean[:, rows]
            mean[:, rows] += deviation / n
            spread[:, rows] = np.hypot(spread[:, rows], deviation * np.sqrt(turn / n))
            errors[:, rows] = spread[:, rows] / np.sqrt(n * turn)
            if n in _ROUNDS:
                rows = rows[_are_in_doubt(shares.take(rows), errors[:, rows])]
            if not len(rows):
                break
        return shares, errors


def _are_in_doubt(shares: Shares, errors: np.ndarray) -> np.ndarray:
    """Tell for each row whether noise could change its largest values' order, in its top output."""
    rows = np.arange(len(shares.outputs))
    chosen = shares.outputs.argmax(axis=1)
    sizes = np.abs(shares.values[:, rows, chosen])
    order = np.argsort(-sizes, axis=0, kind="stable")[: _N_REASONS + 1]
    # A few rounds say little of one column's noise, so it is pooled.
    noise = np.hypot.reduce(errors[order, rows, chosen]) / np.sqrt(len(order))
    gaps = -np.diff(sizes[order, rows], axis=0)
    is_noisy = noise > 1e-9 * sizes.max(axis=0)  # and not just rounded
    return is_noisy & ((gaps < _CLEAR_GAP * noise) & (sizes[order[1:], rows] > 0)).any(axis=0)


def _has_clear_part(node: Node) -> bool:
    return is_clear(node) or (passes_on(node) and any(map(_has_clear_part, children_of(node))))


def _has_auto(model: Any) -> bool:
    members = (member.model for member in members_of(model))
    return describe(model).method == "auto" or any(map(_has_auto, members))
