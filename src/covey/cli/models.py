"""What the commands share in handling a model: opening it, its columns, and its labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from covey.data.files.conversion import ColumnType
from covey.data.files.names import fold, quote, quote_all
from covey.data.files.options import ReadOptions
from covey.data.files.reader import TableFile
from covey.data.files.styles import Styles
from covey.exporting.spelling import label_texts
from covey.model.record import FitRecord
from covey.model.stored_types import stored_types
from covey.store.errors import UntrustedError
from covey.store.model_file import ModelFile, read_model


def open_model(path: str, trust: list[str] | None) -> ModelFile:
    """Load a model, with errors in the command line's terms."""
    try:
        return read_model(path, trust)
    except UntrustedError as error:
        options = " ".join(f"--trust {name}" for name in error.types)
        raise ValueError(
            f"{path} has members from other libraries, whose code would run on the file's "
            f"content. If you trust whoever made it, add {options}"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def reading_for(reading: ReadOptions, *files: ModelFile) -> ReadOptions:
    """Add the styles of the models' training files to the options for reading new rows."""
    fitted = [Styles.from_notes(file.training.get("styles")) for file in files]
    return replace(reading, fitted=fitted)


def set_threshold(model: Any, threshold: float | None) -> None:
    """Give a model the value of --threshold, if there is one."""
    if threshold is None:
        return
    if FitRecord.of(model).threshold is None:
        raise ValueError("--threshold is for a model of two classes from `covey fit`. Drop it.")
    model.threshold_ = threshold


def feature_types(
    model: Any, table: TableFile, besides: Sequence[str] = ()
) -> dict[str, ColumnType]:
    """Return the columns that a model reads: by name, or by position if it knows no names."""
    record = FitRecord.of(model)
    if record.names:
        return stored_types(model)
    names = [name for name in table.names if name not in besides]
    if len(names) != (needed := record.n_features_in or len(names)):
        raise ValueError(
            f"The model was fitted on {needed} columns without names, and {table.name} has "
            f"{len(names)}. Give exactly those columns, in order."
        )
    return dict.fromkeys(names)


def find_label(text: str, labels: np.ndarray) -> Any:
    """Return the label that a person typed."""
    spelt = label_texts(labels)
    for same in (str, fold):
        if same(text) in (keys := [same(label) for label in spelt]):
            return labels.tolist()[keys.index(same(text))]
    raise ValueError(f"--positive {quote(text)} is not one of the classes: {quote_all(spelt)}.")
