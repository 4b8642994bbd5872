"""What each curve of a smooth model adds to its raw scores."""

import numpy as np
from scipy.spatial.distance import cdist

from covey.data.features import Features, float_columns
from covey.explain.shares import Shares
from covey.model.additive import interpolate
from covey.model.heads import DeepHead, KernelHead, gates, matern
from covey.model.leaves import Smooth

_VALUES_AT_ONCE = 1 << 17  # which stay in the cache
_LEAST_STEP = 1e-3  # of a unit's sum, or a distance; both are standardised


def curve_shares(node: Smooth, table: Features, n_reference: int) -> Shares:
    """Share the scores out among the curves. The table's first rows stand for the population.

    With no head these are the Shapley values. A head passes them on by the slopes of its units
    between the population's mean and the row (DeepLIFT; Shrikumar et al., 2017).
    """
    curves = node.curves
    sums = curves.raw(table)
    usual = sums[:n_reference].mean(axis=0)
    outputs = np.empty((table.n_rows, node.n_outputs))
    values = np.empty((len(curves.columns), *outputs.shape))
    lines = [
        (column, curves.knots[first:end], curves.effects[first:end], if_missing)
        for column, first, end, if_missing in zip(
            float_columns(table, curves.columns),
            curves.starts[:-1],
            curves.starts[1:],
            curves.missing_effects,
            strict=True,
        )
    ]
    centred = []
    for column, knots, heights, if_missing in lines:
        mean = interpolate(column[:n_reference], knots, heights, if_missing).mean(axis=0)
        centred.append((column, knots, heights - mean, if_missing - mean))
    if (head := node.head) is None:
        for own, line in zip(values, centred, strict=True):
            own[:] = interpolate(*line)
        return Shares(sums, usual, values)
    size = max(1, _VALUES_AT_ONCE // curves.n_outputs)
    for start in range(0, table.n_rows, size):
        rows = slice(start, start + size)
        if isinstance(head, KernelHead):
            outputs[rows], slopes = _kernel_slopes(head, sums[rows], usual)
        else:
            assert isinstance(head, DeepHead)
            outputs[rows], slopes = _network_slopes(head, sums[rows], usual)
        for own, line in zip(values, centred, strict=True):
            own[rows] = _along(slopes, line[0][rows], *line[1:]).T
    return Shares(outputs, head.layer().apply(usual[None])[0], values).settled()


def _along(
    slopes: np.ndarray,
    values: np.ndarray,
    knots: np.ndarray,
    heights: np.ndarray,
    if_missing: np.ndarray,
) -> np.ndarray:
    """Multiply each row's slopes by a curve's heights at its value, into (outputs, rows)."""
    if len(knots) > heights.shape[1]:
        return np.einsum("ori,ri->or", slopes, interpolate(values, knots, heights, if_missing))
    # With few knots, one matrix product for them all is several times quicker.
    at_knots = slopes @ np.vstack([heights, if_missing]).T
    places = np.interp(values, knots, np.arange(len(knots)))
    places[np.isnan(values) | np.isnan(places)] = len(knots)
    rows = np.arange(len(values))
    left = at_knots[:, rows, places.astype(np.intp)]
    return left + places % 1 * (at_knots[:, rows, np.ceil(places).astype(np.intp)] - left)


def _network_slopes(
    head: DeepHead, sums: np.ndarray, usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores, and their slopes by the sums as (outputs, rows, sums)."""
    secants = []
    for matrix, bias in zip(head.matrices, head.biases, strict=True):
        passed = sums * gates(sums)
        usually = usual * gates(usual)
        nearby = (usual + _LEAST_STEP) * gates(usual + _LEAST_STEP)
        secants.append(_secants(passed - usually, sums - usual, nearby - usually))
        sums = passed @ matrix + bias
        usual = usually @ matrix + bias
    slopes = np.eye(sums.shape[1])[:, None]
    for matrix, secant in zip(head.matrices[::-1], secants[::-1], strict=True):
        slopes = slopes @ matrix.T * secant
    return sums, slopes


def _kernel_slopes(
    head: KernelHead, points: np.ndarray, usual: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Do as `_network_slopes` does. A squared distance to L changes by (x - u)·(x + u - 2L)."""
    distances = cdist(points, head.landmarks)
    usually = cdist(usual[None], head.landmarks)
    similar = matern(distances)
    nearby = matern(np.sqrt(usually**2 + _LEAST_STEP))
    secants = _secants(
        similar - matern(usually), distances**2 - usually**2, nearby - matern(usually)
    )
    slopes = [
        (secants @ own)[:, None] * (points + usual) - 2 * secants @ (own[:, None] * head.landmarks)
        for own in head.coefficients.T
    ]
    return similar @ head.coefficients + head.intercept, np.array(slopes)


def _secants(rises: np.ndarray, runs: np.ndarray, least_rises: np.ndarray) -> np.ndarray:
    """Divide, but where a run is lost in rounding, take the rise over the least step."""
    slopes = np.tile(least_rises / _LEAST_STEP, (len(runs), 1))
    return np.divide(rises, runs, out=slopes, where=np.abs(runs) > _LEAST_STEP**2)
