"""covey bootstrap."""

import re
from typing import Any, NamedTuple

import polars as pl

from covey.cli.targets import as_labels, rows_with_values
from covey.cli.terminal import plain, say, show_json, show_table, shown_warnings, working
from covey.data.display import counted
from covey.data.files.conversion import ColumnType
from covey.data.files.names import quote
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.inference.bootstrap import bootstrap
from covey.inference.by_group import ByGroup, bootstrap_by
from covey.inference.distribution import METHOD_NAMES
from covey.inference.named import STATISTICS, quantile
from covey.inference.result import BootstrapResult
from covey.inference.scores import figures, interval_name, number_format

_MOST_GROUPS = 1000


class Question(NamedTuple):
    """Which statistic of which columns, for each value of ``by``, resampled by ``group``."""

    columns: list[str]
    statistic: str
    by: str | None
    group: str | None


def run(data: str, reading: ReadOptions, question: Question, as_json: bool, **options: Any) -> None:
    """Print the intervals. ``options`` are those of `covey.bootstrap`."""
    name = question.statistic.lower()
    statistic = _statistic(name, len(question.columns))
    with shown_warnings() as warnings, working("Resampling"):
        columns, by, groups = _read(data, reading, question)
        values = columns if columns.width == 2 else columns.to_series()
        whole = bootstrap(values, statistic, groups=groups, **options)
        parts = None
        if by is not None:
            parts = bootstrap_by(values, by, statistic, groups=groups, **options)
    if as_json:
        about = {"statistic": name, "rows": len(values)}
        show_json(whole.to_dict() | about | _parts_as_dict(parts) | {"warnings": warnings})
        return
    of = (" to " if name == "ratio" else " and ").join(columns.columns)
    title = f"{name.capitalize()} of {of}" + (f" by {question.by}" if parts else "")
    say(plain(title, "bold"), f", from {counted(len(whole.replicates), 'resample')}.")
    _show_intervals(whole, len(values), parts)


def _statistic(name: str, n_columns: int) -> Any:
    percentile = re.fullmatch(r"p(100|\d\d?(\.\d+)?)", name)
    if not percentile and name not in STATISTICS:
        raise ValueError(
            f"There is no statistic {quote(name)}. Choose from {', '.join(STATISTICS)}, or a "
            "percentile such as p90."
        )
    if n_columns != (needed := 1 if percentile else STATISTICS[name].n_columns):
        raise ValueError(f"The {name} needs --column {'twice' if needed == 2 else 'once'}.")
    return quantile(float(percentile[1]) / 100) if percentile else name


def _read(data: str, reading: ReadOptions, question: Question) -> tuple[pl.DataFrame, Any, Any]:
    """Return the complete rows of the columns, and their ``by`` and ``group`` labels or None."""
    with open_table(data, reading) as table:
        names = table.find(question.columns)
        key = table.find([name for name in (question.by, question.group) if name])
        if len({*names, *key}) < len(names) + len(key):
            raise ValueError("One column was named twice. Give each option a column of its own.")
        types: dict[str, ColumnType] = dict.fromkeys(names + key)
        rows = table.all_rows()
        values = table.convert(rows, types)
        present = rows_with_values(values, table)
    values = values.filter(present)
    for column in values[names]:
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            raise ValueError(
                f"A statistic needs numbers, and {quote(column.name)} holds {quote(column[0])}. "
                "Choose another column."
            )
    if question.by and (n_groups := values[key[0]].n_unique()) > _MOST_GROUPS:
        raise ValueError(
            f"{quote(key[0])} has {n_groups:,} values, and the limit of --by is {_MOST_GROUPS:,}. "
            "Choose a column of categories."
        )
    labels = [as_labels(values[name], rows.cells[name].filter(present)) for name in key]
    return values[names], labels[0] if question.by else None, labels[-1] if question.group else None


def _parts_as_dict(parts: ByGroup | None) -> dict[str, Any]:
    if parts is None:
        return {}
    groups = {
        label: result.to_dict() | {"rows": parts.sizes[label]}
        for label, result in parts.results.items()
    }
    about = {"of": list(groups), "verdict": parts.higher}
    difference = parts.difference and parts.difference.to_dict() | about
    return {"groups": groups, "difference": difference}


def _show_intervals(whole: BootstrapResult, n_rows: int, parts: ByGroup | None) -> None:
    # Labels may differ in spread, and a paired difference may be far surer than any of them.
    def line(label: object, size: int | None, result: BootstrapResult) -> list[str]:
        low, high = result.confidence_interval
        shown = number_format(low, high)
        rows = "" if size is None else f"{size:,}"
        return [
            str(label),
            rows,
            *figures(result.estimate, low, high, shown),
            f"{result.standard_error:{shown}}",
            METHOD_NAMES[result.method],
        ]

    level = interval_name(whole.confidence_level)
    table = [["", "rows", "estimate", level, "standard error", "method"]]
    if parts is not None:
        table += [line(label, parts.sizes[label], one) for label, one in parts.results.items()]
    table.append(line("all", n_rows, whole))
    say()
    if parts is None or parts.difference is None:
        show_table(table, "<>>>><")
        return
    first, second = parts.results
    table.append(line(f"{first} - {second}", None, parts.difference))
    show_table(table, "<>>>><", bold_row=len(table) - 2)
    say()
    say(
        {
            "a": f"It is higher for {first} than for {second}.",
            "b": f"It is higher for {second} than for {first}.",
            "no_evidence": f"There is no evidence of a difference between {first} and {second}.",
            None: f"There is too little data to say whether {first} and {second} differ.",
        }[parts.higher]
    )
