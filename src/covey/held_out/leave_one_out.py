"""Leave-one-out predictions of least squares and ridge, from a single fit.

Without row i, the residual at that row is eᵢ / (1 - hᵢ), where eᵢ is its residual in the fit on all
rows and its leverage hᵢ is wᵢ xᵢᵀ (XᵀWX + αI)⁻¹ xᵢ.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures, StandardScaler

from covey.model.description import outputs

_MAX_SPARSE_COLUMNS = 4000
_ROWS_AT_ONCE = 1024
# Nearer to 1 than this, a leverage has too few correct digits to divide by.
_MAX_LEVERAGE = 1 - 1e-6
# Iterative and single-precision solvers get this close, as a share of the residuals' size.
_SOLVER_TOLERANCE = 0.01


def has_shortcut(member: Any) -> bool:
    """Tell whether a member is least squares or ridge, after steps that learn nothing from rows."""
    from sklearn.linear_model import LinearRegression, Ridge

    *steps, model = _steps(member)
    if not isinstance(model, LinearRegression | Ridge) or model.positive:
        return False
    if isinstance(model, LinearRegression) and model.fit_intercept and steps:
        # Least squares with an intercept undoes any shift and scale of its columns.
        steps = steps[:-1] if type(steps[-1]) is StandardScaler else steps
    return all(map(_is_fixed, steps))


def leave_one_out(member: Any, X: Any, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each row's prediction without that row, given the member fitted on all of them.

    NaN marks the rows for which the formula fails, and which need a fit of their own.
    """
    *steps, model = _steps(member)
    design = member[:-1].transform(X) if steps else X
    weights = np.ones(len(y)) if weights is None else weights
    centring = model.fit_intercept * weights / weights.sum()
    centred = y - centring @ y
    smooth = _smooth_sparse if sparse.issparse(design) else _smooth_dense
    fitted, leverages = smooth(design, centred, weights, centring, model)
    residuals = centred - fitted
    leverages = leverages + centring
    leverages[leverages > _MAX_LEVERAGE] = np.nan
    disagreement = np.abs(y - outputs(member, X, None) - residuals).mean()
    if disagreement > _SOLVER_TOLERANCE * np.abs(residuals).mean() + 1e-6 * np.abs(centred).mean():
        leverages[:] = np.nan  # a subclass that does something else, or a solver that gave up
    return y - residuals / (1 - leverages)


def _steps(member: Any) -> list[Any]:
    return [step for _, step in member.steps] if isinstance(member, Pipeline) else [member]


def _is_fixed(step: Any) -> bool:
    from sklearn.compose import ColumnTransformer

    if type(step) is ColumnTransformer:
        parts = [(part, columns) for _, part, columns in step.transformers]
        return _is_fixed(step.remainder) and all(_is_fixed(p) and not callable(c) for p, c in parts)
    if type(step) is Pipeline:
        return all(map(_is_fixed, _steps(step)))
    return step is None or type(step) in (str, PolynomialFeatures, FunctionTransformer)


def _penalty(model: Any) -> float:
    return float(np.ravel(getattr(model, "alpha", 0.0))[0])


def _smooth_dense(
    design: Any, y: np.ndarray, weights: np.ndarray, centring: np.ndarray, model: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the fitted values and the leverages, both without the intercept's part."""
    matrix = np.asarray(design, dtype=float)
    roots = np.sqrt(weights)
    scaled = (matrix - centring @ matrix) * roots[:, None]
    basis, values, _ = np.linalg.svd(scaled, full_matrices=False)
    rank = np.count_nonzero(values > values[0] * max(matrix.shape) * np.finfo(float).eps)
    rank = min(rank, getattr(model, "rank_", rank))
    basis = basis[:, :rank] / np.hypot(1, np.sqrt(_penalty(model)) / values[:rank])
    return basis @ (basis.T @ (roots * y)) / roots, np.square(basis).sum(axis=1)


def _smooth_sparse(
    design: Any, y: np.ndarray, weights: np.ndarray, centring: np.ndarray, model: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Do the same through the columns' products, so that the rows stay sparse."""
    if design.shape[1] > _MAX_SPARSE_COLUMNS:
        return y, np.ones(len(y))
    matrix = sparse.csr_array(design, dtype=float)
    mean = centring @ matrix
    products = (matrix.T @ matrix.multiply(weights[:, None])).toarray()
    values, vectors = np.linalg.eigh(products - weights.sum() * np.outer(mean, mean))
    real = values > products.max() * max(matrix.shape) * np.finfo(float).eps
    whiten = vectors[:, real] / np.sqrt(values[real] + _penalty(model))
    slopes = whiten @ ((weights * y) @ matrix @ whiten)
    centre = mean @ whiten
    blocks = (matrix[at : at + _ROWS_AT_ONCE] for at in range(0, len(y), _ROWS_AT_ONCE))
    lengths = np.concatenate([np.square(block @ whiten - centre).sum(axis=1) for block in blocks])
    return matrix @ slopes - mean @ slopes, weights * lengths
