"""One statistic in each group of rows, and the difference between two groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.data.containers import as_container, shape_of, take_rows
from covey.data.vectors import encode_labels, read_vector
from covey.data.warnings import listing
from covey.inference.bootstrap import bootstrap, sample_seeds
from covey.inference.distribution import Request
from covey.inference.result import BootstrapResult, summarise
from covey.resampling.seeds import RandomState, resolve_seed


@dataclass(frozen=True)
class ByGroup:
    """Each label's result and number of rows; with two labels, the first minus the second."""

    results: dict[Any, BootstrapResult]
    sizes: dict[Any, int]
    difference: BootstrapResult | None


def bootstrap_by(
    data: Any,
    by: Any,
    statistic: Any = "mean",
    *,
    method: str = "auto",
    random_state: RandomState = None,
    **options: Any,
) -> ByGroup:
    """Bootstrap the rows of each label in ``by`` as an independent sample, in the labels' order.

    ``options`` are those of `bootstrap` that do not name rows.
    """
    data = as_container(data)
    distinct, codes = encode_labels(read_vector(by, "by", shape_of(data)[0]), "by")
    labels, counts = distinct.tolist(), np.bincount(codes)
    sizes = dict(zip(labels, counts.tolist(), strict=True))
    if alone := [repr(label) for label, size in sizes.items() if size < 2]:
        raise ValueError(
            f"A group needs at least 2 rows for an interval, but there is only one of "
            f"{listing(alone)}. Drop or merge those, or group by another column."
        )
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    seeds = sample_seeds(resolve_seed(random_state), len(labels))
    results = {
        label: bootstrap(
            take_rows(data, rows), statistic, method=method, random_state=seed, **options
        )
        for label, rows, seed in zip(labels, members, seeds, strict=True)
    }
    if len(results) != 2:
        return ByGroup(results, sizes, None)
    first, second = results.values()
    in_blocks = options.get("block_length") is not None
    request = Request.checked(
        method, first.confidence_level, first.alternative, in_blocks=in_blocks
    )
    difference = first._distribution.minus(second._distribution)
    return ByGroup(
        results, sizes, summarise(f"difference in {first.statistic}", difference, request)
    )
