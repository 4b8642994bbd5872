"""A first pass over the partitions, which counts their rows and agrees on columns and classes."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from covey.dask.partitions import merged
from covey.data.cells import Kind, Level
from covey.data.columns import Column, by_frequency, is_missing
from covey.data.encode import chosen_categories, infer_features
from covey.data.features import Features
from covey.data.labels import numbered_columns
from covey.data.limits import MAX_CLASSES, MAX_LEVELS
from covey.data.lookalikes import warn_of_lookalike
from covey.data.schema import Schema
from covey.data.vectors import as_numbers, encode_classes
from covey.data.warnings import collecting, warn

# A column of identifiers must not bring every one of its values to the client.
_MOST_LEVELS_COUNTED = 4 * MAX_LEVELS


class Roles(NamedTuple):
    """What each column of a frame is for."""

    features: list[Any]
    target: Any
    sample_weight: Any
    groups: Any

    def weighty(self, partition: pd.DataFrame) -> pd.DataFrame:
        """Return a partition without its rows of weight zero."""
        if self.sample_weight is None:
            return partition
        return partition[partition[self.sample_weight].ne(0).fillna(True).to_numpy(bool)]

    def weights(self, rows: pd.DataFrame) -> np.ndarray:
        """Return the rows' weights at their own scale; ones if there are none."""
        if self.sample_weight is None:
            return np.ones(len(rows))
        return as_numbers(rows[self.sample_weight].to_numpy(), "sample_weight")


@dataclass(frozen=True)
class ColumnSurvey:
    """What some partitions showed of one column. Those in which it is blank tell no kind."""

    kinds: frozenset[Kind] = frozenset()
    has_gaps: bool = False
    has_nanoseconds: bool = False
    levels: Counter[Level] | None = None
    zones: frozenset[str | None] = frozenset()

    @classmethod
    def of(cls, features: Features, index: int) -> Self:
        """Describe a column of one partition."""
        schema = features.schema
        column = features.schema.column(index)
        if index in schema.empty:
            return cls(has_gaps=True)
        levels = None
        if column.categories:
            codes = features.column(index)
            counts = np.bincount(codes[~is_missing(codes)]).tolist()
            levels = Counter(dict(zip(column.categories, counts, strict=True)))
        return cls(
            frozenset([column.kind]),
            index in schema.incomplete,
            column.unit == "ns",
            levels,
            frozenset([column.zone]),
        )

    @classmethod
    def merge(cls, surveys: tuple[Self, ...]) -> Self:
        """Describe the column in all their partitions."""
        levels: Counter[Level] = Counter()
        for survey in surveys:
            levels.update(survey.levels)
        return cls(
            frozenset().union(*(survey.kinds for survey in surveys)),
            any(survey.has_gaps for survey in surveys),
            any(survey.has_nanoseconds for survey in surveys),
            Counter(dict(levels.most_common(_MOST_LEVELS_COUNTED))),
            frozenset().union(*(survey.zones for survey in surveys)),
        )

    def column(self, name: str, dtype: Any, is_declared: bool) -> Column:
        """Return the column that one machine would infer from all the rows."""
        if self.kinds == {"category"}:
            assert self.levels is not None
            if len(self.levels) > MAX_LEVELS:
                warn(
                    f"Column {name!r} has more than {MAX_LEVELS:,} categories, and all but the "
                    "most frequent are treated as missing. If it is an identifier, drop it."
                )
            column = Column(name, "category", by_frequency(self.levels)[:MAX_LEVELS])
            if not is_declared:
                warn_of_lookalike(column, pd.Series(dtype=dtype))
            return column
        if self.kinds == {"datetime"}:
            zone = next(iter(self.zones)) if len(self.zones) == 1 else None
            return Column(name, "datetime", unit="ns" if self.has_nanoseconds else "us", zone=zone)
        if len(self.kinds) == 1:
            return Column(name, next(iter(self.kinds)))
        if self.kinds <= {"number", "boolean", "integer"}:
            is_huge = "integer" in self.kinds and dtype.kind in "iu"
            return Column(name, "integer" if is_huge else "number")
        raise ValueError(
            f"Column {name!r} is of different kinds in different partitions: "
            f"{', '.join(sorted(self.kinds))}. Give it one type with astype."
        )


