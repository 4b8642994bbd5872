"""Everything that a fit is given, checked once and in one object."""

import math
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.data.containers import as_container, shape_of, take_rows
from covey.data.display import repr_listing
from covey.data.encode import infer_features
from covey.data.features import Features
from covey.data.shard import WHOLE, Shard
from covey.data.vectors import (
    as_quantities,
    encode_classes,
    encode_labels,
    rank_times,
    read_vector,
    read_weights,
    relative_weights,
)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows of a fit that have a positive weight.

    A covey estimator takes one as ``fit(data, None)``, and does not check it again.

    Attributes
    ----------
    X : object
        The rows in the caller's kind of container, which need not be a table.
    y : ndarray
        The target as float64, or as int32 positions in ``classes``.
    classes : ndarray or None
        The distinct labels in order; None for regression.
    weights : ndarray or None
        Positive weights with a mean of 1; None if all are equal.
    groups : ndarray or None
        Each row's group, numbered from 0 without gaps.
    time : ndarray or None
        Each row's rank in time. Simultaneous rows have the same rank.
    kept : ndarray or None
        The numbers of these rows in the caller's table; None if no row was dropped.
    n_given : int
        The number of rows in the caller's table.
    categorical_features : object
        Which columns `features` treats as categories.
    free_text : tuple of int
        The positions of those that it treats as text.
    offset : ndarray or None
        What is known beforehand of each row's raw score, if the model has an exposure or offset.
    target_name : str or None
        What errors call the target, if it came with a name.
    shard : Shard
        What sums over the whole table, of which a booster on a cluster has only these rows.
    """

    X: Any
    y: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None
    groups: np.ndarray | None
    time: np.ndarray | None
    kept: np.ndarray | None
    n_given: int
    categorical_features: Any = "from_dtype"
    free_text: tuple[int, ...] = ()
    offset: np.ndarray | None = None
    target_name: str | None = None
    shard: Shard = WHOLE

    @cached_property
    def features(self) -> Features:
        """``X`` encoded under the schema that is inferred from it, on first use."""
        return infer_features(self.X, self.categorical_features, self.free_text)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out `features`, which would be a second copy of the table."""
        return {name: value for name, value in vars(self).items() if name != "features"}

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def n_rows_in_all(self) -> int:
        """The number of rows in all shards."""
        return self.n_rows + self.shard.n_rows_elsewhere

    @property
    def n_units(self) -> int:
        """The number of groups, or of rows if there are no groups."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def row_weights(self) -> np.ndarray:
        """The weights as an array, even if they are all equal."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def codes(self) -> np.ndarray | None:
        """Each row's position in ``classes``; None for regression."""
        return None if self.classes is None else self.y

    @property
    def labels(self) -> np.ndarray:
        """The target as the caller spelt it, for other libraries' estimators."""
        return self.y if self.classes is None else self.classes[self.y]

    def checksum(self) -> int:
        """Return the CRC-32 of the target and the groups, on which a bag's draws depend."""
        return zlib.crc32(b"".join(a.tobytes() for a in (self.y, self.groups) if a is not None))

    def with_classes(self, classes: np.ndarray) -> "TrainingData":
        """Return a classifier's data with the labels numbered as in a model's ``classes``."""
        assert self.classes is not None
        own = self.classes.tolist()
        code_of = {label: code for code, label in enumerate(classes.tolist())}
        if unknown := [label for label in own if label not in code_of]:
            raise ValueError(
                f"y has classes that the model was not fitted on: {repr_listing(unknown)}. Spell "
                f"the labels as in training ({repr_listing(code_of)}), or leave out those rows."
            )
        codes = np.array([code_of[label] for label in own], np.int32)
        return replace(self, y=codes[self.y], classes=classes)

    def encoded(self) -> "TrainingData":
        """Return the same data with `features` as its ``X``, so that all parts share a schema."""
        return replace(self, X=self.features)

    def encoded_as(self, features: Features) -> "TrainingData":
        """Return the same data, with ``X`` as a fitted model has encoded it for its `features`."""
        same = replace(self)
        vars(same)["features"] = features
        return same

    def with_values(self, **changes: Any) -> "TrainingData":
        """Change what each row has beside ``X``, which is not encoded again."""
        return replace(self, **changes).encoded_as(self.features)

    def take(self, rows: np.ndarray) -> "TrainingData":
        """Return the rows with the given numbers as a table of their own, with all the classes."""
        return replace(
            self,
            X=take_rows(self.X, rows),
            y=self.y[rows],
            weights=None if self.weights is None else relative_weights(self.weights[rows]),
            groups=None if self.groups is None else encode_labels(self.groups[rows], "groups")[1],
            time=None if self.time is None else self.time[rows],
            offset=None if self.offset is None else self.offset[rows],
            kept=None,
            n_given=len(rows),
        )

    def reweighted(self, factors: np.ndarray) -> "TrainingData":
        """Multiply the weights by a factor for each row, and drop the rows where that is zero."""
        if not factors.all():
            rows = np.flatnonzero(factors)
            kept = rows if self.kept is None else self.kept[rows]
            return replace(self.take(rows), kept=kept, n_given=self.n_given).reweighted(
                factors[rows]
            )
        weights = factors if self.weights is None else factors * self.weights
        return replace(self, weights=relative_weights(weights, self.shard))


