"""The forecast that needs no model: what the same series did one season earlier."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from covey.inference.by_segment import narrowed
from covey.inference.metrics import Metric
from covey.inference.scores import Comparison
from covey.inference.segmenting import mondays, on_the_clock
from covey.report.evidence import Evidence
from covey.report.sections.outcomes import exposures_of, per

# A year is 52 weeks, so that weekdays agree.
_DAYS = {"a day earlier": 1, "a week earlier": 7, "a year earlier": 364}
_USUAL_SEASONS = (4, 7, 12, 24, 52)  # in periods, for a time that is no date
_A_DAY = 86_400
_SHORTEST_MONTH = 28
_NEARLY = 1.25
_FEWEST_ROWS = 12
_MOST_GAPS = 0.3
_LEAST_SHARE = 0.1  # of the judged rows
_MOST_COLUMNS = 50
_MOST_KEYS = 3
_SPARSEST_PANEL = 4  # series times periods, over the rows


class Season(NamedTuple):
    """How far to look back: by ``lag`` from each given row's period, a whole number."""

    name: str
    periods: np.ndarray
    lag: int


class Rival(NamedTuple):
    """The earlier values, for the judged ``rows`` that have one, and the model against them."""

    name: str
    rows: np.ndarray
    values: np.ndarray
    gap: Comparison


class Series(NamedTuple):
    """Each given row's series, numbered from 0, and the columns that tell them apart."""

    codes: np.ndarray
    columns: list[str]


def find_moments(evidence: Evidence) -> np.ndarray:
    """Return what the ranks in time stand for: a column of dates in that order, or the ranks."""
    ranks = evidence.table.time
    assert ranks is not None
    for position in _candidates(evidence):
        cells = evidence.column(position)
        if cells.kind == "datetime" and not cells.missing().any():
            _, first, own = np.unique(cells.values, return_index=True, return_inverse=True)
            if np.array_equal(own, ranks):
                return on_the_clock(cells)[first]
    return np.arange(1, ranks.max() + 2)


def _candidates(evidence: Evidence) -> np.ndarray:
    return evidence.learnt[: 0 if sparse.issparse(evidence.table.X) else _MOST_COLUMNS]


def find_series(evidence: Evidence) -> Series:
    """Tell apart the rows of one time: by group, or by a few columns such as shop and product."""
    table = evidence.table
    assert table.time is not None
    if table.groups is not None:
        return Series(table.groups, [])
    whole = found = Series(np.zeros(table.n_rows, np.intp), [])
    n_times = int(table.time.max()) + 1
    if n_times == table.n_rows:
        return whole
    most = _SPARSEST_PANEL * table.n_rows / n_times
    each = ((at, _numbered(evidence.column(at).values)) for at in _candidates(evidence))
    columns = {evidence.names[at]: codes for at, codes in each if 0 < codes.max() < most}

    def n_cells(series: Series) -> int:
        return len(np.unique(series.codes * n_times + table.time))

    for _ in range(_MOST_KEYS):
        finer = (
            Series(_numbered(found.codes * len(codes) + codes), [*found.columns, name])
            for name, codes in columns.items()
        )
        dense = [one for one in finer if found.codes.max() < one.codes.max() < most]
        # Of columns that tell the rows apart equally well, the key has the fewest values.
        found = max(dense, key=lambda one: (n_cells(one), -one.codes.max()), default=found)
        if n_cells(found) == table.n_rows:
            return found
    return whole


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def rival_metric(evidence: Evidence) -> Metric:
    """Return a metric that is fair to single earlier values, which may be exactly 0."""
    if evidence.class_names:
        return evidence.named_metric("brier")
    if evidence.quantile is not None:
        return evidence.loss
    return evidence.named_metric("rmse" if evidence.is_mostly_zero else "mae")


