"""Learning how far apart two rows are, by the marginal likelihood of a Gaussian process.

With K the similarities of some points plus noise on the diagonal, and the amplitude set to its
best value, the loss of n targets y is (log det K + n log yᵀK⁻¹y) / 2. Its gradient in K is W / 2,
where W = K⁻¹ - n aaᵀ / aᵀy and a = K⁻¹y (Rasmussen and Williams, 2006, chapter 5).
"""

import numpy as np
from scipy.linalg import lapack

from covey._deadline import is_overdue
from covey._parallel import raise_if_stopped
from covey.resampling.schemes import permutation

_FIRST_NOISE = 0.15  # as a share of the function's variance
_LEAST_NOISE = 1e-5  # keeps K invertible, even if rows repeat
_RATE = 0.35
_BATCH_ROWS = 300  # a step's time grows with the cube of this
_PULL_ON_SCALES = 0.5  # the precision of a normal prior on their logarithms
_SMALL_GRADIENT = 0.3  # in nats: weaker evidence moves a parameter less than a full step


def learn_distances(
    terms: np.ndarray,
    owners: np.ndarray,
    targets: np.ndarray,
    shear: float,
    n_steps: int,
    seed: int,
) -> tuple[np.ndarray, float]:
    """Return the matrix that turns terms into points, and the noise as a share of the signal.

    Terms with the same number in ``owners`` are stretched alike. Then each takes in some of the
    others, with a prior variance of ``shear`` in all, so that a sum or a difference of columns can
    count for more than either.
    Each step reads a fresh batch of rows, so the cost does not grow with the table.
    """
    (n_rows, n_terms) = terms.shape
    targets = targets - targets.mean(axis=0)
    scales = _Adam(np.zeros(owners.max(initial=0) + 1))
    mixing = _Adam(np.zeros((n_terms,) * 2))
    size = _Adam(np.zeros(()))
    noise = _Adam(np.array(np.log(_FIRST_NOISE)))
    # A batch speaks for all rows. Classes tell more than one target does, but not independently.
    evidence = max(1, n_rows / _BATCH_ROWS) * max(1, targets.shape[1] - 1) ** 0.5
    for step in range(1, n_steps + 1):
        raise_if_stopped()
        if is_overdue():
            break
        batch = permutation(n_rows, seed, 1 + step)[:_BATCH_ROWS]
        stretched = terms[batch] * np.exp(scales.value[owners] + size.value)
        points = stretched + stretched @ mixing.value if shear else stretched
        of_points, of_noise = gradients(points, targets[batch], float(np.exp(noise.value)))
        of_points *= evidence
        rate = _RATE * (1 - 0.8 * step / n_steps)
        if shear:
            of_mixing = stretched.T @ of_points + n_terms / shear * mixing.value
            of_points += of_points @ mixing.value.T
            mixing.step(of_mixing, np.vdot(of_mixing, of_mixing), rate)
        of_scales = np.bincount(owners, (of_points * stretched).sum(axis=0), len(scales.value))
        for parameter, slope in (
            (scales, of_scales + _PULL_ON_SCALES * scales.value),
            (size, of_scales.sum() + _PULL_ON_SCALES * size.value),
            (noise, np.array(evidence * of_noise)),
        ):
            parameter.step(slope, np.square(slope), rate)
    stretch = np.exp(scales.value[owners] + size.value)
    return stretch[:, None] * (np.eye(n_terms) + mixing.value), float(np.exp(noise.value))


def gradients(points: np.ndarray, targets: np.ndarray, noise: float) -> tuple[np.ndarray, float]:
    """Return the loss's gradient in the points, and in the logarithm of the noise."""
    if not targets.any():
        return np.zeros_like(points), 0.0
    # In place where it can be: these squares of the batch's size take most of the time.
    squares = np.square(points).sum(axis=1)
    distances = (-2 * points) @ points.T
    distances += squares
    distances += squares[:, None]
    np.sqrt(np.abs(distances, out=distances), out=distances)
    decays = np.exp(-distances)
    covariance = distances * decays
    covariance += decays
    np.fill_diagonal(covariance, 1 + noise + _LEAST_NOISE)
    root = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    half = lapack.dpotri(root, lower=True, overwrite_c=True)[0]
    slopes = half + half.T
    np.fill_diagonal(slopes, half.diagonal())
    solved = slopes @ targets
    slopes -= np.dot(len(points) / np.vdot(solved, targets) * solved, solved.T)
    # The similarity (1 + d) exp(-d) has the slope -exp(-d) / 2 in d².
    pulls = np.multiply(slopes, decays, out=decays)
    return pulls @ points - pulls.sum(axis=1)[:, None] * points, noise * np.trace(slopes) / 2


class _Adam:
    """An array that descends by Adam's rule, with short memories as there are few steps."""

    def __init__(self, value: np.ndarray) -> None:
        self.value = value
        self.n_steps = 0
        self.momentum = np.zeros_like(value)
        self.squares = np.zeros(())

    def step(self, gradient: np.ndarray, square: np.ndarray | float, rate: float) -> None:
        """Move against the gradient, whose ``square`` is each entry's or the sum of them all."""
        self.n_steps += 1
        self.momentum += 0.3 * (gradient - self.momentum)
        self.squares = self.squares + 0.1 * (square - self.squares)
        usual = np.sqrt(self.squares / (1 - 0.9**self.n_steps)) + _SMALL_GRADIENT
        self.value -= rate / (1 - 0.7**self.n_steps) * self.momentum / usual
