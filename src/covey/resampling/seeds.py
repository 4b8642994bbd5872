"""Integer seeds, from which any thread or machine can make the same draws again."""

import numbers

import numpy as np

from covey import _kernel

RandomState = int | np.random.RandomState | np.random.Generator | None


def resolve_seed(random_state: RandomState) -> int:
    """Return the integer that ``random_state`` stands for.

    A generator gives its next number. So does NumPy's global one for None, as in scikit-learn.
    """
    if random_state is None:
        return int(np.random.randint(2**32, dtype=np.uint32))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**32, dtype=np.uint32))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if isinstance(random_state, numbers.Integral) and 0 <= int(random_state) < 2**64:
        return int(random_state)
    raise ValueError(
        "random_state must be None, an integer from 0 to 2**64 - 1, or a NumPy Generator or "
        f"RandomState, not {random_state!r}."
    )


def derive_seed(seed: int, *indices: int) -> int:
    """Hash a seed with each index in turn, into a 64-bit seed that is unrelated to the others."""
    for index in indices:
        seed = _kernel.splitmix(seed, int(index))
    return seed


def derive_seeds(seed: int, indices: np.ndarray) -> np.ndarray:
    """Return `derive_seed` for each of many indices, as uint64."""
    mixed = np.uint64(seed) + (indices.astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> 27) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> 31


def member_seed(seed: int, *indices: int) -> int:
    """Derive a seed of 31 bits, which any library's ``random_state`` accepts."""
    return derive_seed(seed, *indices) >> 33