def find_rivals(evidence: Evidence, moments: np.ndarray, series: Series) -> list[Rival]:
    """Compare the model with each season that the rows reach back to, the hardest to beat first."""
    if evidence.class_names and (evidence.positive is None or not evidence.has_probabilities):
        return []
    assert evidence.table.time is not None
    is_dated = moments.dtype.kind == "M"
    for seasons in (_of_dates if is_dated else _of_ranks)(moments, evidence.table.time):
        rivals: dict[str, Rival] = {}
        for season in seasons:
            if season.name not in rivals and (rival := _rival(evidence, season, series.codes)):
                rivals[season.name] = rival
        if rivals and is_dated:
            return sorted(rivals.values(), key=partial(_weakness, len(evidence.rows)))
        if rivals:  # Twice a season fits as well as the season, so take the shortest that does.
            least = min(one.gap.score_b for one in rivals.values())
            return [one for one in rivals.values() if one.gap.score_b <= _NEARLY * least][:1]
    return []


def _weakness(n_judged: int, rival: Rival) -> tuple[bool, float]:
    """Put first the rivals that have most of the rows, and of those the one of least error."""
    gap = rival.gap
    return 2 * len(rival.rows) < n_judged, gap.score_b / gap.score_a if gap.score_a else np.inf


def _of_ranks(_: np.ndarray, ranks: np.ndarray) -> Iterator[list[Season]]:
    """Yield the seasons to try, and then a last resort."""
    yield [Season(f"{lag} periods earlier", ranks, lag) for lag in _USUAL_SEASONS]
    yield [Season("one period earlier", ranks, 1)]


def _of_dates(moments: np.ndarray, ranks: np.ndarray) -> Iterator[list[Season]]:
    """Yield the true seasons, and then those of a single step. Each comes ever more coarsely."""
    seconds, hours, days, months = (moments.astype(f"M8[{u}]").view(np.int64) for u in "shDM")
    weeks = mondays(moments).view(np.int64)
    grains = (seconds, _A_DAY), (hours, 24), (days, 1)
    step = np.median(np.diff(seconds)) if len(seconds) > 1 else np.inf
    seasons = []
    for name, n_days in _DAYS.items() if step < _SHORTEST_MONTH * _A_DAY else ():
        seasons += [Season(name, periods[ranks], n_days * a_day) for periods, a_day in grains]
        seasons += [Season(name, weeks[ranks], n_days)] * (n_days > 1)
    seasons.append(Season("a year earlier", months[ranks], 12))
    yield [one for one in seasons if _DAYS[one.name] * _A_DAY > 1.5 * step]
    yield seasons


def _rival(evidence: Evidence, season: Season, series: np.ndarray) -> Rival | None:
    if (earlier := _earlier(evidence, season, series)) is None:
        return None
    rows, values = earlier
    scorer = narrowed(evidence.scorer(rival_metric(evidence)), rows)
    predictions = values
    if evidence.positive is not None:
        predictions = np.column_stack([1 - values, values])[:, :: 1 if evidence.positive else -1]
    elif evidence.quantile is not None:  # A plain earlier value would be no match for a quantile.
        predictions = values + scorer.metric.trivial(scorer.y - values, values, scorer.weights)
    return Rival(season.name, rows, values, scorer.compare(evidence.predictions[rows], predictions))


def _earlier(
    evidence: Evidence, season: Season, series: np.ndarray
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the judged rows whose series has rows a season earlier, and those rows' mean."""
    table = evidence.table
    judged = evidence.rows
    exposures = exposures_of(evidence)
    periods, own = np.unique(season.periods, return_inverse=True)
    wanted = season.periods[judged] - season.lag
    place = np.searchsorted(periods, wanted)
    cells, cell_of = np.unique(series.astype(np.int64) * len(periods) + own, return_inverse=True)
    sought = series[judged].astype(np.int64) * len(periods) + place
    found = np.searchsorted(cells, sought)
    sizes = np.bincount(cell_of, table.row_weights * exposures)
    rows = np.flatnonzero(
        (periods[place] == wanted) & (cells[found] == sought) & (sizes[found] > 0)
    )
    n_possible = np.count_nonzero(wanted >= periods[0])
    if len(rows) < max(_FEWEST_ROWS, (1 - _MOST_GAPS) * n_possible, _LEAST_SHARE * len(judged)):
        return None
    y = table.y if evidence.positive is None else table.y == evidence.positive
    rates = per(np.bincount(cell_of, table.row_weights * y), sizes)
    return rows, rates[found[rows]] * exposures[judged[rows]]
