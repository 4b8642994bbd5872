"""Which members are tried on a table at each level of effort, in the order that they are fitted."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from covey.auto.learners.base import SHORT_ROWS, Learner
from covey.auto.learners.derived import Derived
from covey.auto.learners.guided import Guided, Residual, cautious_splines
from covey.auto.learners.kernel import Kernel
from covey.auto.learners.network import Network
from covey.auto.learners.ridge import Ridge
from covey.auto.learners.shifted import Shifted
from covey.auto.learners.splines import Bends
from covey.auto.learners.trees import TreeLearners
from covey.data.training import TrainingData
from covey.features.arithmetic import learn_arithmetic
from covey.features.date_parts import unrepeated_days
from covey.features.group_offsets import learn_group_offsets
from covey.features.key_means import learn_key_means
from covey.features.neighbours import learn_neighbours
from covey.features.rotation import learn_rotation
from covey.features.text_scores import learn_text_scores
from covey.objectives.losses import AbsoluteError, Loss, Pinball, Tweedie


class Budget(NamedTuple):
    """An amount of work: which members are tried, and how finely.

    A booster finds its rounds at ``trial_rate``, and is then fitted at ``rate``; if that is None,
    it stays as it came out of the trial. A small table has ``n_short_folds``, which cost little.
    If it ``has_short_heats``, members are dropped there too, on the evidence of few rows.
    """

    level: int
    n_folds: int
    n_short_folds: int
    trial_rate: float
    rate: float | None
    n_trees: int
    has_short_heats: bool = False

    def folds_for(self, n_rows: int) -> int:
        """Return the number of folds for a table."""
        return self.n_short_folds if n_rows <= _ROWS_FOR_MORE_FOLDS else self.n_folds


FAST, BALANCED, BEST = range(3)
EFFORTS = {
    "fast": Budget(FAST, n_folds=4, n_short_folds=4, trial_rate=0.15, rate=None, n_trees=30),
    "balanced": Budget(
        BALANCED,
        n_folds=5,
        n_short_folds=8,
        trial_rate=0.25,
        rate=0.06,
        n_trees=40,
        has_short_heats=True,
    ),
    "best": Budget(BEST, n_folds=8, n_short_folds=12, trial_rate=0.2, rate=0.03, n_trees=60),
}

_ROWS_FOR_MORE_FOLDS = 5000
_TINY_ROWS = 100  # so few cannot tell like members apart
_SMALL_ROWS = 10_000  # beyond, a kernel adds little to the networks, and deep trees begin to pay
_LONG_ROWS = 200_000  # beyond, only boosted trees and networks still gain from the rows
_ROWS_A_COLUMN = 10  # with fewer, a ridge penalty cannot find the few columns that matter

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
_MORE_CROSSES = (partial(learn_key_means, n_pairs=20, n_triples=8, of_numbers=True), *_TEXT)
_ALL = (*_MORE_CROSSES, *_SPACE, partial(learn_arithmetic, n_pairs=20, n_triples=8))
_A_LITTLE_OF_ALL = (*_LEVELS, learn_neighbours, partial(learn_arithmetic, n_pairs=8, n_triples=2))


class _Entry(NamedTuple):
    """A member, the least level of effort at which it is tried, and whether it suits the table."""

    name: str
    learner: Learner
    least_effort: int = FAST
    suits: bool = True


class _Aim(NamedTuple):
    """What a loss asks of the members.

    Attributes
    ----------
    objective : dict
        The boosters' parameters that name it.
    own_power : float or None
        Its power, if it is a Tweedie loss.
    power : float or None
        The same, or 1 for a skewed target: that of the smooth members whose effects multiply.
    quantile : Pinball or None
        The loss, if it is that of a quantile. Means do well enough for absolute error.
    """

    objective: dict[str, Any]
    own_power: float | None
    power: float | None
    quantile: Pinball | None

    @classmethod
    def of(cls, data: TrainingData, loss: Loss | None) -> "_Aim":
        if isinstance(loss, Tweedie):
            return cls(
                {"loss": "tweedie", "tweedie_power": loss.power}, loss.power, loss.power, None
            )
        power = 1.0 if is_skewed(data) else None
        if type(loss) is Pinball:
            return cls({"loss": "quantile", "quantile": loss.levels[0]}, None, power, loss)
        return cls({}, None, power, None)

    def smooth(self, learner: Learner) -> Learner:
        return learner if self.quantile is None else Shifted(learner, self.quantile)

    def residual(self, trees: TreeLearners) -> Learner:
        if self.power is None or self.quantile is not None:
            return Residual(trees.leafwise(), cautious_splines(None))
        booster = trees.leafwise(loss="tweedie", tweedie_power=self.power)
        return Residual(booster, cautious_splines(self.power))


def recipe(
    budget: Budget,
    data: TrainingData,
    loss: Loss | None = None,
    has_text: bool = False,
    unlearnt: tuple[int, ...] = (),
) -> dict[str, Learner]:
    """Return the members by name, the most useful first. The very first is cheap and safe.

    ``unlearnt`` has the positions of the columns that are blank while the members are fitted.
    """
    n_rows = data.n_rows
    aim = _Aim.of(data, loss)
    trees = TreeLearners(data, budget.trial_rate, budget.rate, budget.n_trees, aim.objective)
    derived = partial(Derived, ignored=unlearnt)
    for_mean = aim.quantile is None
    few_classes = not trees.has_many_classes
    is_number = data.classes is None
    is_small = n_rows <= _SMALL_ROWS
    not_long = n_rows <= _LONG_ROWS
    n_ordered = int(np.count_nonzero(data.features.schema.n_categories == 0))
    has_amounts = n_ordered > 1
    is_wide = n_rows <= min(_ROWS_A_COLUMN * n_ordered, 2 * SHORT_ROWS)
    if_short = FAST if n_rows <= SHORT_ROWS else BALANCED
    unless_tiny = BEST if n_rows <= _TINY_ROWS else BALANCED
    splines = aim.smooth(Ridge(8 if few_classes else 2, aim.power))
    random_cuts = trees.random_cuts()
    guided = Guided(trees.leafwise(leaves=2 / 3, column_share=0.25), cautious_splines(aim.power))
    residual = aim.residual(trees)
    median = trees.leafwise(loss="absolute_error", min_samples_leaf=20)
    deep = trees.leafwise(leaves=3, column_share=0.5)
    networks = _Networks.of(data, budget, aim)
    entries = [
        _Entry("splines", splines),
        _Entry("median_boosting", median, FAST, isinstance(loss, AbsoluteError)),
        _Entry("leafwise_boosting", trees.leafwise()),
        _Entry("crosses_boosting", derived(random_cuts, _CROSSES)),
        _Entry("arithmetic_boosting", derived(random_cuts, _ARITHMETIC), FAST, has_amounts),
        _Entry("neighbours_boosting", derived(random_cuts, _SPACE), FAST, has_amounts and not_long),
        _Entry(
            "text_splines", derived(splines, _TEXT), FAST if data.free_text else BALANCED, has_text
        ),
        _Entry("extra_trees", derived(trees.extra_trees(), _SLANTS), FAST, not_long and for_mean),
        _Entry(
            "symmetric_boosting", derived(trees.symmetric(), _FEW_CROSSES), unless_tiny, few_classes
        ),
        _Entry("deep_network", derived(networks.deep, _LEVELS), unless_tiny),
        _Entry("network", networks.gentle, BALANCED if few_classes else FAST),
        _Entry("linear", aim.smooth(Ridge(0, aim.own_power)), if_short, not_long),
        _Entry(
            "kernel",
            aim.smooth(Kernel(300, power=aim.own_power)),
            BALANCED if is_small else BEST,
            not_long,
        ),
        _Entry("guided_boosting", guided, unless_tiny, few_classes and not_long),
        _Entry("residual_boosting", residual, BALANCED, is_number),
        _Entry(
            "shallow_boosting",
            derived(trees.shallow(), _LEVELS),
            unless_tiny,
            few_classes and not_long,
        ),
        _Entry(
            "deep_boosting", derived(deep, _NEAR_CROSSES), BALANCED, few_classes and not is_small
        ),
        _Entry(
            "derived_network", derived(networks.derived, _A_LITTLE_OF_ALL), BALANCED, has_amounts
        ),
        _Entry("derived_boosting", derived(trees.leafwise(column_share=0.2), _ALL), BEST),
        _Entry("crosses_network", derived(networks.cautious, _MORE_CROSSES), BEST),
        _Entry("random_boosting", trees.large_random_cuts(), BEST),
        _Entry("bent_kernel", aim.smooth(Kernel(600, 30, 0.0, aim.own_power)), BEST, is_small),
        _Entry("wide_network", derived(networks.wide, _LEVELS), BEST),
        _Entry("random_forest", trees.random_forest(), BEST, not_long and for_mean),
        _Entry(
            "sparse_linear", aim.smooth(Ridge(0, aim.own_power, selective=True)), if_short, is_wide
        ),
    ]
    tried = (one for one in entries if one.suits and one.least_effort <= budget.level)
    return {entry.name: entry.learner for entry in tried}


class _Networks(NamedTuple):
    """Networks that differ in how much they will bend to the rows."""

    gentle: Learner
    deep: Learner
    derived: Learner
    cautious: Learner
    wide: Learner

    @classmethod
    def of(cls, data: TrainingData, budget: Budget, aim: _Aim) -> "_Networks":
        is_long = data.n_rows > _LONG_ROWS
        network = partial(Network, power=aim.power, ignored=unrepeated_days(data.features))
        gentle = network(
            widths=(64, 64),
            most_steps=4000 if is_long else 800,
            rate=0.005,
            decay=0.8,
            bends=Bends(10),
        )
        deep = network(
            widths=(96, 96, 96),
            most_steps=4000 if is_long or budget.level == BEST else 1500,
            rate=0.01,
            decay=0.1,
            bends=Bends(12, 1.5, 48),
            dropout=0.03,
            preconditioned=True,
        )
        derived = replace(deep, widths=(64, 64), bends=Bends(4, 1.5, 48), dropout=0.1)
        cautious = replace(deep, decay=0.3, dropout=0.15)
        wide = replace(cautious, widths=(128, 128, 128))
        return cls(*map(aim.smooth, (gentle, deep, derived, cautious, wide)))


def is_skewed(data: TrainingData) -> bool:
    """Tell whether the target is an amount with a long upper tail, as when its causes multiply."""
    if data.classes is not None or data.y.min() < 0 or data.y.std() <= 0.1 * data.y.mean():
        return False
    return bool(np.mean(((data.y - data.y.mean()) / data.y.std()) ** 3) > 1)
