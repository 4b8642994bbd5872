"""One named statistic for each label's rows, and the difference between two labels."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from covey._parallel import resolve_jobs
from covey.data.display import listing, repr_listing
from covey.data.vectors import encode_labels, read_vector
from covey.data.warnings import warn
from covey.inference.bootstrap import error_of_means, require_finite, sample_seeds
from covey.inference.distribution import FEW_UNITS, Distribution, Request
from covey.inference.named import Quantile, find_named
from covey.inference.result import BootstrapResult, summarise
from covey.inference.samples import N_RESAMPLES, number_columns, read_samples, read_scheme
from covey.inference.scorer import verdict_of
from covey.inference.scores import Verdict
from covey.inference.statistic import Combination, Resamples, Statistic
from covey.resampling import schemes
from covey.resampling.seeds import RandomState, resolve_seed


@dataclass(frozen=True)
class ByGroup:
    """Each label's result and number of rows; with two labels, the first minus the second.

    ``higher`` says which of two labels has the higher value. It is None if there are not two, or if
    one has too few rows or groups for the interval to be trusted with that.
    """

    results: dict[Any, BootstrapResult]
    sizes: dict[Any, int]
    difference: BootstrapResult | None = None
    higher: Verdict | None = None


def bootstrap_by(
    data: Any,
    by: Any,
    statistic: str | Quantile = "mean",
    *,
    groups: Any = None,
    n_resamples: int = 9999,
    method: str = "auto",
    confidence_level: float = 0.95,
    n_jobs: int | None = None,
    random_state: RandomState = None,
) -> ByGroup:
    """Bootstrap the rows of each label in ``by``, in the labels' order, with `bootstrap`'s options.

    A group may have rows of both labels, as a patient has before and after a treatment. The
    difference then draws them together.
    """
    request = Request.checked(method, confidence_level, "two-sided")
    N_RESAMPLES.check("n_resamples", n_resamples)
    named = find_named(statistic, False)
    columns = number_columns(read_samples(data, True)[0])
    assert named is not None
    whole = read_scheme(len(columns[0]), groups=groups)
    members = _rows_of_each(by, whole)
    seeds = sample_seeds(resolve_seed(random_state), len(members))
    draws = Resamples([whole], seeds[:1], int(n_resamples), resolve_jobs(n_jobs))

    results = {}
    found = []
    for (label, rows), seed in zip(members.items(), seeds, strict=True):
        own = [column[rows] for column in columns]
        bound = named.of(own)
        require_finite(bound, f"{named.name} of {label!r}")
        scheme = read_scheme(len(rows), groups=None if groups is None else whole.parts()[rows])
        error = error_of_means(own, scheme.clusters) if named.name == "mean" else None
        distribution = Distribution.of(bound, replace(draws, schemes=[scheme], seeds=[seed]), error)
        results[label] = summarise(named.name, distribution, request)
        if len(members) == 2:
            found.append((_Within(bound, rows), distribution, scheme.n_parts))
    sizes = {label: len(rows) for label, rows in members.items()}
    notes = {repr(label): result.notes for label, result in results.items()}
    if not found:
        _warn_by_name(notes)
        return ByGroup(results, sizes)

    pair, (first, second), n_parts = zip(*found, strict=True)
    if sum(n_parts) == whole.n_parts:
        gap = first.minus(second)
    elif request.method == "studentized":
        raise ValueError(
            "Some groups have rows of both labels, so the difference has no studentized interval. "
            "Use method='bca'."
        )
    else:
        gap = Distribution.of(Combination(pair, lambda two: two[..., 0] - two[..., 1]), draws)
    difference = summarise(f"difference in {named.name}", gap, request)
    _warn_by_name(notes | {"the difference": difference.notes})
    higher = verdict_of(*difference.confidence_interval, greater_is_better=True)
    return ByGroup(results, sizes, difference, None if min(n_parts) < FEW_UNITS else higher)


def _rows_of_each(by: Any, whole: schemes.Scheme) -> dict[Any, np.ndarray]:
    labels, codes = encode_labels(read_vector(by, "by", whole.n_rows), "by")
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    members = dict(zip(labels.tolist(), rows, strict=True))
    parts = whole.parts()
    if alone := [label for label, own in members.items() if not np.ptp(parts[own])]:
        unit = "rows" if whole.clusters is None else "groups"
        raise ValueError(
            f"An interval needs at least 2 {unit}, but there is only one of {repr_listing(alone)}. "
            "Drop or merge those, or split by another column."
        )
    return members


def _warn_by_name(notes: dict[str, tuple[str, ...]]) -> None:
    names = defaultdict(list)
    for name, own in notes.items():
        for note in own:
            names[note].append(name)
    for note, concerned in names.items():
        warn(f"For {listing(concerned)}: {note}")


class _Within(Statistic):
    """A statistic of some of the rows, while the groups of all rows are drawn."""

    def __init__(self, statistic: Statistic, rows: np.ndarray) -> None:
        self._statistic = statistic
        self._rows = rows
        self.estimate = statistic.estimate

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on its own rows of each resample."""
        whole = draws.schemes[0]
        own = schemes.some_of_groups(whole.parts()[self._rows], whole.n_parts)
        return self._statistic.replicates(replace(draws, schemes=[own]))

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part, which is the estimate for those that it lacks."""
        present, own = np.unique(parts[self._rows], return_inverse=True)
        values = np.full(parts.max() + 1, self.estimate)
        values[present] = self._statistic.without_each(own, sample)
        return values
