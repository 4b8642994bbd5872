"""Which members are tried on a table at each level of effort, in the order that they are fitted."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from covey.auto.learners.base import SHORT_ROWS, Learner
from covey.auto.learners.derived import Derived
from covey.auto.learners.guided import Guided, Residual
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.auto.learners.splines import Bends
from covey.auto.learners.trees import TreeLearners
from covey.data.training import TrainingData
from covey.ensembles.stacking.weights import BlendLoss, Combiner
from covey.features.arithmetic import learn_arithmetic
from covey.features.date_parts import unrepeated_days
from covey.features.group_offsets import learn_group_offsets
from covey.features.key_means import learn_key_means
from covey.features.neighbours import learn_neighbours
from covey.features.rotation import learn_rotation
from covey.features.text_scores import learn_text_scores


class Effort(NamedTuple):
    """An amount of work: which members are tried, and how finely.

    A booster finds its rounds at ``trial_rate``, and is then fitted at ``rate``; if that is None,
    it stays as it came out of the trial. A small table has ``n_short_folds``, which cost little.
    """

    level: int
    n_folds: int
    n_short_folds: int
    trial_rate: float
    rate: float | None
    n_trees: int

    def folds_for(self, n_rows: int) -> int:
        """Return the number of folds for a table."""
        return self.n_short_folds if n_rows <= _ROWS_FOR_MORE_FOLDS else self.n_folds


FAST, BALANCED, BEST = range(3)
EFFORTS = {
    "fast": Effort(FAST, n_folds=4, n_short_folds=4, trial_rate=0.15, rate=None, n_trees=30),
    "balanced": Effort(
        BALANCED, n_folds=5, n_short_folds=8, trial_rate=0.25, rate=0.06, n_trees=40
    ),
    "best": Effort(BEST, n_folds=8, n_short_folds=12, trial_rate=0.2, rate=0.03, n_trees=60),
}

_ROWS_FOR_MORE_FOLDS = 5000
_SMALL_ROWS = 10_000  # beyond, a kernel adds little to the networks, and deep trees begin to pay
_LONG_ROWS = 200_000  # beyond, only boosted trees and networks still gain from the rows
_ROWS_A_COLUMN = 10  # with fewer, a ridge penalty cannot find the few columns that matter
_SHRINKAGE = 20.0  # of the weights: on few rows, the best-looking of like members was lucky

_TEXT = (learn_text_scores,)
_LEVELS = (learn_key_means, *_TEXT)
_FEW_CROSSES = (partial(learn_key_means, n_pairs=8), *_TEXT)
_CROSSES = (partial(learn_key_means, n_pairs=40, n_triples=20, of_numbers=True), *_TEXT)
_ARITHMETIC = (
    partial(learn_arithmetic, n_pairs=40, n_triples=20),
    partial(learn_group_offsets, most=8),
)
_SPACE = (learn_neighbours, learn_rotation)
_SLANTS = (learn_rotation, partial(learn_arithmetic, n_pairs=10, n_triples=0))
_NEAR_CROSSES = (partial(learn_key_means, n_pairs=8, of_numbers=True), learn_neighbours, *_TEXT)
_A_LITTLE_OF_ALL = (*_LEVELS, learn_neighbours, partial(learn_arithmetic, n_pairs=8, n_triples=2))


class _Entry(NamedTuple):
    """A member, the least level of effort at which it is tried, and whether it suits the table."""

    name: str
    learner: Learner
    least_effort: int = FAST
    suits: bool = True


def recipe(
    effort: Effort, data: TrainingData, for_median: bool = False, has_text: bool = False
) -> dict[str, Learner]:
    """Return the members by name, the most useful first. The very first is cheap and safe.

    ``for_median`` adds a member that minimises absolute error.
    """
    n_rows = data.n_rows
    trees = TreeLearners(data, effort.trial_rate, effort.rate, effort.n_trees)
    skewed = is_skewed(data)
    few_classes = not trees.has_many_classes
    is_number = data.classes is None
    is_small = n_rows <= _SMALL_ROWS
    not_long = n_rows <= _LONG_ROWS
    n_ordered = int(np.count_nonzero(data.features.schema.n_categories == 0))
    has_amounts = n_ordered > 1
    is_wide = n_rows <= min(_ROWS_A_COLUMN * n_ordered, 2 * SHORT_ROWS)
    if_short = FAST if n_rows <= SHORT_ROWS else BALANCED
    splines = Ridge(8 if few_classes else 2, multiplicative=skewed)
    random_cuts = trees.random_cuts()
    guided = Guided(trees.leafwise(leaves=2 / 3, column_share=0.25), skewed)
    residual = Residual(trees.leafwise(loss="poisson" if skewed else "squared_error"), skewed)
    median = trees.leafwise(loss="absolute_error", min_samples_leaf=20)
    deep = trees.leafwise(leaves=3, column_share=0.5)
    networks = _Networks.of(data, effort, skewed)
    entries = [
        _Entry("splines", splines),
        _Entry("median_boosting", median, FAST, for_median),
        _Entry("leafwise_boosting", trees.leafwise()),
        _Entry("crosses_boosting", Derived(random_cuts, _CROSSES)),
        _Entry("arithmetic_boosting", Derived(random_cuts, _ARITHMETIC), FAST, has_amounts),
        _Entry("neighbours_boosting", Derived(random_cuts, _SPACE), FAST, has_amounts and not_long),
        _Entry(
            "text_splines", Derived(splines, _TEXT), FAST if data.free_text else BALANCED, has_text
        ),
        _Entry("extra_trees", Derived(trees.extra_trees(), _SLANTS), FAST, not_long),
        _Entry(
            "symmetric_boosting", Derived(trees.symmetric(), _FEW_CROSSES), BALANCED, few_classes
        ),
        _Entry("deep_network", Derived(networks.deep, _LEVELS), BALANCED),
        _Entry("network", networks.gentle, BALANCED if few_classes else FAST),
        _Entry("linear", Ridge(0), if_short, not_long),
        _Entry("kernel", Kernel(300), BALANCED if is_small else BEST, not_long),
        _Entry("guided_boosting", guided, BALANCED, few_classes and not_long),
        _Entry("residual_boosting", residual, BALANCED, is_number),
        _Entry(
            "shallow_boosting",
            Derived(trees.shallow(), _LEVELS),
            BALANCED,
            few_classes and not_long,
        ),
        _Entry(
            "deep_boosting",
            Derived(deep, _NEAR_CROSSES),
            BEST if is_small else BALANCED,
            few_classes,
        ),
        _Entry(
            "derived_network", Derived(networks.derived, _A_LITTLE_OF_ALL), BALANCED, has_amounts
        ),
        _Entry("wide_network", Derived(networks.wide, _LEVELS), BEST),
        _Entry("random_forest", trees.random_forest(), BEST, not_long),
        _Entry("sparse_linear", Ridge(0, selective=True), if_short, is_wide),
    ]
    tried = (one for one in entries if one.suits and one.least_effort <= effort.level)
    return {entry.name: entry.learner for entry in tried}


class _Networks(NamedTuple):
    """Networks that differ in how much they will bend to the rows."""

    gentle: Network
    deep: Network
    derived: Network
    wide: Network

    @classmethod
    def of(cls, data: TrainingData, effort: Effort, skewed: bool) -> "_Networks":
        is_long = data.n_rows > _LONG_ROWS
        network = partial(Network, multiplicative=skewed, ignored=unrepeated_days(data.features))
        gentle = network(
            widths=(64, 64),
            most_steps=4000 if is_long else 800,
            rate=0.005,
            decay=0.8,
            bends=Bends(10),
        )
        deep = network(
            widths=(96, 96, 96),
            most_steps=4000 if is_long or effort.level == BEST else 1500,
            rate=0.01,
            decay=0.1,
            bends=Bends(12, 1.5, 48),
            dropout=0.03,
            preconditioned=True,
        )
        derived = replace(deep, widths=(64, 64), bends=Bends(4, 1.5, 48), dropout=0.1)
        wide = replace(deep, widths=(128, 128, 128), decay=0.3, dropout=0.15)
        return cls(gentle, deep, derived, wide)


def combiner_for(loss: BlendLoss) -> Combiner:
    """Return the way in which the members get their weights."""
    return Combiner(loss, shrinkage=_SHRINKAGE)


def is_skewed(data: TrainingData) -> bool:
    """Tell whether the target is an amount with a long upper tail, as when its causes multiply."""
    if data.classes is not None or data.y.min() < 0 or data.y.std() <= 0.1 * data.y.mean():
        return False
    return bool(np.mean(((data.y - data.y.mean()) / data.y.std()) ** 3) > 1)
