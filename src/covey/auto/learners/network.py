"""A small neural network on splines of the columns."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, islice, pairwise
from typing import NamedTuple, Self

import numpy as np

from covey._deadline import is_overdue
from covey._kernel import pass_gates, take_step
from covey._parallel import raise_if_stopped
from covey.auto.learners.base import Fitted, Learner
from covey.auto.learners.optimizer import Adam, Soap
from covey.auto.learners.smooth import SmoothModel
from covey.auto.learners.splines import Bends, Design, affordable_sample
from covey.data.training import TrainingData
from covey.model.heads import STEEPNESS, DeepHead
from covey.objectives.links import Link
from covey.resampling.schemes import permutation
from covey.resampling.splits import holdout_for

_ROWS_AT_FULL_DECAY = 3000  # more rows need less of a prior
_MOST_ROWS = 200_000
_MOST_CHECKED_ROWS = 3000
_STEPS_A_CHECK = 10, 40  # half a pass over the rows, within these bounds
_PATIENCE = 5  # checks, or a third of the steps so far
_WARM_UP = 20
_BATCHES_A_PASS = 8  # unless they would be too small, or too large
_PASSES_OF_FEW_ROWS = 200  # at most: their few checked rows would go on gaining by luck
_MORE_STEPS = 1.1
_MASK_LENGTH = 1 << 18

_Checkpoint = tuple[int, "_Layers"]


@dataclass(frozen=True, kw_only=True)
class Network(Learner):
    """A network whose number of steps is tuned by early stopping.

    A ``preconditioned`` one fits fine detail in few steps, and so also noise. No network reads
    the columns at the positions ``ignored``. A ``power`` is as for `Link.of`.
    """

    widths: tuple[int, ...]
    most_steps: int
    rate: float
    decay: float
    bends: Bends
    dropout: float = 0.0
    preconditioned: bool = False
    power: float | None = None
    ignored: tuple[int, ...] = ()
    stops_early: bool = True

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return a network that sets no rows aside, and so runs longer."""
        steps = round(_MORE_STEPS * float(np.mean(tuned)))
        return replace(self, most_steps=steps, stops_early=False)

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Train until the loss of some rows that are set aside stops falling."""
        data = affordable_sample(data, _MOST_ROWS, self.bends.n_waves, seed)
        link = Link.of(data, self.power)
        targets = link.targets(data)
        weights = data.row_weights
        design = Design(data.features.blanked(self.ignored), targets, self.bends, compact=True)
        terms = design.all_terms(np.float32)
        centre = terms.mean(axis=0)
        terms -= centre
        rows = _Batch(terms, targets.astype(np.float32), weights.astype(np.float32))
        start = _Layers.initial(terms, self.widths, link.constant(targets, weights), seed)
        if self.stops_early:
            train, test = holdout_for(data, min(0.1, _MOST_CHECKED_ROWS / data.n_rows), seed)
            checked = rows.take(test if len(test) else train)
            path = self._descend(start, link, rows.take(train), seed)
            n_steps, best = _best_of(path, lambda layers: layers.loss(link, checked), link)
        else:
            n_steps, best = deque(self._descend(start, link, rows, seed), 1).pop()
        curves = design.model(best.biases[0] - centre @ best.matrices[0], best.matrices[0])
        return Fitted(SmoothModel(curves, best.head(), link), n_steps)

    def _descend(
        self, layers: "_Layers", link: Link, rows: "_Batch", seed: int
    ) -> Iterator[_Checkpoint]:
        """Take steps, and now and then yield their count and the parameters' moving average.

        The average smooths out the noise of the steps, as a falling rate would.
        """
        n_rows = len(rows.terms)
        size = int(np.clip(n_rows // _BATCHES_A_PASS, 32, 256))
        n_batches = max(1, n_rows // size)
        n_steps = self.most_steps
        if n_batches < _BATCHES_A_PASS:
            n_steps = min(n_steps, _PASSES_OF_FEW_ROWS * n_batches)
        interval = int(np.clip(n_rows // (2 * size), *_STEPS_A_CHECK))
        decay = self.decay * math.sqrt(_ROWS_AT_FULL_DECAY / max(n_rows, _ROWS_AT_FULL_DECAY / 4))
        optimizers = self._optimizers(layers)
        dropout = _Dropout(self.dropout, seed)
        average = layers.copy()
        gradients = layers.copy()
        parts = list(zip(layers.arrays(), gradients.arrays(), average.arrays(), strict=True))
        yield 0, layers.copy()
        for step, batch in enumerate(islice(_batches(n_rows, n_batches, seed), n_steps), 1):
            raise_if_stopped()
            rate = self.rate * min(1, step / _WARM_UP)
            _backpropagate(layers, link, rows.take(batch), dropout, gradients)
            share = max(0.005, 6 / (step + 10))
            for (array, gradient, mean), optimizer in zip(parts, optimizers, strict=True):
                keep = 1 - rate * decay if array.ndim == 2 else 1  # biases do not decay
                take_step(array, optimizer.step(gradient, rate), mean, keep, share)
            if step % interval == 0 or step == n_steps:
                yield step, average.copy()
                if is_overdue():
                    return

    def _optimizers(self, layers: "_Layers") -> list[Adam]:
        """Return one for each of `_Layers.arrays`."""
        *matrices, biases = (array.shape for array in layers.arrays())
        return [*map(Soap if self.preconditioned else Adam, matrices), Adam(biases)]


def _best_of(
    path: Iterator[_Checkpoint], loss_of: Callable[["_Layers"], float], link: Link
) -> _Checkpoint:
    best = next(path)
    waited = 0
    least = loss_of(best[1])
    least_gain = link.least_gain(least) / 10
    for checkpoint in path:
        waited += 1
        if (loss := loss_of(checkpoint[1])) < least - least_gain:
            best = checkpoint
            least = loss
            waited = 0
        if waited > _PATIENCE and checkpoint[0] > best[0] * 4 / 3:
            break
    return best


class _Batch(NamedTuple):
    terms: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "_Batch":
        return _Batch(*(array.take(rows, axis=0) for array in self))


class _Layers:
    """Each layer's matrix and bias, as views of one ``vector``."""

    def __init__(self, sizes: Sequence[int], vector: np.ndarray | None = None) -> None:
        shapes = [*pairwise(sizes), *((size,) for size in sizes[1:])]
        ends = list(accumulate(map(math.prod, shapes)))
        self.sizes = sizes
        self.vector = np.zeros(ends[-1], np.float32) if vector is None else vector
        views = [
            self.vector[a:b].reshape(s)
            for (a, b), s in zip(pairwise([0, *ends]), shapes, strict=True)
        ]
        self.matrices = views[: len(sizes) - 1]
        self.biases = views[len(sizes) - 1 :]

    @classmethod
    def initial(
        cls, terms: np.ndarray, widths: Sequence[int], constant: np.ndarray, seed: int
    ) -> Self:
        """Return a random network that predicts the constant."""
        layers = cls([terms.shape[1], *widths, len(constant)])
        generator = np.random.default_rng(seed)
        first_size = 4 * float(np.square(terms[:_MOST_CHECKED_ROWS]).sum(axis=1).mean()) or 1.0
        for matrix, size in zip(layers.matrices, [first_size, *widths[:-1]], strict=False):
            matrix[:] = generator.normal(0, size**-0.5, matrix.shape)
        layers.biases[-1][:] = constant
        return layers

    def copy(self) -> "_Layers":
        return _Layers(self.sizes, self.vector.copy())

    def arrays(self) -> list[np.ndarray]:
        """Return the matrices, and then all the biases as one array."""
        return [*self.matrices, self.vector[-sum(self.sizes[1:]) :]]

    def head(self) -> DeepHead:
        return DeepHead(tuple(self.matrices[1:]), tuple(self.biases[1:]))

    def loss(self, link: Link, rows: _Batch) -> float:
        raw = self.forward(rows.terms, _Dropout(0, 0))[0]
        return float(link.losses(raw, rows.targets.T)[0] @ rows.weights)

    def forward(
        self, terms: np.ndarray, dropout: "_Dropout"
    ) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """Return the raw scores as (outputs, rows), each layer's inputs, and the gates' slopes."""
        inputs = [terms]
        slopes = []
        for matrix, bias in zip(self.matrices[:-1], self.biases, strict=False):
            inputs.append(inputs[-1] @ matrix)
            slopes.append(np.empty_like(inputs[-1]))
            pass_gates(inputs[-1], bias, STEEPNESS, dropout.mask(slopes[-1].size), slopes[-1])
        raw = (inputs[-1] @ self.matrices[-1]).T.copy()
        return raw + self.biases[-1][:, None], inputs, slopes


