import enum

import numpy as np

# cpp/python/runtime.cpp

class Pool:
    def __init__(self, n_threads: int) -> None: ...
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
