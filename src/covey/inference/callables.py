"""A statistic that is any Python function, called on batches of resamples if it can take them."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe

from covey._cluster import Shared, cluster_threads
from covey._parallel import taking_turns
from covey.data.containers import take_rows
from covey.inference.statistic import BATCH_VALUES, Resamples, Statistic, batches

# The containers that share their rows. Samples are resampled independently of each other.
Sample = Sequence[Any]

_BATCHES_A_THREAD = 4  # of a cluster, whose machines may differ in speed


class OfFunction(Statistic):
    """A function with one argument for each container of each sample.

    A function that has no ``axis`` runs on several threads only if it is ``thread_safe``: it holds
    the interpreter's lock for most of its time, and may keep state. On a cluster it runs in
    every worker's process. ``samples`` may be another such statistic's, to share its copy.
    """

    max_deletions = 1000

    def __init__(
        self,
        function: Callable[..., Any],
        samples: Sequence[Sample] | Shared,
        *,
        batch: int | None = None,
        thread_safe: bool = False,
        name: str = "statistic",
    ) -> None:
        self._function = function
        self._name = name
        if not isinstance(samples, Shared):
            # Copies, because the jackknife may be asked for after the caller has changed the data.
            samples = Shared(*([copy.copy(container) for container in one] for one in samples))
        self.samples = samples
        self._thread_safe = thread_safe
        samples = samples.values
        shapes = [np.shape(container) for sample in samples for container in sample]
        self._batch = batch or max(1, BATCH_VALUES // sum(int(np.prod(shape)) for shape in shapes))
        self._is_flat = all(len(shape) == 1 for shape in shapes)
        axis = _axis_parameter(function)
        needs_axis = axis is not None and axis.default is axis.empty
        self._keywords = {"axis": -1 if self._is_flat else 0} if needs_axis else {}
        with taking_turns(not thread_safe):
            # A copy, like every resample, so that a function that works in place harms nothing.
            self.estimate = self._numbers(self._call(self._all_rows()))
        has_frames = any(is_into_dataframe(item) for sample in samples for item in sample)
        self._may_batch = axis is not None and not has_frames

    def replicates(self, draws: Resamples) -> np.ndarray:
        """Return its value on each resample."""
        streams = list(zip(draws.schemes, draws.seeds, strict=True))
        same_sizes = all(scheme.size is not None for scheme in draws.schemes)
        batch_axis = self._batch_axis(draws) if same_sizes and self._may_batch else None

        def compute(batch: range) -> np.ndarray:
            if not same_sizes:
                rows = ([scheme.rows(seed, index) for scheme, seed in streams] for index in batch)
                return np.array([self._value(one) for one in rows])
            drawn = [scheme.row_batch(seed, batch.start, len(batch)) for scheme, seed in streams]
            if batch_axis is None:
                return np.array([self._value(one) for one in zip(*drawn, strict=True)])
            return np.moveaxis(self._call_batch(drawn), batch_axis, 0)

        is_safe = self._thread_safe or batch_axis is not None
        n_threads = draws.n_threads if is_safe else 1
        n_batches = _BATCHES_A_THREAD * cluster_threads() or n_threads
        work = batches(draws.n_resamples, min(self._batch, -(-draws.n_resamples // n_batches)))
        return self._map(compute, work, is_safe, n_threads)

    def without_each(self, parts: np.ndarray, sample: int) -> np.ndarray:
        """Return its value without each part, one call a part."""

        def compute(batch: range) -> list[np.ndarray]:
            rows = self._all_rows()
            values = []
            for part in batch:
                rows[sample] = np.flatnonzero(parts != part)
                values.append(self._value(rows))
            return values

        n_parts = int(parts.max()) + 1
        work = batches(n_parts, -(-n_parts // (_BATCHES_A_THREAD * cluster_threads() or 1)))
        return self._map(compute, work, self._thread_safe)

    def _map(
        self, compute: Callable[[range], Any], work: list[range], is_safe: bool, n_threads: int = 1
    ) -> np.ndarray:
        def in_turn(batch: range) -> Any:
            with taking_turns(not is_safe):
                return compute(batch)

        return np.concatenate(list(self.samples.map(in_turn, work, n_threads)))

    def _all_rows(self) -> list[np.ndarray]:
        return [np.arange(len(sample[0])) for sample in self.samples.values]

    def _call(self, rows: Sequence[np.ndarray]) -> Any:
        arguments = [
            take_rows(container, chosen)
            for sample, chosen in zip(self.samples.values, rows, strict=True)
            for container in sample
        ]
        return self._function(*arguments, **self._keywords)

    def _call_batch(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        arguments = [
            np.asarray(container).take(chosen, axis=0)
            for sample, chosen in zip(self.samples.values, rows, strict=True)
            for container in sample
        ]
        return self._numbers(self._function(*arguments, axis=-1 if self._is_flat else 1))

    def _value(self, rows: Sequence[np.ndarray]) -> np.ndarray:
        value = self._numbers(self._call(rows))
        if value.shape != self.estimate.shape:
            raise ValueError(
                f"The {self._name} has shape {self.estimate.shape} on the data, but {value.shape} "
                "on a resample. Make it return the same numbers each time; if a category can be "
                "missing from a resample, pass strata=."
            )
        return value

    def _numbers(self, value: Any) -> np.ndarray:
        try:
            array = np.asarray(value)
            if value is not None and array.size and array.dtype.kind in "biufO":
                return array.astype(np.float64)
        except (TypeError, ValueError):
            pass
        raise TypeError(
            f"The {self._name} must return a real number or an array of them, not {value!r}."
        )

    def _batch_axis(self, draws: Resamples) -> int | None:
        """Return where the function puts a batch in its result, or None if it cannot take one.

        Having an ``axis`` does not prove that, so a small batch is checked against single calls.
        """
        count = next(size for size in range(2, 100) if size not in self.estimate.shape)
        if self._batch < count:
            return None
        streams = zip(draws.schemes, draws.seeds, strict=True)
        drawn = [scheme.row_batch(seed, 0, count) for scheme, seed in streams]
        singly = np.array([self._value(one) for one in zip(*drawn, strict=True)])
        try:
            together = self._call_batch(drawn)
        except Exception:  # The single calls worked, so the fault is the batch's.
            return None
        for axis in range(together.ndim):
            moved = np.moveaxis(together, axis, 0)
            if moved.shape == singly.shape and np.allclose(moved, singly, 1e-5, 0, equal_nan=True):
                return axis
        return None


def _axis_parameter(function: Callable[..., Any]) -> inspect.Parameter | None:
    try:
        return inspect.signature(function).parameters.get("axis")
    except (TypeError, ValueError):  # Some built-in functions have no signature.
        return None


def name_of(function: Callable[..., Any]) -> str:
    """Return what to call a function in a result."""
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else "statistic"
