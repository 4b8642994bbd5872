"""The boosting rounds."""

from dataclasses import dataclass

import numpy as np

from covey import _kernel
from covey.data.features import Features
from covey.data.limits import MAX_LEVELS
from covey.data.training import TrainingData
from covey.ensembles.boosting.constraints import for_derived_columns
from covey.ensembles.boosting.settings import Settings
from covey.ensembles.boosting.thinning import care_at
from covey.features.target_statistics import TargetStatistics, learn_statistics
from covey.model.tree_set import Tree, TreeSet
from covey.objectives.losses import Loss
from covey.objectives.offsets import best_start, without_offset
from covey.resampling.seeds import derive_seed
from covey.trees.binning import add_rounds, add_trees, bin_table

# With no signal at all, the best subset of k levels gains about 2k/π times what one random split
# does. Charging a quarter more than that keeps columns of many levels from fitting noise.
_LEVEL_COST = 0.8
# Bins are kept by row and by column. Beyond this, memory matters more than the last few percent.
_MOST_CELLS_KEPT_TWICE = 2**26


@dataclass(frozen=True)
class Problem:
    """What all the boosters of one fit have in common."""

    data: TrainingData
    loss: Loss
    settings: Settings
    directions: np.ndarray | None
    interactions: list[set[int]]
    seed: int


@dataclass(frozen=True)
class Binned:
    """The table as the trees see it: with target statistics, if any, and as bins."""

    statistics: TargetStatistics | None
    features: Features
    table: _kernel.BinnedTable


def bin_problem(
    problem: Problem, rows: np.ndarray, n_threads: int, binning: _kernel.Binning | None = None
) -> Binned:
    """Bin all rows, with target statistics that are learnt from ``rows`` alone."""
    data = problem.data
    settings = problem.settings
    statistics = None
    features = data.features
    if settings.categorical_method == "target":
        smoothing = settings.categorical_smoothing
        rates = without_offset(data, problem.loss)
        statistics, features = learn_statistics(rates, rows, smoothing, problem.seed)
    table = bin_table(
        features,
        settings.max_bins,
        n_threads,
        binning=binning,
        for_gradients=True,
        bundle=settings.bundle_features,
    )
    if features.n_rows * features.schema.n_columns > _MOST_CELLS_KEPT_TWICE:
        table.keep_only_tiles()
    return Binned(statistics, features, table)


def first_scores(start: np.ndarray, data: TrainingData) -> np.ndarray:
    """Return the raw scores before any tree, as (scores, rows)."""
    raw = np.repeat(start[:, None], data.n_rows, axis=1)
    return raw if data.offset is None else raw + data.offset


