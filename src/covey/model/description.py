"""How a fitted model tells what it is: its nodes and its members."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from covey.data.schema import Schema
from covey.data.vectors import class_positions
from covey.features.step import Step
from covey.model.leaves import Opaque
from covey.model.nodes import Input, Node, Output
from covey.model.operations import Affine, AlignLabels, AlignMargins, AlignProbabilities, OneHot

Method = Literal[
    "tree",
    "random_forest",
    "extra_trees",
    "bag",
    "adaboost",
    "boosting",
    "vote",
    "stack",
    "auto",
    "other",
]

_PREDICTING = {"predict", "predict_proba", "decision_function"}


@dataclass(frozen=True, eq=False, slots=True)
class Description:
    """A fitted model as nodes, which each read the user's table. It is derived, and never stored.

    Attributes
    ----------
    method : str
        The way in which the model was fitted.
    output : Node
        The predictions, or each class's probability. A classifier with none gives its vote.
    classes : ndarray or None
        A classifier's labels.
    label : Node or None
        The number among them of the label that is predicted.
    margin : Node or None
        What ``decision_function`` gives, if the model has one.
    raw : Node or None
        The scores that add up, if a link then turns them into the output.
    has_probabilities : bool
        False for a classifier that only votes.
    keeps_axis : bool
        Whether ``predict`` gives a single output as a column.
    """

    method: Method
    output: Node
    classes: np.ndarray | None = None
    label: Node | None = None
    margin: Node | None = None
    raw: Node | None = None
    has_probabilities: bool = True
    keeps_axis: bool = False

    def predict(self, X: Any) -> np.ndarray:
        """Return the labels or the predictions."""
        if self.classes is not None and self.label is not None:
            return self.classes.take(self.label.outputs(X)[:, 0])
        values = self.output.outputs(X)
        return values if self.keeps_axis else flat_if_single(values)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the margins: one a class, or for two classes that of the second."""
        assert self.margin is not None
        assert self.classes is not None
        margins = self.margin.outputs(X)
        return margins[:, 0] if len(self.classes) == 2 else margins

    def add_shortcuts(self) -> None:
        """Let each root answer a few rows by a program."""
        for root in (self.output, self.label, self.margin):
            if root is not None:
                root.add_shortcut()

    def outputs_for(self, classes: np.ndarray | None, hard: bool = False) -> Node:
        """Return the node of the predictions, or of the probability of each of ``classes``.

        A ``hard`` vote, or that of a classifier with no probabilities, is 1 for its one class.
        """
        if classes is None:  # Another library's regressor may show classes, as ordinal ones do.
            label = self.label
            return replace(label, classes=None) if isinstance(label, Opaque) else self.output
        if hard or not self.has_probabilities:
            return Output(self.labels_for(classes), OneHot(len(classes)))
        if self._has(classes):
            return self.output
        positions = class_positions(self.classes, classes)
        return Output(self.output, AlignProbabilities(positions, len(classes)))

    def labels_for(self, classes: np.ndarray) -> Node:
        """Return the node of the predicted label's number among ``classes``."""
        assert self.label is not None
        if isinstance(self.label, Opaque):
            return replace(self.label, classes=classes)
        if self._has(classes):
            return self.label
        return Output(self.label, AlignLabels(class_positions(self.classes, classes)))

    def margins_for(self, classes: np.ndarray) -> Node:
        """Return the node of a margin for each of ``classes``: from -1 to 1 if it has none."""
        if self.margin is None:
            return Output(self.outputs_for(classes), Affine(2, -1))
        positions = class_positions(self.classes, classes)
        return Output(self.margin, AlignMargins(positions, len(classes)))

    def _has(self, classes: np.ndarray) -> bool:
        return self.classes is None or self.classes.tolist() == classes.tolist()


