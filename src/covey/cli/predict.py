"""covey predict."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from rich.status import Status
from sklearn.base import is_classifier

from covey.cli.models import check_output, feature_types, label_texts, label_values, open_model
from covey.cli.terminal import count, say, shown_warnings, working
from covey.data.files.names import unused_name
from covey.data.files.options import ReadOptions
from covey.data.files.reader import TableFile, open_table
from covey.data.files.writer import output_suffix, write_csv, write_table
from covey.data.warnings import CountWarning, counts_ignored, warn, warn_of_counts

_DEFAULT_LEVEL = 0.9


def run(
    model_path: str,
    data: str,
    reading: ReadOptions,
    *,
    output: str | None,
    level: float | None,
    escape: bool,
    trust: list[str] | None,
) -> None:
    """Write the table with its predictions, a batch at a time."""
    output = None if output == "-" else output
    if output:
        output_suffix(output)
        check_output(output, model_path, data)
    model = open_model(model_path, trust).model
    if level is not None and not _is_calibrated(model):
        raise ValueError(
            f"This {type(model).__name__} has no held-out errors to make intervals or sets from. "
            "Drop --level, or use a model from `covey fit`."
        )
    with (
        shown_warnings(),
        _added_up_warnings(),
        working("Predicting", shown=bool(output)) as status,
        open_table(data, reading) as table,
    ):
        scored = _ScoredRows(model, table, level, status)
        if output:
            n_untyped = len(table.names) if table.is_all_text else 0
            write_table(scored, output, n_untyped=n_untyped, escape_formulas=escape)
        else:
            write_csv(scored, sys.stdout.buffer, escape_formulas=escape)
            sys.stdout.buffer.flush()
    if output:
        say(f"Wrote {count(scored.n_rows, 'row')} to {output}.", stderr=True)


class _ScoredRows:
    def __init__(self, model: Any, table: TableFile, level: float | None, status: Status) -> None:
        self._model, self._table, self._level, self._status = model, table, level, status
        self._types = feature_types(model, table)
        self.n_rows = 0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for rows in self._table.batches():
            if rows.cells.is_empty():
                raise ValueError(f"{self._table.name} has a header and no rows to predict.")
            X = self._table.convert(rows, self._types)
            added = _predictions(self._model, X, self._level)
            self.n_rows += len(X)
            self._status.update(f"Predicting: {count(self.n_rows, 'row')} so far")
            yield _make_room(rows.cells, added.columns).hstack(added)


def _is_calibrated(model: Any) -> bool:
    return hasattr(model, "calibration_")


def _predictions(model: Any, X: pl.DataFrame, level: float | None) -> pl.DataFrame:
    predicted = np.asarray(model.predict(X))
    # Any warning about these rows has now been given.
    with counts_ignored():
        if is_classifier(model):
            return pl.DataFrame(
                {"prediction": label_values(predicted), **_classes(model, X, level)}
            )
        if predicted.ndim == 2:
            return pl.DataFrame({f"prediction_{k}": one for k, one in enumerate(predicted.T, 1)})
        if not _is_calibrated(model):
            return pl.DataFrame({"prediction": predicted})
        lower, upper = model.predict_interval(X, confidence_level=level or _DEFAULT_LEVEL).T
        return pl.DataFrame({"prediction": predicted, "lower": lower, "upper": upper})


def _classes(model: Any, X: pl.DataFrame, level: float | None) -> dict[str, Any]:
    labels, columns = label_texts(model.classes_), {}
    if hasattr(model, "predict_proba"):
        each = zip(labels, model.predict_proba(X).T, strict=True)
        columns = {f"probability_{label}": probabilities for label, probabilities in each}
    if level is not None:
        sets = model.predict_set(X, confidence_level=level)
        distinct, positions = np.unique(sets, axis=0, return_inverse=True)
        texts = pl.Series([" | ".join(np.array(labels)[members]) for members in distinct])
        columns["prediction_set"] = texts.gather(positions.ravel())
    return columns


def _make_room(cells: pl.DataFrame, added: list[str]) -> pl.DataFrame:
    """Rename the input's columns that have the names of ours, which must not be mistaken."""
    taken = {*cells.columns, *added}
    renamed = {name: unused_name(f"input_{name}", taken) for name in added if name in cells}
    if renamed:
        warn(f"The input's own {', '.join(renamed)} became {', '.join(renamed.values())}.")
    return cells.rename(renamed)


@contextmanager
def _added_up_warnings() -> Iterator[None]:
    """Hold warnings back, and give each once with its counts summed over the batches."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    totals: dict[str, Counter[str]] = {}
    for warning in (one.message for one in caught):
        if isinstance(warning, CountWarning):
            totals.setdefault(warning.what, Counter()).update(warning.counts)
        else:
            warn(warning)
    for what, counts in sorted(totals.items()):
        warn_of_counts(what, dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))))
