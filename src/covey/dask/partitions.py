"""Check a Dask DataFrame and its columns, and merge what its partitions report."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import dask
import dask.dataframe as dd

from covey.data.containers import require_distinct
from covey.data.files.names import quote_all

Summary = TypeVar("Summary")

_MERGED_AT_ONCE = 8


def require_frame(frame: Any, instead: str) -> None:
    """Raise unless it is a Dask DataFrame. ``instead`` is the call for a table in memory."""
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(
            f"Expected a Dask DataFrame, not {type(frame).__module__.partition('.')[0]}'s "
            f"{type(frame).__name__}. Use dask.dataframe.read_parquet or from_pandas, or for a "
            f"table that one machine holds, {instead}."
        )
    require_distinct(list(map(str, frame.columns)))


def require_column(frame: dd.DataFrame, parameter: str, name: Any) -> None:
    """Raise unless a parameter names one of the frame's columns."""
    if not isinstance(name, Hashable) or name not in frame.columns.tolist():
        given = repr(name) if isinstance(name, Hashable) else f"a {type(name).__name__}"
        raise ValueError(
            f"{parameter} must name one column of the frame, not {given}. The columns are "
            f"{quote_all(list(map(str, frame.columns)))}."
        )


def merged(summaries: Sequence[Any], merge: Callable[[list[Summary]], Summary]) -> Any:
    """Merge delayed summaries on the workers, a few at a time and always in their order."""
    while len(summaries) > 1:
        starts = range(0, len(summaries), _MERGED_AT_ONCE)
        summaries = [dask.delayed(merge)(summaries[i : i + _MERGED_AT_ONCE]) for i in starts]
    return summaries[0]
