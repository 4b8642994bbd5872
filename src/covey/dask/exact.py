"""One booster on all the rows of a frame, which is the same on any workers as on one machine.

The frame is read three times: for its types, for the rows that decide the bins, and to be binned.
After that each worker runs the booster's own rounds on its bins, and only sums travel.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import distributed
import numpy as np
from sklearn.base import is_classifier

from covey import _kernel
from covey.dask.layout import Layout
from covey.dask.logbook import Known, Logbook, RemoteJournal
from covey.dask.member import Line
from covey.dask.partitions import merged
from covey.dask.sampled_rows import SampledRows
from covey.dask.shards import BinnedShard, Sharder, WholeTable
from covey.dask.survey import Roles, Survey
from covey.dask.team import Teamwork
from covey.data.limits import MAX_ROWS
from covey.ensembles.boosting.sharded import ShardedFit, require_shardable
from covey.model.summarising import population_of


def require_exact(booster: Any, groups: Any, n_parts: int | str) -> None:
    """Raise unless an exact fit serves these arguments."""
    require_shardable(booster)
    if groups is not None:
        raise ValueError("An exact fit cannot serve groups. Leave them out, or fit by pasting.")
    if n_parts != "auto":
        raise ValueError("An exact fit has no parts. Leave n_parts out, or fit by pasting.")


def boost_exactly(booster: Any, frame: dd.DataFrame, roles: Roles, seed: int) -> Any:
    """Return a fitted copy of the booster, whose ``random_state`` is the seed."""
    chosen = booster.categorical_features
    layout = Layout.of(
        frame, roles, Survey.take(frame, roles, is_classifier(booster), chosen), chosen
    )
    if layout.n_rows > MAX_ROWS:
        raise ValueError(
            f"The frame has {layout.n_rows:,} rows, and an exact fit takes {MAX_ROWS:,}."
        )
    fit = ShardedFit(booster, layout.schema, layout.classes, seed)
    sizes = np.diff(layout.starts)
    partitions = {at: one for at, one in enumerate(frame.to_delayed()) if sizes[at]}
    with closing(Logbook(booster.callback, booster.verbose)) as logbook:
        work = partial(
            Teamwork,
            sizes=sizes[sizes > 0].tolist(),
            make_job=lambda: partial(_fit_held, logbook.known()),
            on_news=logbook.enter,
        )
        method = _on_one_worker if fit.is_tried_on_folds(layout.n_rows) else _on_shards
        model = method(partitions, layout, fit, work)
    return model.set_params(callback=booster.callback, verbose=booster.verbose)


def _on_one_worker(
    partitions: dict[int, Any], layout: Layout, fit: ShardedFit, work: Callable[..., Teamwork]
) -> Any:
    shared = _once(layout)
    pieces = [dask.delayed(Layout.rows_of)(shared, one, at) for at, one in partitions.items()]
    return work(pieces, hold=partial(WholeTable, layout, fit), is_for_one=True).run()


def _on_shards(
    partitions: dict[int, Any], layout: Layout, fit: ShardedFit, work: Callable[..., Teamwork]
) -> Any:
    shared = _once(layout), _once(fit)
    positions = _kernel.rows_for_edges(layout.n_rows, fit.most_bins)
    wanted = np.split(positions, np.searchsorted(positions, layout.starts[1:-1]))
    sampled = [
        dask.delayed(SampledRows.of)(one, at, wanted[at] - layout.starts[at], *shared)
        for at, one in partitions.items()
    ]
    with ExitStack() as kept:
        sample = merged(sampled, SampledRows.join).persist()
        for future in distributed.futures_of(sample):
            kept.callback(future.release)  # A traceback would keep it.
        sharder = Sharder(layout, fit, *dask.delayed(SampledRows.edges)(sample, *shared).compute())
        in_graph = _once(sharder)
        pieces = [dask.delayed(Sharder.piece)(in_graph, one, at) for at, one in partitions.items()]
        model = work(pieces, hold=sharder.hold).run()
        return dask.delayed(_with_summaries)(_once(model), sample, shared[0]).compute()


def _once(value: Any) -> Any:
    """Put a value in the graph once, and not once for each task that takes it."""
    return dask.delayed(value, traverse=False)


def _fit_held(known: Known, held: BinnedShard | WholeTable, line: Line) -> Any:
    return held.fit(RemoteJournal(known, line), line.all_reduce)


def _with_summaries(model: Any, sample: SampledRows, layout: Layout) -> Any:
    if sample.fingerprint is not None:
        model.fingerprint_ = sample.fingerprint
        model.population_ = population_of(
            model, sample.features(layout), layout.schema, layout.n_rows
        )
    return model
