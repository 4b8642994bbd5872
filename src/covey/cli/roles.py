"""What `covey fit` makes of a table's columns: their roles, the task and the estimator."""

from typing import Any, NamedTuple

import polars as pl

import covey
from covey.cli.models import find_label
from covey.data.columns import Column
from covey.data.files.conversion import ColumnType
from covey.data.files.names import quote
from covey.data.files.reader import TableFile
from covey.inference.metrics import METRICS
from covey.objectives.task import Task, infer_task


class Columns(NamedTuple):
    """The columns that a fit reads, as the file spells them. ``extras`` go by their keywords."""

    target: str
    features: list[str]
    extras: dict[str, str]
    types: dict[str, ColumnType]
    words: list[str]


class Roles(NamedTuple):
    """The columns that are not simply learnt from."""

    target: str
    weight: str | None
    group: str | None
    time: str | None
    drop: list[str]
    words: list[str]

    def find(self, table: TableFile) -> Columns:
        """Find the columns in a table."""
        given = {"sample_weight": self.weight, "groups": self.group, "time": self.time}
        [target] = table.find([self.target])
        extras = {keyword: table.find([name])[0] for keyword, name in given.items() if name}
        dropped = table.find(self.drop)
        if target in (*dropped, *extras.values()):
            raise ValueError(f"{quote(target)} is the target, and cannot have another role too.")
        # Time is learnt from as well: it holds the trend and the seasons.
        unused = {target, *dropped, extras.get("sample_weight"), extras.get("groups")}
        features = [name for name in table.names if name not in unused]
        if not features:
            raise ValueError(f"{table.name} has no other column to predict {quote(target)} from.")
        types: dict[str, ColumnType] = dict.fromkeys([target, *features, *extras.values()])
        if name := extras.get("groups"):
            types[name] = None if name == extras.get("time") else "text"
        if name := extras.get("sample_weight"):
            types[name] = Column(name)
        words = table.find(self.words)
        if unread := [name for name in words if name not in features]:
            raise ValueError(f"--words names {quote(unread[0])}, which is not learnt from.")
        return Columns(target, features, extras, types | dict.fromkeys(words, "text"), words)


def guess_task(y: pl.Series, metric: str | None) -> Task:
    """Go by the target's values, unless they could be either and the metric is for quantities."""
    guess = infer_task(y)
    is_open = guess.name == "classification" and guess.could_be_other
    if is_open and metric is not None and not METRICS[metric].classify:
        return Task("regression", f"the metric is {metric}", could_be_other=False)
    return guess


def _check_target(y: pl.Series, classify: bool) -> None:
    name = quote(y.name)
    first = quote(y[0])
    if len(y) == 1:
        raise ValueError(f"Only one row has a value for {name}. Add more rows to learn from.")
    if not classify and y.dtype.is_temporal():
        raise ValueError(
            f"Regression needs numbers, and {name} holds times such as {first}. Make it a count, "
            "such as the days since a start."
        )
    if not classify and not y.dtype.is_numeric():
        raise ValueError(
            f"Regression needs numbers, and {name} holds {first}. "
            "Use --task classification, or another target."
        )
    if y.n_unique() == 1:
        noun = "class" if classify else "value"
        raise ValueError(
            f"{name} has a single {noun}, {first}, so there is nothing to learn. Add rows of "
            f"another {noun}, or choose another target."
        )


def estimator_for(y: pl.Series, classify: bool, positive: str | None, given: dict[str, Any]) -> Any:
    """Return the unfitted stack for a target, with those of the parameters that were given."""
    _check_target(y, classify)
    parameters = {name: value for name, value in given.items() if value is not None}
    if not classify:
        if positive is not None:
            raise ValueError("--positive is for classes. Drop it, or use --task classification.")
        return covey.AutoRegressor(**parameters)
    if positive is not None:
        labels = y.alias("").unique().sort()
        if len(labels) > 2:
            raise ValueError(
                f"--positive is for two classes, and {quote(y.name)} has {len(labels):,}. Drop it, "
                "or merge the other classes into one."
            )
        parameters["pos_label"] = find_label(positive, labels.to_numpy())
    return covey.AutoClassifier(**parameters)
