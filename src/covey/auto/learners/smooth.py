"""The fitted members that are not trees, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from covey.data.features import Features
from covey.members.fitting import PlainModel
from covey.model.additive import AdditiveModel
from covey.model.heads import KernelHead, NetworkHead
from covey.objectives.links import Link

_ROWS_A_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class SmoothModel(PlainModel):
    """Curves of the columns, whose sums go through a head, if any, and then through a link."""

    curves: AdditiveModel
    head: KernelHead | NetworkHead | None
    link: Link

    def __post_init__(self) -> None:
        if self.head is not None and self.head.shape[0] != self.curves.n_outputs:
            raise ValueError("The curves of the smooth model do not fit its head.")
        if (self.n_outputs > 1) != (self.link.name == "softmax"):
            raise ValueError("The outputs of the smooth model do not fit its link.")

    @property
    def n_outputs(self) -> int:
        """The number of classes, or 1."""
        return self.curves.n_outputs if self.head is None else self.head.shape[1]

    def outputs(self, features: Features) -> np.ndarray:
        """Return the predictions, or the probability of each class."""
        raw = np.empty((features.n_rows, self.n_outputs))
        for start in range(0, features.n_rows, _ROWS_A_BLOCK):
            block = slice(start, start + _ROWS_A_BLOCK)
            sums = self.curves.raw(features.take(block))
            raw[block] = sums if self.head is None else self.head.raw(sums)
        return self.link.predictions(raw)
