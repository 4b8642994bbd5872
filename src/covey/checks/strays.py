"""A few values that stand far apart from all the others, as a typo or a code for "missing" does.

A long tail thins out by steps, whereas strays lie beyond a gap. So the test is for a gap, which
spares amounts such as prices and claims.
"""

import numpy as np

_GAP = 10
# However small their share, so many rows may be strays, unless that is over a tenth of all.
_ALWAYS_FEW = 3
_FEWEST_OTHERS = 5


def find_strays(values: np.ndarray, most_share: float) -> np.ndarray:
    """Return the positions of the strays among finite values, the farthest first.

    Each is over ten times as far from the median as any value that is no stray.
    """
    n_values = len(values)
    most = min(max(_ALWAYS_FEW, int(most_share * n_values)), n_values // 10)
    if most == 0:
        return np.empty(0, np.intp)
    median = np.partition(values, n_values // 2)[n_values // 2]
    distances = np.abs(values / 2 - median / 2)  # halved, so that none overflows
    top = np.sort(np.partition(distances, -most - 1)[-most - 1 :])[::-1]
    counts = np.arange(1, most + 1)
    # Where nearly all values are equal, the others are the data and not strays.
    has_others = np.count_nonzero(distances) - counts >= np.maximum(counts, _FEWEST_OTHERS)
    gaps = np.flatnonzero((top[:-1] / _GAP > top[1:]) & has_others)
    if len(gaps) == 0:
        return gaps
    strays = np.flatnonzero(distances >= top[gaps[-1]])
    return strays[np.argsort(-distances[strays], kind="stable")]
