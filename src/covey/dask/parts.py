"""The rows of a fit on their way from partitions to parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from dask.dataframe.dispatch import concat

from covey.dask.dealing import group_keys, split
from covey.dask.layout import Layout
from covey.data.features import Features
from covey.data.schema import Schema
from covey.data.training import TrainingData
from covey.data.vectors import encode_labels, relative_weights
from covey.resampling.seeds import derive_seed, derive_seeds

_PART, _SAMPLE, _MEMBER = range(3)  # the uses of the seed


class PartRows(NamedTuple):
    """Some training rows: their columns, and beside them what a fit knows of each.

    ``about`` has the target or class code ``y``, the ``weight``, the ``part``, the ``group``'s key
    if there are groups, and ``sampled``: the chance that it had to be scored, or 0 if it is not.
    """

    X: pd.DataFrame
    about: pd.DataFrame

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        """Put pieces end to end. Empty ones may have other types, and are left out."""
        filled = [piece for piece in pieces if len(piece.X)] or pieces[:1]
        return cls(*(concat(list(one), ignore_index=True) for one in zip(*filled, strict=True)))

    def take(self, rows: np.ndarray) -> Self:
        """Return the rows with the given numbers."""
        return type(self)(*(table.take(rows).reset_index(drop=True) for table in self))


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """All that was agreed before the rows are dealt.

    Attributes
    ----------
    layout : Layout
    is_encoded : bool
        Whether members get the rows in the schema's terms, and not as the frame has them.
    chances : ndarray
        The chance that a row is scored, for each class or for all.
    n_parts, seed : int
    """

    layout: Layout
    is_encoded: bool
    chances: np.ndarray
    n_parts: int
    seed: int

    @property
    def schema(self) -> Schema:
        """The columns' types."""
        return self.layout.schema

    @property
    def classes(self) -> np.ndarray | None:
        """The labels in order; None for a regression."""
        return self.layout.classes

    def __call__(self, partition: pd.DataFrame, number: int) -> list[PartRows]:
        """Cut a partition into a piece for each part, by a hash of each row's position or group."""
        roles = self.layout.roles
        rows = self.layout.rows_of(partition, number)
        positions = np.arange(*self.layout.starts[number : number + 2])
        about = {"y": self.layout.targets(rows), "weight": roles.weights(rows)}
        if roles.groups is not None:
            about["group"] = group_keys(rows[roles.groups])
        keys = derive_seeds(derive_seed(self.seed, _PART), about.get("group", positions))
        about["part"] = (keys % self.n_parts).astype(np.int32)
        chances = self.chances[0 if self.classes is None else about["y"]]
        draws = derive_seeds(derive_seed(self.seed, _SAMPLE), positions) / 2**64
        about["sampled"] = np.where(draws <= chances, chances, 0).astype(np.float32)
        X = self._columns(rows)
        pieces = (split(one, about["part"], self.n_parts) for one in (X, pd.DataFrame(about)))
        return list(map(PartRows, *pieces))

    def seed_of(self, part: int) -> int:
        """Return the seed of a part's member."""
        return derive_seed(self.seed, _MEMBER, part)

    def table(self, rows: PartRows) -> Any:
        """Return the rows' columns as members read them."""
        if not self.is_encoded:
            return rows.X
        return Features(self.schema, tuple(column.to_numpy() for _, column in rows.X.items()))

    def training_data(self, rows: PartRows) -> TrainingData:
        """Return the rows as a fit takes them."""
        y = rows.about["y"].to_numpy()
        weights = relative_weights(rows.about["weight"].to_numpy())
        groups = None
        if "group" in rows.about:
            groups = encode_labels(rows.about["group"].to_numpy(), "groups")[1]
        return TrainingData(self.table(rows), y, self.classes, weights, groups, None, None, len(y))

    def _columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not (self.is_encoded and len(rows)):
            return rows[self.layout.roles.features].reset_index(drop=True)
        features = self.layout.features(rows)
        return pd.DataFrame({index: features.column(index) for index in range(features.shape[1])})
