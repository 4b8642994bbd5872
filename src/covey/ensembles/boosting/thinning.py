"""How many rows a tree's splits need. The kernel draws them, and the leaves are fitted to all."""

import math

from covey.ensembles.boosting.settings import Settings

_CARE = 40.0  # Chosen to cost about 0.5% of the loss at 100 trees.
_BY_LEVEL = 1.4  # A tree that splits whole levels has smaller nodes than its leaves suggest.
_FIRST_SHARE = 0.2
_SETTLED = 8.0  # in rounds times the learning rate
_LEVELS_LIKE_A_NUMBER = 100


def care_at(n_rounds: int, settings: Settings, most_levels: int) -> float:
    """Return the rows that the next trees should keep, over √(rows × leaves).

    Early splits are plain to see, and later trees mend their errors. The subset of a category's
    levels that seems best follows more noise, the more levels there are.
    """
    if not settings.thin_rows:
        return math.inf
    share = min(1.0, _FIRST_SHARE + n_rounds * settings.learning_rate / _SETTLED)
    if settings.grow_policy == "depthwise":
        share *= _BY_LEVEL
    return _CARE * share * math.sqrt(max(1.0, most_levels / _LEVELS_LIKE_A_NUMBER))
