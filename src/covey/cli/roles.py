"""What `covey fit` makes of a table's columns: their roles, the task and the estimator."""

from typing import Any, NamedTuple

import polars as pl

import covey
from covey.cli.models import find_label
from covey.cli.objective import Objective
from covey.data.columns import Column
from covey.data.files.conversion import ColumnType
from covey.data.files.names import quote
from covey.data.files.reader import TableFile
from covey.data.training import prepare
from covey.inference.metrics import METRICS
from covey.objectives.task import Task, infer_task, positive_of


class Columns(NamedTuple):
    """The columns that a fit reads, as the file spells them.

    ``extras`` go by the keywords of ``fit``, and ``parameters`` are those that name columns.
    """

    target: str
    features: list[str]
    extras: dict[str, str]
    types: dict[str, ColumnType]
    parameters: dict[str, Any]

    def notes(self) -> dict[str, str]:
        """Return those that a model's file names, for the commands that judge it."""
        named = {
            "target": self.target,
            "weight": self.extras.get("sample_weight"),
            "group": self.extras.get("groups"),
            "time": self.extras.get("time"),
            "exposure": self.parameters.get("exposure_column"),
        }
        return {role: name for role, name in named.items() if name is not None}


class RoleOptions(NamedTuple):
    """The columns that are not simply learnt from."""

    target: str
    weight: str | None
    group: str | None
    time: str | None
    drop: list[str]
    free_text: list[str]
    objective: Objective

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

        def among_features(option: str, given: str | list[str] | None) -> list[str]:
            names = table.find([given] if isinstance(given, str) else given or [])
            if unread := [name for name in names if name not in features]:
                raise ValueError(f"{option} names {quote(unread[0])}, which has another role.")
            return names

        objective = self.objective
        texts = among_features("--free-text", self.free_text)
        types |= dict.fromkeys(texts, "text")
        rising = among_features("--increasing", objective.increasing)
        falling = among_features("--decreasing", objective.decreasing)
        if both := [name for name in rising if name in falling]:
            raise ValueError(f"{quote(both[0])} cannot be both --increasing and --decreasing.")
        directions = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
        parameters: dict[str, Any] = {
            "text_features": texts or None,
            "monotonic_cst": directions or None,
        }
        for role, column in (("exposure", objective.exposure), ("offset", objective.offset)):
            for name in among_features(f"--{role}", column):
                parameters[f"{role}_column"] = name
                types[name] = Column(name)
        return Columns(target, features, extras, types, parameters)


def guess_task(y: pl.Series, metric: str | None, objective: Objective) -> Task:
    """Go by the target's values, unless they could be either and an option is for quantities."""
    guess = infer_task(y)
    is_open = guess.name == "classification" and guess.could_be_other
    if is_open and (option := objective.option_for(classify=False)):
        return Task("regression", f"{option} was given", could_be_other=False)
    if is_open and metric not in (None, "gini") and not METRICS[str(metric)].classify:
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


def estimator_for(
    y: pl.Series,
    classify: bool,
    positive: str | None,
    objective: Objective,
    given: dict[str, Any],
    weights: pl.Series | None = None,
) -> Any:
    """Return the unfitted stack for a target, with those of the parameters that were given."""
    _check_target(y, classify)
    if option := objective.option_for(not classify):
        kind, other = ("numbers", "regression") if classify else ("classes", "classification")
        raise ValueError(f"{option} is for {kind}. Drop it, or use --task {other}.")
    given = given | objective.parameters()
    parameters = {name: value for name, value in given.items() if value is not None}
    if not classify:
        if positive is not None:
            raise ValueError("--positive is for classes. Drop it, or use --task classification.")
        return covey.AutoRegressor(**parameters)
    labels = y.alias("").unique().sort()
    option = "--positive" if positive is not None else objective.option_for(classify)
    if option and len(labels) > 2:
        raise ValueError(
            f"{option} is for two classes, and {quote(y.name)} has {len(labels):,}. Drop it, or "
            "merge the other classes into one."
        )
    if positive is not None:
        parameters["pos_label"] = find_label(positive, labels.to_numpy())
    if (directions := parameters.get("monotonic_cst")) and len(labels) == 2:
        # The options speak of the positive class, and the parameter of the second.
        data = prepare(y.to_frame(), y, weights, classify=True)
        sign = 1 if positive_of(data, parameters.get("pos_label")) == 1 else -1
        parameters["monotonic_cst"] = {name: sign * way for name, way in directions.items()}
    return covey.AutoClassifier(**parameters)