@dataclass(frozen=True)
class Survey:
    """What consecutive partitions hold, apart from their rows of weight zero.

    ``classes`` has the number of rows and their weight for each label, and is None for a
    regression. ``faults`` counts the rows that cannot be used, by what is wrong with them.
    """

    lengths: list[int]
    columns: list[ColumnSurvey]
    classes: pd.DataFrame | None
    faults: Counter[str]

    @classmethod
    def take(
        cls, frame: dd.DataFrame, roles: Roles, classify: bool, categorical_features: Any
    ) -> Self:
        """Read the frame once, and raise if it cannot be learnt from."""
        describe = dask.delayed(cls._of)
        each = [describe(one, roles, classify, categorical_features) for one in frame.to_delayed()]
        survey: Self = merged(each, cls._merge).compute()
        for fault, count in sorted((+survey.faults).items()):
            raise ValueError(
                f"{fault} in {count:,} of {survey.n_rows:,} rows; drop those rows or fill them in."
            )
        if not survey.n_rows:
            weighty = "" if roles.sample_weight is None else " with a positive weight"
            raise ValueError(f"The frame has no rows{weighty} to learn from.")
        return survey

    @classmethod
    def _of(
        cls, partition: pd.DataFrame, roles: Roles, classify: bool, categorical_features: Any
    ) -> Self:
        rows = roles.weighty(partition)
        faults = _faults(rows, roles)
        columns = [ColumnSurvey()] * len(roles.features)
        classes = None
        if len(rows) and not faults.total():
            with collecting():  # Only the whole table's warnings count.
                features = infer_features(rows[roles.features], categorical_features)
            columns = [ColumnSurvey.of(features, index) for index in range(len(columns))]
            if classify:
                labels, codes = encode_classes(rows[roles.target].to_numpy())
                totals = {
                    "rows": np.bincount(codes),
                    "weight": np.bincount(codes, roles.weights(rows)),
                }
                classes = pd.DataFrame(totals, labels)
        return cls([len(rows)], columns, classes, faults)

    @classmethod
    def _merge(cls, surveys: list[Self]) -> Self:
        tallies = [survey.classes for survey in surveys if survey.classes is not None]
        classes = pd.concat(tallies).groupby(level=0, sort=False).sum() if tallies else None
        if classes is not None and len(classes) > MAX_CLASSES:
            encode_classes(classes.index.to_numpy())  # which says what is wrong
        return cls(
            [length for survey in surveys for length in survey.lengths],
            list(map(ColumnSurvey.merge, zip(*(one.columns for one in surveys), strict=True))),
            classes,
            sum((survey.faults for survey in surveys), Counter()),
        )

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return sum(self.lengths)

    def schema(self, dtypes: pd.Series, categorical_features: Any) -> Schema:
        """Return the schema of all the rows, given the frame's names and declared types."""
        names = tuple(map(str, dtypes.index))
        labels = dtypes.index.tolist()
        chosen = chosen_categories(categorical_features, labels) or ()
        are_declared = (index in chosen for index in range(len(names)))
        columns = map(ColumnSurvey.column, self.columns, names, dtypes, are_declared)
        return Schema(
            len(names),
            names,
            {index: column for index, column in enumerate(columns) if column.kind != "number"},
            frozenset(index for index, column in enumerate(self.columns) if column.has_gaps),
            frozenset(index for index, column in enumerate(self.columns) if not column.kinds),
            numbered_columns(labels),
        )

    def ordered_classes(self) -> pd.DataFrame | None:
        """Return ``classes`` in the order of a classifier's ``classes_``."""
        if self.classes is None:
            return None
        return self.classes.iloc[np.argsort(encode_classes(self.classes.index.to_numpy())[1])]


def _faults(rows: pd.DataFrame, roles: Roles) -> Counter[str]:
    faults: Counter[str] = Counter()
    for role in ("target", "sample_weight", "groups"):
        if (name := getattr(roles, role)) is None:
            continue
        values = rows[name]
        what = f"Column {name!r}"
        is_unusable = values.isna()
        if values.dtype.kind == "f":
            is_unusable |= ~np.isfinite(values.to_numpy(float, na_value=np.nan))
        faults[f"{what} is missing (NaN) or infinite"] = int(is_unusable.sum())
        if role == "sample_weight" and not is_unusable.any():
            faults[f"{what} has a negative weight"] = int((roles.weights(rows) < 0).sum())
    return faults
