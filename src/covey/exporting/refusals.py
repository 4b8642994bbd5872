"""Saying what in a model a format cannot express, and what to do about it."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.dummy import DummyClassifier

from covey.data.display import listing, repr_listing
from covey.exporting.values import Value, make
from covey.features.step import Step
from covey.model.description import describe, members_of
from covey.model.leaves import Opaque, Smooth
from covey.model.nodes import Input, Node, Sum

DISTILL = (
    "Fit one booster to this model's answers with covey.distill, or the command covey distill, "
    "and export that."
)
_WITHOUT_WORDS = (
    "A distilled model reads no words either, and loses all that they tell. If they matter, serve "
    "this model from Python. If not, fit again without the column (--drop COLUMN) or, in Python, "
    "with text_features=None, which reads text as categories."
)


class Obstacle(NamedTuple):
    """What cannot be expressed, the ``part`` of a member that it is, and the remedy."""

    what: str
    part: Any = None
    remedy: str = DISTILL


def inexpressible(obstacle: Obstacle) -> Value:
    """Return a value that stops an export, but only if the answers depend on it."""
    return make("inexpressible", (), data=obstacle)


def words_obstacle(name: str, step: Step | None = None) -> Obstacle:
    """Name a column that is read as text."""
    return Obstacle(f"the text in column {name!r}", step, _WITHOUT_WORDS)


def foreign_parts(model: Any) -> Iterator[Obstacle]:
    """Name the estimators in a model that covey cannot see into."""
    for node in _asked(describe(model).output, np.empty(0, np.intp)):
        if isinstance(node, Opaque) and not _is_constant(node.estimator):
            name = type(node.estimator).__name__
            yield Obstacle(f"the foreign estimator {name}", node.estimator)


def constant_outputs(node: Opaque) -> list[float]:
    """Return the outputs of what stands for a member that drew a single class."""
    return node.outputs(np.empty((1, 0)))[0].astype(float).tolist()


def refuse(model: Any, form: str, obstacles: Iterable[Obstacle]) -> None:
    """Raise a ValueError that names the obstacles and their members, if there are any."""
    parts: dict[str, set[int]] = {}
    remedies = set()
    for what, part, remedy in obstacles:
        parts.setdefault(what, set()).add(id(part))
        remedies.add(remedy)
    if parts:
        named = [what + _whereabouts(model, own) for what, own in parts.items()]
        advice = " ".join(one for one in (DISTILL, _WITHOUT_WORDS) if one in remedies)
        raise ValueError(f"{form} cannot express {listing(named, limit=8)}. {advice}")


def _asked(node: Node, sources: np.ndarray) -> Iterator[Node]:
    """Yield a node and all below it, but for the members of no weight."""
    yield node
    weights = dict(node.weighted()) if isinstance(node, Sum) else {}
    for child, own in node.branches(sources):
        if not weights or child in weights:
            yield from _asked(child, own)


def _is_constant(estimator: Any) -> bool:
    return type(estimator) is DummyClassifier and len(estimator.classes_) == 1


def _whereabouts(model: Any, parts: set[int]) -> str:
    members = (one for one in members_of(model) if parts & set(map(id, _parts_of(one.model))))
    names = list(dict.fromkeys(member.name for member in members if member.name))
    return f" (in {repr_listing(names)})" if names else ""


def _parts_of(model: Any) -> Iterator[Any]:
    for node in describe(model).output.nodes():
        match node:
            case Opaque():
                yield node.estimator
            case Smooth(head=head) if head is not None:
                yield head
            case Input():
                yield from node.steps
