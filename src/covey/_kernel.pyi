import enum
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, overload

import numpy as np

# cpp/python/runtime.cpp

class Pool:
    def __init__(self, n_threads: int) -> None: ...
    @property
    def size(self) -> int: ...
    def close(self) -> None: ...

class StopFlag:
    def set(self) -> None: ...

def watch(flag: StopFlag | None) -> None: ...
def use_avx2(wanted: bool, /) -> bool: ...

# cpp/python/resampling.cpp

def splitmix(seed: int, index: int, /) -> int: ...

class Choice(enum.Enum):
    WITH_REPLACEMENT = 0
    WITHOUT_REPLACEMENT = 1
    IN_TURN = 2

class Sampler:
    def __init__(
        self,
        n_rows: int,
        choice: Choice,
        n_units: np.ndarray,
        n_draws: np.ndarray,
        begin: np.ndarray,
        end: np.ndarray,
        order: np.ndarray,
        /,
    ) -> None: ...
    def rows(self, seed: int, first: int, n_resamples: int, size: int, /) -> np.ndarray: ...
    def counts(self, seed: int, index: int, /) -> np.ndarray: ...
    def sums(self, seed: int, columns: np.ndarray, pool: Pool, out: np.ndarray) -> None: ...
    def quantiles(
        self,
        seed: int,
        values: np.ndarray,
        order: np.ndarray,
        level: float,
        pool: Pool,
        out: np.ndarray,
    ) -> None: ...
    def areas(
        self,
        seed: int,
        under_roc: bool,
        positives: np.ndarray,
        positive_weights: np.ndarray,
        negatives: np.ndarray,
        negative_weights: np.ndarray,
        places: np.ndarray,
        pool: Pool,
        out: np.ndarray,
    ) -> None: ...

# cpp/python/binning.cpp

class RawTable:
    @staticmethod
    def from_matrix(matrix: np.ndarray, /) -> RawTable: ...
    @staticmethod
    def from_columns(columns: Sequence[np.ndarray], /) -> RawTable: ...
    @staticmethod
    def from_sparse(
        row_start: np.ndarray, columns: np.ndarray, values: np.ndarray, n_columns: int, /
    ) -> RawTable: ...

class Binning:
    n_columns: int
    def __init__(self, kinds: np.ndarray, n_bins: np.ndarray, edges: np.ndarray, /) -> None: ...
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

class BinnedTable:
    binning: Binning
    n_rows: int
    informative: np.ndarray
    def __init__(
        self,
        table: RawTable,
        n_levels: np.ndarray,
        max_bins: int,
        for_gradients: bool,
        bundle: bool,
        binning: Binning | None,
        pool: Pool,
    ) -> None: ...
    def keep_only_tiles(self) -> None: ...

# cpp/python/shards.cpp

class Shard:
    @overload
    def __init__(self) -> None: ...
    @overload
    def __init__(
        self,
        positions: np.ndarray,
        n_rows_in_all: int,
        all_reduce: Callable[[np.ndarray, Literal["sum", "max"]], np.ndarray],
    ) -> None: ...
    def sums(self, values: np.ndarray, codes: np.ndarray | None, n_codes: int) -> np.ndarray: ...

def rows_for_edges(n_rows: int, max_bins: int, /) -> np.ndarray: ...
def binning_of_sample(
    sample: RawTable,
    n_levels: np.ndarray,
    max_bins: int,
    tallies: Mapping[int, tuple[RawTable, np.ndarray]],
    /,
) -> tuple[Binning, list[float]]: ...
def write_bins(binning: Binning, table: RawTable, narrow: np.ndarray, wide: np.ndarray) -> None: ...
def empty_table(
    binning: Binning, n_rows: int, nonzero_share: Sequence[float], /
) -> BinnedTable: ...
def append_bins(table: BinnedTable, narrow: np.ndarray, wide: np.ndarray, /) -> None: ...
def finish_table(table: BinnedTable, shard: Shard, bundle: bool, pool: Pool, /) -> None: ...

# cpp/python/trees.cpp