def prepare(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    *,
    classify: bool = False,
    multi_output: bool = False,
    categorical_features: Any = "from_dtype",
    class_weight: Any = None,
) -> TrainingData:
    """Check the arguments of a fit. ``X`` may be `TrainingData`, which then stands for them all.

    Rows of weight zero are dropped before anything else is looked at. With ``multi_output``, a
    regression target of several columns stays 2-D.
    """
    if isinstance(X, TrainingData):
        if any(argument is not None for argument in (y, sample_weight, groups, time)):
            raise ValueError("TrainingData already holds the target, weights, groups and time.")
        if classify != (X.classes is not None):
            raise ValueError("Classifiers and regressors cannot be members of one ensemble.")
        data = X
    else:
        data = _read(X, y, sample_weight, groups, time, classify, multi_output)
    if not (isinstance(categorical_features, str) and categorical_features == "from_dtype"):
        data = replace(data, categorical_features=categorical_features)
    if class_weight is not None and data.classes is not None:
        factors = class_factors(class_weight, data.classes, data.y, data.weights, data.shard)
        data = data.reweighted(factors[data.y])
    return data


def _read(
    X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, classify: bool, multi_output: bool
) -> TrainingData:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    X = as_container(X)
    shape = shape_of(X)
    n_rows = shape[0]
    if n_rows == 0:
        raise ValueError(f"X has 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    weights = read_weights(sample_weight, n_rows)
    kept = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        X = take_rows(X, kept)
        weights = weights[kept]
    name = getattr(y, "name", None)  # of any library's series
    y = read_vector(y, "y", n_rows, kept, wide=multi_output and not classify)
    classes, y = encode_classes(y) if classify else (None, as_quantities(y))
    if groups is not None:
        groups = encode_labels(read_vector(groups, "groups", n_rows, kept), "groups")[1]
    if time is not None:
        time = rank_times(read_vector(time, "time", n_rows, kept))
    data = TrainingData(X, y, classes, relative_weights(weights), groups, time, kept, n_rows)
    return replace(data, target_name=name) if name and isinstance(name, str) else data


def class_factors(
    class_weight: Any,
    classes: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None = None,
    shard: Shard = WHOLE,
) -> np.ndarray:
    """Return the factor by which ``class_weight`` multiplies the weights in each class.

    "balanced" gives each class that has rows the same total weight. A dict maps labels to
    factors, 1 by default.
    """
    totals = shard.tally(codes, weights, len(classes))
    if isinstance(class_weight, str):
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(classes)), where=totals > 0)
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a spare key is an error only if it could be a misspelt one.
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(
            f"class_weight names {repr_listing(unknown)}, but the classes are "
            f"{repr_listing(labels)}."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    if not (factors.min() >= 0 and factors.max() < math.inf and factors[totals > 0].any()):
        raise ValueError(
            f"class_weight must hold finite weights of 0 or more, not all zero: {class_weight!r}."
        )
    return factors
