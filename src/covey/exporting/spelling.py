"""How categories, labels and the names of columns are written outside Python."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from covey.data.cells import Level
from covey.data.files.words import flattened
from covey.data.warnings import warn


def level_texts(levels: Sequence[Level]) -> dict[str, int]:
    """Return a category's code for each way of writing it as text."""
    texts = {text: code for code, level in enumerate(levels) for text in _spellings(level)}
    return texts | {level: code for code, level in enumerate(levels) if isinstance(level, str)}


def are_numbers(levels: Sequence[Level]) -> bool:
    """Tell whether some categories can be told apart as floats."""
    return all(type(level) in (int, float) and float(level) == level for level in levels)


def label_values(labels: np.ndarray) -> pl.Series:
    """Return labels as a column: as text if it has no type for them, as for pandas' intervals."""
    if labels.dtype in ("M8[ns]", "m8[ns]"):  # As a list they would be integers.
        return pl.Series(labels)
    values = pl.Series(labels.tolist(), strict=False)
    return pl.Series(list(map(str, labels))) if values.dtype == pl.Object else values


def label_texts(labels: np.ndarray) -> list[str]:
    """Return labels as they are written to a text file."""
    return flattened(label_values(labels)).cast(pl.String).to_list()


def plain_labels(classes: np.ndarray) -> Sequence[Level]:
    """Return labels as they were given if they are all of one plain type, and else as text."""
    labels = classes.tolist()
    is_plain = set(map(type, labels)) in ({str}, {bool}, {int}, {float})
    return labels if is_plain and classes.dtype.kind not in "mM" else label_texts(classes)


def make_room(
    inputs: Sequence[str], added: Iterable[str], key: Callable[[str], str] = str
) -> dict[str, str]:
    """Return new names for the inputs that have ours, and warn. Equal names have equal keys."""
    ours = set(map(key, added))
    taken = ours | set(map(key, inputs))
    renamed = {}
    for name in inputs:
        if key(name) in ours:
            renamed[name] = free_name(f"input_{name}", taken, key)
    if renamed:
        warn(f"The input's own {', '.join(renamed)} became {', '.join(renamed.values())}.")
    return renamed


def free_name(name: str, taken: set[str], key: Callable[[str], str] = str) -> str:
    """Return the name, numbered if its key is ``taken``, to which that is then added."""
    free = name
    number = 1
    while key(free) in taken:
        number += 1
        ending = f"_{number}"
        stem = name
        while not key(stem + ending).endswith(ending):  # the key of a long name is cut short
            stem = stem[:-1]
        free = stem + ending
    taken.add(key(free))
    return free


def _spellings(level: Level) -> list[str]:
    if isinstance(level, bool):
        return [str(level), str(level).lower(), str(int(level))]
    if level == 0:
        return ["0", "0.0", "-0.0"]
    if isinstance(level, int) and float(level) == level:  # Whole floats are kept as integers.
        return [str(level), f"{level}.0", *_float_spellings(float(level))]
    return _float_spellings(level) if isinstance(level, float) else [str(level)]


def _float_spellings(number: float) -> list[str]:
    """Python signs and pads an exponent, as in 1e+22 and 1e-07. Other languages do not."""
    digits, _, exponent = str(number).partition("e")
    return [str(number), f"{digits}e{int(exponent)}"] if exponent else [digits]
