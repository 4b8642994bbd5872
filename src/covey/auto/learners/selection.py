"""Choosing the few terms that matter among many, by forward selection."""

import math

import numpy as np

_MOST_CHOSEN = 30
_NEGLIGIBLE = 1e-10  # a share of a sum of squares that may be only rounding


def chosen_terms(
    terms: np.ndarray, targets: np.ndarray, weights: np.ndarray, n_candidates: int
) -> np.ndarray:
    """Add the term that lowers the squared error most, again and again, and keep the best start.

    That is the one of least extended BIC, which charges each term for having been the best of
    ``n_candidates``. Uneven weights count as fewer rows. Classes are fitted as indicators.
    """
    n_rows = weights.sum() ** 2 / (weights @ weights)
    roots = np.sqrt(weights)[:, None]
    terms, errors = (roots * (a - np.average(a, 0, weights)) for a in (terms, targets))
    least_sizes = _NEGLIGIBLE * np.square(terms).sum(axis=0)
    total = np.square(errors).sum()
    n_free = max(1, targets.shape[1] - 1)
    price = math.log(n_rows) + 2 * math.log(n_candidates) / n_free
    chosen = list[int]()
    criteria = [0.0]
    while total > 0 and len(chosen) < min(_MOST_CHOSEN, n_rows // 4):
        sizes = np.square(terms).sum(axis=0)
        gains = np.square(terms.T @ errors).sum(axis=1)
        gains /= np.where(sizes > least_sizes, sizes, np.inf)
        if not gains.any():
            break
        chosen.append(best := int(gains.argmax()))
        direction = terms[:, best] / math.sqrt(sizes[best])
        terms -= np.outer(direction, direction @ terms)
        errors -= np.outer(direction, direction @ errors)
        unexplained = max(np.square(errors).sum() / total, _NEGLIGIBLE)
        criteria.append(n_rows * math.log(unexplained) + price * len(chosen))
    return np.array(chosen[: np.argmin(criteria)], np.intp)