class _Dropout:
    """Masks that are cut from one long random array, since drawing each would take too long."""

    def __init__(self, share: float, seed: int) -> None:
        generator = np.random.default_rng([seed, 1])
        self._factors = None
        if share:
            is_kept = generator.random(_MASK_LENGTH, np.float32) >= share
            self._factors = is_kept * np.float32(1 / (1 - share))
        self._shares = (one for _ in count() for one in generator.random(256).tolist())

    def mask(self, size: int) -> np.ndarray | None:
        """Return a factor for each of so many values; None if all would be 1."""
        if self._factors is None:
            return None
        start = int(next(self._shares) * (_MASK_LENGTH - size))
        return self._factors[start : start + size]


def _batches(n_rows: int, n_batches: int, seed: int) -> Iterator[np.ndarray]:
    for epoch in count(1):
        yield from np.array_split(permutation(n_rows, seed, epoch), n_batches)


def _backpropagate(
    layers: _Layers, link: Link, rows: _Batch, dropout: _Dropout, gradients: _Layers
) -> None:
    """Put the gradient of the rows' mean loss in ``gradients``."""
    raw, inputs, slopes = layers.forward(rows.terms, dropout)
    errors = (link.slopes(link.means(raw), rows.targets.T) * (rows.weights / len(rows.terms))).T
    ones = np.ones(len(errors), errors.dtype)
    for at in reversed(range(len(inputs))):
        np.matmul(inputs[at].T, errors, out=gradients.matrices[at])
        np.matmul(ones, errors, out=gradients.biases[at])
        if at:
            # With a single output, matmul would leave BLAS for a slow loop.
            errors = np.dot(errors, layers.matrices[at].T)
            errors *= slopes[at - 1]