class Booster:
    """Boosts on some rows of a table, and keeps the raw scores of all its rows up to date.

    Attributes
    ----------
    start : ndarray of shape (scores,)
        The raw scores before the first round.
    raw : ndarray of shape (scores, rows)
        The raw scores now.
    trees : list of Tree
        A tree for each score, round after round.
    """

    def __init__(
        self, problem: Problem, binned: Binned, rows: np.ndarray, pool: _kernel.Pool
    ) -> None:
        data = problem.data
        self.problem = problem
        self.binned = binned
        self.pool = pool
        self.rows = rows.astype(np.uint32, copy=False)
        own = slice(None) if len(rows) == data.n_rows else rows
        self.start = best_start(data, problem.loss, own)
        self.raw = first_scores(self.start, data)
        self.trees: list[Tree] = []
        self._loss = problem.loss.on_rows(data.y, data.groups, rows)
        self._derivatives = np.ones((2, *self.raw.shape))
        self._leaves = np.empty(data.n_rows, np.uint32)
        sources = np.arange(data.features.schema.n_columns)
        if binned.statistics is not None:
            sources = binned.statistics.sources(sources)
        self._directions = (
            [] if problem.directions is None else problem.directions[sources].tolist()
        )
        self._most_levels = min(MAX_LEVELS, int(binned.features.schema.n_categories.max()))
        self._grower = self._make_grower(sources)
        self._side_by_side = None
        has_many = len(self.start) >= 3 * pool.size - 1  # Else threads idle as each round ends.
        if has_many and problem.loss.leaf_quantiles is None and data.shard.is_whole:
            self._side_by_side = _kernel.SideBySide(self._grower, pool)
        # The kernel also rounds gradients at random, which must not make a plain fit vary by seed.
        self._tree_seed = ~problem.seed % 2**64 if problem.settings.has_random_trees else 0

    @property
    def n_rounds(self) -> int:
        """The number of rounds so far."""
        return len(self.trees) // len(self.start)

    def resume(self, start: np.ndarray, trees: TreeSet, n_threads: int) -> None:
        """Take up the rounds of an earlier fit."""
        self.start = start
        self.trees = list(trees.trees)
        self.raw = first_scores(start, self.problem.data)
        add_trees(self.raw, trees, self.binned.features, n_threads)

    def repeat_round(self, trees: list[Tree]) -> list[Tree]:
        """Take the trees that `add_round` would grow."""
        add_rounds(self.raw, trees, self.binned.table, self.pool)
        self.trees += trees
        return trees

    def add_round(self) -> list[Tree]:
        """Grow a tree for each score, which takes a small Newton step on the loss."""
        problem = self.problem
        loss = self._loss.at_round(problem.data.y, self.raw, self.rows)
        self._derive(loss)
        sample = self._sample(derive_seed(problem.seed, self.n_rounds))
        care = care_at(self.n_rounds, problem.settings, self._most_levels)
        n_scores = len(self.start)
        seeds = [derive_seed(self._tree_seed, len(self.trees) + at) for at in range(n_scores)]
        if self._side_by_side is None:
            trees = [self._add_tree(loss, at, sample, seed, care) for at, seed in enumerate(seeds)]
        else:
            gradients, hessians = self._derivatives
            rate = problem.settings.learning_rate
            trees = self._side_by_side.add_round(
                gradients, hessians, sample, rate, seeds, care, self.raw
            )
        self.trees += trees
        return trees

    def _add_tree(self, loss: Loss, score: int, sample: np.ndarray, seed: int, care: float) -> Tree:
        gradients, hessians = self._derivatives[:, score]
        rate = self.problem.settings.learning_rate
        tree = self._grower.grow(gradients, hessians, sample, rate, seed, self._leaves, care)
        if (levels := loss.leaf_quantiles) is not None:
            zone = loss.quadratic_zone
            tree = self._with_quantile_leaves(tree, score, levels[score], zone, sample)
        _kernel.add_leaf_values(tree, self._leaves, self.raw[score], self.pool)
        return tree

    def _derive(self, loss: Loss) -> None:
        data = self.problem.data
        is_rescaled = data.weights is not None or self.problem.settings.sampling == "goss"
        if is_rescaled:
            self._derivatives[1] = 1
        loss.derive(data.y, self.raw, self._derivatives, self.pool)
        loss.check(self._derivatives, data.shard)
        if data.weights is not None:
            self._derivatives *= data.weights

    def _sample(self, seed: int) -> np.ndarray:
        share = self.problem.settings.subsample
        if share == 1:
            return self.rows
        shard = self.problem.data.shard.in_kernel
        if self.problem.settings.sampling == "uniform":
            return _kernel.sample_uniformly(self.rows, share, seed, shard)
        gradients, hessians = self._derivatives
        top = share * 2 / 3
        others = share / 3
        return _kernel.sample_one_side(
            self.rows, top, others, seed, gradients, hessians, self.pool, shard
        )

    def _with_quantile_leaves(
        self, tree: Tree, score: int, level: float, zone: float, sample: np.ndarray
    ) -> Tree:
        # These losses' hessians are the rows' weights, sampling included.
        residuals = self.problem.data.y - self.raw[score]
        weights = self._derivatives[1, score]
        steps = _kernel.leaf_quantiles(
            residuals, weights, sample, self._leaves, tree.n_leaves, level, self.pool
        )
        if zone:
            steps = self._towards_means(steps, residuals, weights, zone, sample)
        tree = tree.with_distinct_values(self.problem.settings.learning_rate * steps[:, None])
        return _kernel.restore_monotonicity(tree, self._directions) if self._directions else tree

    def _towards_means(
        self,
        steps: np.ndarray,
        residuals: np.ndarray,
        weights: np.ndarray,
        zone: float,
        sample: np.ndarray,
    ) -> np.ndarray:
        """Give each leaf the Newton step of its residuals, clipped to ``zone`` around its step."""
        settings = self.problem.settings
        leaves = self._leaves[sample]
        clipped = residuals[sample].clip(steps[leaves] - zone, steps[leaves] + zone)
        sums = np.bincount(leaves, clipped * weights[sample], len(steps))
        sums -= sums.clip(-settings.l1_regularization, settings.l1_regularization)
        totals = np.bincount(leaves, weights[sample], len(steps)) + settings.l2_regularization
        return np.divide(sums, totals, out=np.zeros(len(steps)), where=totals > 0)

    def _make_grower(self, sources: np.ndarray) -> _kernel.GradientGrower:
        settings = self.problem.settings
        interactions = for_derived_columns(self.problem.interactions, sources)
        limits = _kernel.Limits(
            settings.max_depth,
            settings.max_leaf_nodes,
            min_split_rows=2,
            min_leaf_rows=settings.min_samples_leaf,
            shallow_first=settings.grow_policy == "depthwise",
        )
        return _kernel.GradientGrower(
            self.binned.table,
            self.pool,
            limits,
            symmetric=settings.grow_policy == "symmetric",
            random_thresholds=settings.splitter == "random",
            l1=settings.l1_regularization,
            l2=settings.l2_regularization,
            max_step=self.problem.loss.max_step,
            min_hessian=settings.min_child_weight,
            min_gain=settings.min_split_gain,
            category_smoothing=settings.categorical_smoothing,
            category_cost=_LEVEL_COST if settings.categorical_smoothing else 0,
            share_per_tree=settings.max_features_per_tree,
            share_per_split=settings.max_features,
            directions=self._directions,
            interactions=list(map(sorted, interactions)),
        )
