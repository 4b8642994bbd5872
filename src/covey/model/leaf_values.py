"""Leaves' values that are mostly zero, as with many classes, stored without the zeros.

Only one tree's values are ever held in full, beside those in the kernel.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from covey import _kernel
from covey.data.limits import MAX_CLASSES

_FEWEST_OUTPUTS = 16
_GREATEST_DENSITY = 0.25
# The zeros take no room in a file, so its size does not bound them. This is 32 GB.
_MOST_CELLS = 2**32


def are_sparse(trees: Sequence[_kernel.Tree], n_outputs: int) -> bool:
    """Tell from the first tree whether leaving out the zeros would save most of the room."""
    if n_outputs < _FEWEST_OUTPUTS or not trees:
        return False
    values = trees[0].distinct_values()
    is_wide = values.shape[1] == n_outputs <= MAX_CLASSES
    return is_wide and bool(np.count_nonzero(values) <= _GREATEST_DENSITY * values.size)


def dense_blocks(
    counts: np.ndarray, outputs: np.ndarray, values: np.ndarray, ends: np.ndarray, n_outputs: int
) -> Iterator[np.ndarray]:
    """Return each tree's values in turn, given how many of ``outputs`` and ``values`` a row has.

    ``ends`` says where each tree's rows end. Raise ValueError unless the arrays fit together.
    """
    starts = np.append(0, np.cumsum(counts, dtype=np.int64))
    if not (starts[-1] == len(outputs) == len(values) and outputs.max(initial=0) < n_outputs):
        raise ValueError("The leaves' values that are not zero do not fit their places.")
    if n_outputs > MAX_CLASSES or len(counts) * n_outputs > _MOST_CELLS:
        raise ValueError("The leaves have too many values: the limits are 5,000 each, and 32 GB.")
    rows = sparse.csr_array((values, outputs, starts), (len(counts), n_outputs))
    return (rows[start:end].toarray() for start, end in zip([0, *ends], ends, strict=False))