class Member(NamedTuple):
    """A model within an ensemble.

    Attributes
    ----------
    name : str or None
        None if it is one of many copies.
    model : estimator
    weight : float or None
        Its share in a weighted mean; None if the ensemble is no such thing.
    is_prefit : bool
        Whether it came fitted, and so learnt from other rows than the ensemble was given.
    steps : tuple of Step
        What turns the table, as the ensemble has read it, into its own.
    """

    name: str | None
    model: Any
    weight: float | None = None
    is_prefit: bool = False
    steps: tuple[Step, ...] = ()

    def reading(self, node: Node) -> Node:
        """Return one of the member's nodes as a child for the ensemble's."""
        return Input(node, self.steps) if self.steps else node

    def node(self, classes: np.ndarray | None, hard: bool = False) -> Node:
        """Return its `Description.outputs_for`, as a child for the ensemble's node."""
        return self.reading(describe(self.model).outputs_for(classes, hard))


class Described:
    """A model that can tell what it is. Other packages ask through this module's functions."""

    def _describe(self) -> Description:
        raise NotImplementedError

    @property
    def _description(self) -> Description:
        return self._describe()

    def _members(self) -> Sequence[Member]:
        """Return the fitted members that are models in their own right, as bare trees are not."""
        return ()

    def _shared_schema(self) -> Schema | None:
        return None

    def _given_members(self) -> Sequence[Member]:
        """Return the members that were named as a parameter, as they were given."""
        return ()


def describe(model: Any) -> Description:
    """Describe any library's fitted estimator. One that predicts in its own way is `Opaque`."""
    if _is_transparent(model):
        return model._description
    classes = classes_of(model)
    has_probabilities = hasattr(model, "predict_proba")
    label = Opaque(model, "predict", classes)
    output: Node = label
    if classes is not None and has_probabilities:
        output = Opaque(model, "predict_proba")
    elif classes is not None:
        output = Output(label, OneHot(len(classes)))
    margin = Opaque(model, "decision_function") if hasattr(model, "decision_function") else None
    return Description("other", output, classes, label, margin, None, has_probabilities)


def classes_of(model: Any) -> np.ndarray | None:
    """Return any library's labels as an array. CatBoost's regressor has an empty one, for None."""
    classes = getattr(model, "classes_", None)
    return None if classes is None or len(classes) == 0 else np.asarray(classes)


def describe_inherited(model: Described) -> Description:
    """Describe what covey fitted, even if a subclass goes on to predict in its own way."""
    return model._description


def shared_schema(model: Any) -> Schema | None:
    """Return the schema under which every part of a model encodes a table, if there is one."""
    return model._shared_schema() if _is_transparent(model) else None


def members_of(model: Any) -> Sequence[Member]:
    """Return the members of a fitted covey ensemble; none for any other model."""
    return model._members() if isinstance(model, Described) else ()


def is_all_own(model: Described) -> bool:
    """Tell whether covey can see into every member of a model, at any depth."""
    return all(_is_transparent(one.model) and is_all_own(one.model) for one in model._members())


def given_members(model: Described) -> Sequence[Member]:
    """Return the members that an estimator was given by name, whether it is fitted or not."""
    return model._given_members()


def outputs(model: Any, X: Any, classes: np.ndarray | None, hard: bool = False) -> np.ndarray:
    """Return a regressor's predictions, or a classifier's probability for each of ``classes``."""
    values = describe(model).outputs_for(classes, hard).outputs(X)
    return flat_if_single(values) if classes is None else values


def flat_if_single(values: np.ndarray) -> np.ndarray:
    """Drop the axis of the outputs if there is just one."""
    return values[:, 0] if values.shape[1] == 1 else values


def _is_transparent(model: Any) -> bool:
    """Tell whether a model is covey's, and neither it nor its subclass replaces a prediction."""
    if not isinstance(model, Described) or vars(model).keys() & _PREDICTING:
        return False
    if type(model).__module__.startswith("covey."):
        return True
    foreign = (base for base in type(model).__mro__ if not base.__module__.startswith("covey."))
    return not any(_PREDICTING & vars(base).keys() for base in foreign)
