"""Permutation importance by the model's own loss, on rows that the shuffled model did not see."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from covey.data.columns import to_floats
from covey.data.warnings import holding_out
from covey.explain.importance import Importances, permutation_importance
from covey.explain.probe import Probe
from covey.features.step import NO_SOURCE
from covey.model.description import describe_inherited
from covey.model.leaves import Trees
from covey.report.blocks import Bar, Cell, Noted, Table
from covey.report.evidence import Evidence
from covey.report.refit_budget import Candidate
from covey.report.wording import in_sentence, precise, quoted, short, span
from covey.resampling.schemes import sample_of

_FEWEST_ROWS = 10
_ENOUGH_ROWS = 250
_MOST_ROWS = 5000
_FEWEST_COLUMNS = 10
_MOST_COLUMNS = 100
_MOST_SHOWN = 15
_MOST_REPEATS = 5
_N_DRIVERS = 3
# Shares of the greatest importance.
_CLEAR_TRIFLE = 0.002
_UNCLEAR_TRIFLE = 0.05
_SCREENED_CELLS = 2_000_000


class Importance(NamedTuple):
    """How much worse the metric gets when a column is shuffled, with a 95% interval."""

    column: str
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Ranking:
    """The importances, greatest first, and what they were measured with."""

    columns: list[Importance]
    metric: str
    n_rows: int

    @property
    def clear(self) -> list[str]:
        """The columns whose importance is clearly above zero."""
        return [one.column for one in self.columns if one.low > 0]

    @property
    def drivers(self) -> list[Importance]:
        """The first three that are no trifle. One that could be chance must be larger."""
        greatest = abs(self.columns[0].estimate)
        return [
            one
            for one in self.columns
            if one.estimate > greatest * (_CLEAR_TRIFLE if one.low > 0 else _UNCLEAR_TRIFLE)
        ][:_N_DRIVERS]


def rank_columns(evidence: Evidence) -> Ranking | None:
    """Measure as many columns, rows and shuffles as the work allows; None if rows are too few."""
    candidates = [one for one in evidence.candidates if _is_enough(one)]
    if not (candidates and len(evidence.learnt)):
        return None
    n_given = sum(one.data.n_rows for one in candidates)
    allowed = evidence.work.predictions("importances", by_copies=evidence.basis != "new")
    n_columns = int(np.clip(allowed // min(n_given, _ENOUGH_ROWS), _FEWEST_COLUMNS, _MOST_COLUMNS))
    columns = _promising(candidates[-1], evidence.learnt, n_columns, evidence.seed)
    n_rows = min(n_given, int(np.clip(allowed // len(columns), _ENOUGH_ROWS // 2, _MOST_ROWS)))
    with holding_out():
        results = [
            permutation_importance(
                model,
                data.X,
                data.labels,
                metric=evidence.loss.name,
                rows="held_out",
                columns=columns,
                n_repeats=int(np.clip(allowed // (n_rows * len(columns)), 1, _MOST_REPEATS)),
                max_rows=max(_FEWEST_ROWS, -(-n_rows * data.n_rows // n_given)),
                sample_weight=data.weights,
                groups=data.groups,
                n_jobs=evidence.n_threads,
                random_state=evidence.seed,
            )
            for model, data in candidates
        ]
    return _pooled(results)


def _pooled(results: list[Importances]) -> Ranking:
    """Average over the copies. They were tested on different rows, so errors add up in squares."""
    names = results[0].columns
    n_rows = sum(result.n_rows for result in results)
    estimate = np.zeros(len(names))
    margins = np.zeros((2, len(names)))
    for result in results:
        order = list(map(result.columns.index, names))
        share = result.n_rows / n_rows
        estimate += share * result.estimate[order]
        ends = np.array([result.low, result.high]) - result.estimate
        margins = np.hypot(margins, share * ends[:, order])
    ranked = map(Importance, names, estimate, estimate - margins[0], estimate + margins[1])
    return Ranking(sorted(ranked, key=lambda one: -one.estimate), results[0].metric, n_rows)


def _is_enough(candidate: Candidate) -> bool:
    data = candidate.data
    return data.n_rows >= _FEWEST_ROWS and (data.groups is None or bool(data.groups.any()))


def _promising(candidate: Candidate, learnt: np.ndarray, most: int, seed: int) -> list[int]:
    """Return all columns, or those that the trees split on most or the predictions follow best.

    The held-out targets play no part, so the choice does not flatter the chosen.
    """
    if len(learnt) <= most:
        return learnt.tolist()
    model, data = candidate
    n_columns = data.X.shape[1]
    gains = np.zeros(n_columns)
    for node, sources in describe_inherited(model).output.walk(np.arange(n_columns)):
        if isinstance(node, Trees):
            own = np.flatnonzero(sources != NO_SOURCE)
            gains += np.bincount(sources[own], node.importances()[own], n_columns)
    rows = sample_of(data.n_rows, max(200, _SCREENED_CELLS // n_columns), seed)
    with holding_out():
        probe = Probe.of(model, data.take(rows).X)
        following = _squared_correlations(probe, probe.outputs(probe.table))
    promise = np.maximum(gains / (gains.max() or 1), following / 2 / (following.max() or 1))
    return np.sort(learnt[np.argsort(-promise[learnt], kind="stable")[:most]]).tolist()


def _squared_correlations(probe: Probe, outputs: np.ndarray) -> np.ndarray:
    """Return, up to a common factor, each column's greatest with any output."""
    features = probe.features
    outputs = outputs - outputs.mean(axis=0)
    outputs /= np.abs(outputs).max() or 1
    if features.is_sparse:
        values = features.values.copy()
        values.data = np.sign(np.nan_to_num(values.data))
        squares = values.multiply(values).sum(axis=0)
    else:
        columns = [to_floats(features.column(index)) for index in range(features.shape[1])]
        values = rankdata(np.nan_to_num(np.array(columns, float).T), axis=0)
        values -= values.mean(axis=0)
        squares = np.square(values).sum(axis=0)
    return np.square(values.T @ outputs).max(axis=1) / np.maximum(squares, 1)


def importance_table(evidence: Evidence, ranking: Ranking) -> Table:
    """Return the greatest importances as bars."""
    shown = ranking.columns[:_MOST_SHOWN]
    n_columns = len(evidence.learnt)
    bars = Bar.on_one_scale([one[1:] for one in shown])

    def line(one: Importance, bar: Bar) -> list[Cell]:
        figure = Noted(precise(one.estimate, shown[0]), span(one, shown[0]))
        return [short(one.column), replace(bar, is_faint=not one.low > 0), figure]

    caption = (
        f"How much worse the {in_sentence(ranking.metric)} gets when one column is shuffled, with "
        f"a 95% interval, on {ranking.n_rows:,} rows that "
        f"{'the model' if evidence.basis == 'new' else 'a copy of the model'} did not see. A grey "
        "bar could be chance. Columns that say the same thing share the credit."
    )
    if given := [quoted(evidence.names[at]) for at in evidence.offsets.positions]:
        caption += f" Nothing is learnt from {' or '.join(given)}."
    if len(ranking.columns) < n_columns:
        caption += (
            f" Of the {n_columns:,} columns, the {len(ranking.columns)} that the model seems to "
            "use most were measured."
        )
    if len(shown) < len(ranking.columns):
        caption += f" The first {len(shown)} are shown."
    rows = list(map(line, shown, bars))
    return Table("Importance", ["Column", "", "Worse by"], rows, "<=>", caption)
