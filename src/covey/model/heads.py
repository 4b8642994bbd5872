"""The kernels and networks that turn an additive model's sums into raw scores, as arrays."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from covey._kernel import Layer


@dataclass(frozen=True, eq=False)
class KernelHead:
    """Scores a point by its similarity to each of some landmarks.

    Attributes
    ----------
    landmarks : ndarray of shape (landmarks, inputs)
    coefficients : ndarray of shape (landmarks, outputs)
    intercept : ndarray of shape (outputs,)
    """

    landmarks: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray

    def __post_init__(self) -> None:
        shapes = self.coefficients.shape, self.intercept.ndim
        if self.landmarks.ndim != 2 or shapes != ((len(self.landmarks), self.intercept.size), 1):
            raise ValueError("The arrays of the kernel model do not fit together.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs."""
        return self.landmarks.shape[1], len(self.intercept)

    def layer(self) -> Layer:
        """Return what turns points into raw scores."""
        scores = Layer.dense(self.coefficients, self.intercept)
        return Layer.chain([Layer.similarities(self.landmarks.T), scores])


def similarities(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the kernel's value for each pair."""
    return matern(cdist(points, landmarks))


def matern(distances: np.ndarray) -> np.ndarray:
    """Return the Matérn kernel of order 3/2 at each distance."""
    decays = np.exp(-distances)
    decays *= distances + 1
    return decays


@dataclass(frozen=True, eq=False)
class NetworkHead:
    """The mean of small networks, from their first layers' sums on, as release 0.1 fitted them.

    Attributes
    ----------
    hidden : ndarray of shape (networks, width, width)
    hidden_bias : ndarray of shape (networks, width, 1)
    output : ndarray of shape (networks, outputs, width)
    output_bias : ndarray of shape (networks, outputs, 1)
    """

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def __post_init__(self) -> None:
        n, outputs, width = self.output.shape if self.output.ndim == 3 else (0, 0, 0)
        shapes = [(n, width, width), (n, width, 1), (n, outputs, width), (n, outputs, 1)]
        if not self.output.size or [array.shape for array in vars(self).values()] != shapes:
            raise ValueError("The arrays of the network do not fit together.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs."""
        return self.hidden_bias.size, self.output.shape[1]

    def layer(self) -> Layer:
        """Return what turns sums into raw scores. Each unit passes on its sum's positive part."""
        n_networks, n_outputs, width = self.output.shape
        gate = Layer.gates(width, np.inf)
        hidden = map(Layer.dense, self.hidden.transpose(0, 2, 1), self.hidden_bias[..., 0])
        output = map(Layer.dense, self.output.transpose(0, 2, 1), self.output_bias[..., 0])
        pairs = zip(hidden, output, strict=True)
        networks = [Layer.chain([gate, first, gate, second]) for first, second in pairs]
        shares = np.tile(np.eye(n_outputs), (n_networks, 1)) / n_networks
        return Layer.chain([Layer.side_by_side(networks), Layer.dense(shares, np.zeros(n_outputs))])


@dataclass(frozen=True, eq=False)
class DeepHead:
    """A network from its first layer's sums onwards. Each layer starts with `gates`.

    Attributes
    ----------
    matrices : tuple of ndarray
        Each layer's weights, as (inputs, outputs).
    biases : tuple of ndarray
    """

    matrices: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    def __post_init__(self) -> None:
        widths = [len(self.matrices[0]), *map(len, self.biases)]
        shapes = [matrix.shape for matrix in self.matrices]
        if shapes != list(pairwise(widths)) or any(bias.ndim != 1 for bias in self.biases):
            raise ValueError("The arrays of the network do not fit together.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of inputs and of outputs."""
        return len(self.matrices[0]), len(self.biases[-1])

    def layer(self) -> Layer:
        """Return what turns sums into raw scores."""
        layers = []
        for matrix, bias in zip(self.matrices, self.biases, strict=True):
            layers += [Layer.gates(len(matrix), STEEPNESS), Layer.dense(matrix, bias)]
        return Layer.chain(layers)


STEEPNESS = 2.5
Head = KernelHead | NetworkHead | DeepHead


def gates(sums: np.ndarray) -> np.ndarray:
    """Return the share of each sum that a unit passes on: the logistic of `STEEPNESS` times it."""
    shares = np.tanh(sums * (STEEPNESS / 2))  # several times quicker than SciPy's logistic
    shares += 1
    shares *= 0.5
    return shares