class Tree:
    n_leaves: int
    depth: int
    n_bytes: int
    def __init__(
        self,
        binning: Binning,
        flags: np.ndarray,
        columns: np.ndarray,
        thresholds: np.ndarray,
        categories: np.ndarray,
        values: np.ndarray,
        value_rows: np.ndarray,
        covers: np.ndarray,
        gains: np.ndarray,
    ) -> None: ...
    def arrays(self) -> dict[str, np.ndarray]: ...
    def leaf_values(self) -> np.ndarray: ...
    def distinct_values(self) -> np.ndarray: ...
    def with_distinct_values(self, values: np.ndarray, /) -> Tree: ...
    def column_gains(self) -> tuple[np.ndarray, np.ndarray]: ...
    def route(
        self, table: BinnedTable, rows: np.ndarray, leaves: np.ndarray, pool: Pool
    ) -> None: ...

class TreeSet:
    def __init__(self, binning: Binning, trees: Sequence[Tree], n_outputs: int, /) -> None: ...
    def predict(self, table: RawTable, sums: np.ndarray, n_threads: int) -> None: ...
    def predict_complete_row(self, row: np.ndarray, sums: np.ndarray, /) -> bool: ...
    def apply(self, table: RawTable, leaves: np.ndarray, n_threads: int) -> None: ...

# cpp/python/growers.cpp

class Limits:
    def __init__(
        self,
        max_depth: int | None,
        max_leaves: int | None,
        min_split_rows: int,
        min_leaf_rows: int,
        shallow_first: bool = False,
    ) -> None: ...

def grow_by_impurity(
    table: BinnedTable,
    criterion: str,
    n_outputs: int,
    classes: np.ndarray | None,
    values: np.ndarray | None,
    weights: np.ndarray,
    columns: np.ndarray,
    limits: Limits,
    columns_per_split: int,
    random_thresholds: bool,
    min_leaf_weight: float,
    min_gain: float,
    pruning_cost: float,
    directions: list[int],
    seed: int,
) -> Tree: ...

class GradientGrower:
    def __init__(
        self,
        table: BinnedTable,
        pool: Pool,
        limits: Limits,
        symmetric: bool,
        random_thresholds: bool,
        l1: float,
        l2: float,
        max_step: float,
        min_hessian: float,
        min_gain: float,
        category_smoothing: float,
        category_cost: float,
        share_per_tree: float,
        share_per_split: float,
        directions: Sequence[int],
        interactions: Sequence[Sequence[int]],
    ) -> None: ...
    def grow(
        self,
        gradients: np.ndarray,
        hessians: np.ndarray,
        sample: np.ndarray,
        rate: float,
        seed: int,
        leaves: np.ndarray,
        care: float = ...,
    ) -> Tree: ...

class SideBySide:
    def __init__(self, model: GradientGrower, pool: Pool, /) -> None: ...
    def add_round(
        self,
        gradients: np.ndarray,
        hessians: np.ndarray,
        sample: np.ndarray,
        rate: float,
        seeds: Sequence[int],
        care: float,
        scores: np.ndarray,
    ) -> list[Tree]: ...

# cpp/python/boosting.cpp

def log_loss_derivatives(
    classes: np.ndarray, raw: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, pool: Pool
) -> None: ...
def logistic_pairs(raw: np.ndarray) -> np.ndarray: ...

class RankedQueries:
    def __init__(
        self, rows: np.ndarray, sizes: np.ndarray, gains: np.ndarray, depth: int
    ) -> None: ...
    def ndcg(self, scores: np.ndarray) -> np.ndarray: ...
    def derive(
        self, scores: np.ndarray, gradients: np.ndarray, hessians: np.ndarray, pool: Pool
    ) -> None: ...

