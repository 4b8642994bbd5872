"""A few small neural networks on splines of the columns, trained side by side."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np

from covey._deadline import is_overdue
from covey._parallel import raise_if_stopped
from covey.auto.learners.base import Fitted, Learner, row_weights
from covey.auto.learners.smooth import SmoothModel
from covey.auto.learners.splines import Design, affordable_sample
from covey.data.training import TrainingData
from covey.model.heads import NetworkHead
from covey.objectives.links import Link
from covey.resampling.schemes import permutation
from covey.resampling.splits import holdout_for

_WIDTH = 48
_RATE = 0.005
_DECAY = 0.8
_ROWS_AT_FULL_DECAY = 3000  # more rows need less of a prior
_MOST_ROWS = 200_000
_MOST_CHECKED_ROWS = 3000
_STEPS_A_CHECK = 10, 40  # half a pass over the rows, within these bounds
_PATIENCE = 4  # checks
_STEPS_A_FURTHER_CHECK = 30
_MORE_STEPS = 1.1

_Checkpoint = tuple[int, np.ndarray]


@dataclass(frozen=True)
class Network(Learner):
    """Networks of two hidden layers. Their number of steps is tuned by early stopping."""

    n_networks: int
    most_steps: int
    n_waves: int
    multiplicative: bool = False
    stops_early: bool = True

    def settled(self, tuned: Sequence[float]) -> Learner:
        """Return twice as many networks, which set no rows aside and so run longer."""
        steps = round(_MORE_STEPS * float(np.mean(tuned)))
        return replace(self, n_networks=2 * self.n_networks, most_steps=steps, stops_early=False)

    def fit(self, data: TrainingData, seed: int, n_threads: int = 1) -> Fitted:
        """Train until the loss of some rows that are set aside stops falling."""
        data = affordable_sample(data, _MOST_ROWS, self.n_waves, seed)
        link = Link.of(data, self.multiplicative)
        targets = link.targets(data)
        weights = row_weights(data)
        design = Design(data.features, targets, self.n_waves, compact=True)
        rows = _Batch(design.all_terms(np.float32), targets.astype("f4"), weights.astype("f4"))
        layout = _Layout(self.n_networks, _WIDTH, rows.terms.shape[1], targets.shape[1])
        start = layout.initial(link.constant(targets, weights), seed)
        if self.stops_early:
            train, test = holdout_for(data, min(0.15, _MOST_CHECKED_ROWS / data.n_rows), seed)
            checked = rows.take(test if len(test) else train)
            path = self._descend(layout, start, link, rows.take(train), seed)
            n_steps, best = _best_of(path, lambda vector: layout.loss(vector, link, checked), link)
        else:
            n_steps, best = deque(self._descend(layout, start, link, rows, seed), 1).pop()
        first, bias, head = layout.split(best)
        return Fitted(SmoothModel(design.model(bias[:, 0], first.T), head, link), n_steps)

    def _descend(
        self, layout: "_Layout", start: np.ndarray, link: Link, rows: "_Batch", seed: int
    ) -> Iterator[_Checkpoint]:
        """Take AdamW steps, and now and then yield their count and the parameters' moving average.

        The average smooths out the noise of the steps, as a falling rate would.
        """
        n_rows = len(rows.terms)
        size = int(np.clip(n_rows // 8, 32, 256))
        interval = int(np.clip(n_rows // (2 * size), *_STEPS_A_CHECK))
        decay = _DECAY * min(1, _ROWS_AT_FULL_DECAY / n_rows)
        parameters = start.copy()
        average = start.copy()
        gradient, momentum, squares = np.zeros((3, len(start)), np.float32)
        model = layout.split(parameters)
        slopes = layout.split(gradient)
        yield 0, start
        for step, batch in enumerate(islice(_batches(n_rows, size, seed), self.most_steps), 1):
            raise_if_stopped()
            _backpropagate(model, link, rows.take(batch), slopes)
            gradient += 1e-15  # or an idle unit's moments would decay into slow subnormal numbers
            momentum += 0.1 * (gradient - momentum)
            squares += 0.01 * (np.square(gradient) - squares)
            rate = _RATE * math.sqrt(1 - 0.99**step)
            parameters *= 1 - _RATE * decay
            parameters -= rate * momentum / (np.sqrt(squares) + 1e-7)
            average += max(0.01, 6 / (step + 10)) * (parameters - average)
            if step % interval == 0 or step == self.most_steps:
                yield step, average.copy()
                if is_overdue():
                    return


def _best_of(
    path: Iterator[_Checkpoint], loss_of: Callable[[np.ndarray], float], link: Link
) -> _Checkpoint:
    best = next(path)
    waited = 0
    least = loss_of(best[1])
    least_gain = link.least_gain(least)
    for checkpoint in path:
        waited += 1
        if (loss := loss_of(checkpoint[1])) < least - least_gain:
            best = checkpoint
            least = loss
            waited = 0
        if waited > max(_PATIENCE, best[0] // _STEPS_A_FURTHER_CHECK):
            break
    return best


@dataclass(frozen=True)
class _Batch:
    terms: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "_Batch":
        return _Batch(self.terms[rows], self.targets[rows], self.weights[rows])


_Parts = tuple[np.ndarray, np.ndarray, NetworkHead]  # the first layer, its bias, and the rest


class _Layout:
    """Where each array lies in one vector of all the parameters, which a step updates at once."""

    def __init__(self, n_networks: int, width: int, n_terms: int, n_outputs: int) -> None:
        self.shapes: list[tuple[int, ...]] = [(n_networks * width, n) for n in (n_terms, 1)]
        self.shapes += [(n_networks, units, n) for units in (width, n_outputs) for n in (width, 1)]
        self.ends = np.cumsum([math.prod(shape) for shape in self.shapes])

    def split(self, vector: np.ndarray) -> _Parts:
        first, bias, *rest = map(np.reshape, np.split(vector, self.ends[:-1]), self.shapes)
        return first, bias, NetworkHead(*rest)

    def initial(self, constant: np.ndarray, seed: int) -> np.ndarray:
        """Return random networks that all predict the constant."""
        vector = np.random.default_rng(seed).uniform(-1, 1, self.ends[-1]).astype(np.float32)
        first, bias, head = self.split(vector)
        first /= math.sqrt(max(1, first.shape[1]))
        bias *= 0.3
        head.hidden[:] /= math.sqrt(head.hidden.shape[1])
        head.hidden_bias[:] = head.output[:] = 0
        head.output_bias[:] = constant[:, None]
        return vector

    def loss(self, vector: np.ndarray, link: Link, rows: _Batch) -> float:
        first, bias, head = self.split(vector)
        raw = head.layers(first @ rows.terms.T + bias)[-1].mean(axis=0)
        return float(link.losses(raw, rows.targets.T)[0] @ rows.weights)


def _batches(n_rows: int, size: int, seed: int) -> Iterator[np.ndarray]:
    for epoch in count(1):
        yield from np.array_split(permutation(n_rows, seed, epoch), max(1, n_rows // size))


def _backpropagate(model: _Parts, link: Link, rows: _Batch, slopes: _Parts) -> None:
    """Write into ``slopes`` the gradient of each network's own mean loss."""
    (weights, bias, head) = model
    (of_weights, of_bias, of_head) = slopes
    sums = weights @ rows.terms.T
    sums += bias
    first, second, raw = head.layers(sums)
    errors = (link.means(raw) - rows.targets.T) * (rows.weights / len(rows.weights))
    ones = np.ones((len(rows.weights), 1), errors.dtype)
    for inputs, matrix, of_matrix, of_offsets in (
        (second, head.output, of_head.output, of_head.output_bias),
        (first, head.hidden, of_head.hidden, of_head.hidden_bias),
    ):
        np.matmul(errors, inputs.swapaxes(1, 2), out=of_matrix)
        np.matmul(errors, ones, out=of_offsets)
        # With a single output, matmul would leave BLAS for a slow loop.
        errors = (np.multiply if matrix.shape[1] == 1 else np.matmul)(matrix.swapaxes(1, 2), errors)
        errors *= inputs > 0
    errors = errors.reshape(sums.shape)
    np.matmul(errors, rows.terms, out=of_weights)
    np.matmul(errors, ones, out=of_bias)
