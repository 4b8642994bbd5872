"""The fitted member that ridge regressions, kernels and networks all come to."""

from dataclasses import dataclass

from covey.auto.learners.base import PlainModel
from covey.model.additive import AdditiveModel
from covey.model.heads import Head
from covey.model.leaves import Smooth
from covey.model.nodes import Node
from covey.objectives.links import Link


@dataclass(frozen=True, eq=False)
class SmoothModel(PlainModel):
    """Curves of the columns, whose sums go through a head, if any, and then through a link."""

    curves: AdditiveModel
    head: Head | None
    link: Link

    def __post_init__(self) -> None:
        if self.head is not None and self.head.shape[0] != self.curves.n_outputs:
            raise ValueError("The curves of the smooth model do not fit its head.")
        if (self.n_outputs > 1) != (self.link.name == "softmax"):
            raise ValueError("The outputs of the smooth model do not fit its link.")

    @property
    def n_outputs(self) -> int:
        """The number of classes, or 1."""
        return Smooth(self.curves, self.head).n_outputs

    def node(self) -> Node:
        """Return the link of the raw scores."""
        return self.link.predicting(Smooth(self.curves, self.head))
