"""How alike the rows of a group are: intraclass correlations, by one-way analysis of variance."""

import zlib
from typing import Any

import numpy as np

from covey.data.cells import as_categories, read_cells
from covey.data.containers import iter_columns, take_columns
from covey.data.features import Features, float_columns
from covey.model.population import Histograms, word_of

_FEWEST_GROUPS = 128  # in a sample, if the table has so many
_N_POOLS = 32  # More levels or words than this are pooled, since a rare one's figure is noise.
_UNKNOWN = 1.0  # Where nothing shows that a group's rows differ, they count as one.


def sample_of_groups(groups: np.ndarray, n_rows: int) -> np.ndarray:
    """Return about so many rows at most, from groups that are whole unless they are very large."""
    if len(groups) <= n_rows:
        return np.arange(len(groups))
    rng = np.random.default_rng(0)
    sizes = np.bincount(groups)
    quotas = np.minimum(sizes, n_rows // min(len(sizes), _FEWEST_GROUPS))
    order = np.argsort(rng.exponential(size=len(sizes)) / sizes)  # drawn in proportion to size
    quotas[order[np.cumsum(quotas[order]) > n_rows]] = 0
    return np.flatnonzero(rng.random(len(groups)) < (quotas / sizes)[groups])


def column_likeness(
    features: Features, table: Any, histograms: Histograms, groups: np.ndarray
) -> np.ndarray:
    """Return for each column the likeness of its being missing, and that of its values.

    Drift tests many events of a column's values, and the one that is most alike stands for all.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    found = np.empty((features.shape[1], 2))
    for position, values in enumerate(float_columns(features, np.arange(len(found)))):
        kind = features.schema.column(position).kind
        is_present = values >= 0 if kind == "category" else ~np.isnan(values)
        present = values[is_present]
        if kind == "category":
            of_values = _of_levels(present.astype(np.intp) % _N_POOLS, groups[is_present])
        else:
            bins = np.searchsorted(histograms.bins(position).edges[:, 1], present)
            counts = _counts(bins, groups[is_present])
            of_values = _of_events(counts.cumsum(axis=1), counts.sum(axis=1))
        if kind == "text" and not isinstance(table, Features):
            [texts] = iter_columns(take_columns(table, [position]))
            of_values = np.fmax(of_values, _of_words(texts, groups))
        of_missing = _of_levels(is_present, groups)
        # If none is missing, the values are the best guess of how they would go missing.
        found[position] = of_values if np.isnan(of_missing) else of_missing, of_values
    return np.nan_to_num(found, nan=_UNKNOWN)


def output_likeness(outputs: np.ndarray, groups: np.ndarray) -> float:
    """Return the greatest likeness among outputs of shape (rows, outputs)."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    scaled = outputs / (np.abs(outputs).max() or 1.0)  # keeps the squares in range
    scaled = scaled - scaled[0]
    sums = np.column_stack([np.bincount(groups, output) for output in scaled.T])
    likeness = _greatest_correlation(sums, np.square(scaled).sum(axis=0), sizes)
    return _UNKNOWN if np.isnan(likeness) else likeness


def _of_words(texts: Any, groups: np.ndarray) -> float:
    cells = as_categories(read_cells(texts))
    words = (word_of(str(text)) for text in cells.levels)
    pools = [zlib.crc32(word.encode()) % _N_POOLS if word else -1 for word in words]
    codes = np.array([*pools, -1])[cells.values]
    return _of_levels(codes[codes >= 0], groups[codes >= 0])


def _of_levels(codes: np.ndarray, groups: np.ndarray) -> float:
    counts = _counts(codes, groups)
    return _of_events(counts, counts.sum(axis=1))


def _counts(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Count each code in each group that has any, as (groups, codes)."""
    width = int(codes.max(initial=0)) + 1
    n_cells = width * (int(groups.max(initial=0)) + 1)
    cells = groups.astype(np.intp) * width + codes
    counts = np.bincount(cells, minlength=n_cells).reshape(-1, width)
    return counts[counts.any(axis=1)]


def _of_events(counts: np.ndarray, sizes: np.ndarray) -> float:
    return _greatest_correlation(counts, counts.sum(axis=0), sizes)  # 0 and 1 are their squares


def _greatest_correlation(sums: np.ndarray, squares: np.ndarray, sizes: np.ndarray) -> float:
    """Take some variables' ``sums`` in each group, and their sums of ``squares`` over all rows.

    The answer is NaN if none varies, or if one group has all the rows.
    """
    n_rows, n_groups = sizes.sum(), len(sizes)
    if n_groups < 2:
        return np.nan
    of_mean = sums.sum(axis=0) ** 2 / n_rows
    of_groups = (sums**2 / sizes[:, None]).sum(axis=0)
    if not (varies := squares > of_mean).any():
        return np.nan
    if n_groups == n_rows:
        return 0.0
    between = (of_groups - of_mean)[varies] / (n_groups - 1)
    within = (squares - of_groups)[varies] / (n_rows - n_groups)
    size = (n_rows - sizes @ sizes / n_rows) / (n_groups - 1)
    return float(np.clip(((between - within) / (between + (size - 1) * within)).max(), 0, 1))