def sample_uniformly(
    rows: np.ndarray, share: float, seed: int, shard: Shard = ...
) -> np.ndarray: ...
def sample_one_side(
    rows: np.ndarray,
    top_share: float,
    other_share: float,
    seed: int,
    gradients: np.ndarray,
    hessians: np.ndarray,
    pool: Pool,
    shard: Shard = ...,
) -> np.ndarray: ...
def add_tree(tree: Tree, table: BinnedTable, scores: np.ndarray, pool: Pool) -> None: ...
def add_leaf_values(tree: Tree, leaves: np.ndarray, scores: np.ndarray, pool: Pool) -> None: ...
def leaf_quantiles(
    values: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    leaves: np.ndarray,
    n_leaves: int,
    level: float,
    pool: Pool,
) -> np.ndarray: ...
def restore_monotonicity(tree: Tree, directions: Sequence[int]) -> Tree: ...

# cpp/python/explain.cpp

def histograms(
    sorted: np.ndarray, least: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
def path_values(
    trees: TreeSet,
    table: RawTable,
    sources: np.ndarray,
    base: np.ndarray,
    values: np.ndarray,
    n_threads: int,
) -> None: ...
def shapley_values(
    trees: TreeSet,
    table: RawTable,
    sources: np.ndarray,
    base: np.ndarray,
    values: np.ndarray,
    n_threads: int,
) -> None: ...

# cpp/python/fingerprint.cpp

def row_sums(matrix: np.ndarray, factors: np.ndarray, /) -> np.ndarray: ...

# cpp/python/rows.cpp

class Layer:
    n_inputs: int
    n_outputs: int
    def apply(self, inputs: np.ndarray, /) -> np.ndarray: ...
    @staticmethod
    def curves(
        intercept: np.ndarray, starts: np.ndarray, knots: np.ndarray, heights: np.ndarray, /
    ) -> Layer: ...
    @staticmethod
    def dense(matrix: np.ndarray, bias: np.ndarray, /) -> Layer: ...
    @staticmethod
    def similarities(landmarks: np.ndarray, /) -> Layer: ...
    @staticmethod
    def gates(n_units: int, steepness: float, /) -> Layer: ...
    @staticmethod
    def chain(layers: Sequence[Layer], /) -> Layer: ...
    @staticmethod
    def side_by_side(layers: Sequence[Layer], /) -> Layer: ...
    @staticmethod
    def logistic() -> Layer: ...
    @staticmethod
    def neighbours(
        landmarks: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        counts: Sequence[int],
        softening: float,
        slack: float,
        /,
    ) -> Layer: ...
    @staticmethod
    def trees(trees: TreeSet, start: np.ndarray, /) -> Layer: ...
    @staticmethod
    def table(rows: np.ndarray, /) -> Layer: ...
    @staticmethod
    def key_tables(
        levels: Sequence[np.ndarray],
        crosses: Sequence[np.ndarray],
        keys: Sequence[np.ndarray],
        statistics: Sequence[np.ndarray],
        /,
    ) -> Layer: ...
    @staticmethod
    def calendar(ticks_a_second: int, /) -> Layer: ...

class Op(enum.IntEnum):
    ADD = 0
    SUBTRACT = 1
    MULTIPLY = 2
    DIVIDE = 3
    AT_LEAST = 4
    AT_MOST = 5
    OR_ELSE = 6
    FINITE = 7
    FLOAT32 = 8
    FROM_INT64 = 9
    REQUIRE = 10
    LAYER = 11

class Program:
    def __init__(
        self,
        n_registers: int,
        constants: np.ndarray,
        code: np.ndarray,
        layers: Sequence[Layer],
        lists: np.ndarray,
        /,
    ) -> None: ...
    def run(self, registers: np.ndarray) -> bool: ...

def pass_gates(
    values: np.ndarray,
    bias: np.ndarray,
    steepness: float,
    mask: np.ndarray | None,
    slopes: np.ndarray,
) -> None: ...
def adam_step(
    gradients: np.ndarray,
    momentum: np.ndarray,
    squares: np.ndarray,
    memory: float,
    long_memory: float,
    size: float,
) -> None: ...
def take_step(
    parameters: np.ndarray, steps: np.ndarray, averages: np.ndarray, keep: float, share: float
) -> None: ...

SCREEN_BINS: int

def sums_by_bin(candidates: np.ndarray, edges: np.ndarray, terms: np.ndarray) -> np.ndarray: ...
def nearest_points(points: np.ndarray, count: int, slack: float) -> np.ndarray: ...
