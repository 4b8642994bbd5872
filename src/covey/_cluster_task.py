"""What a Dask worker does with a task: it runs the jobs as the client would have run them."""

import io
import os
import pickle
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any, Self
from uuid import uuid4

import cloudpickle
import distributed
import numpy as np
from joblib import parallel_config
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from covey._parallel import as_dask_task

_IMPORT_ID = uuid4()  # with the process's id, this tells a worker from its client on any machine

# NumPy's and SciPy's, which the imports above have loaded. Finding them is too slow for each task.
_blas = ThreadpoolController().select(user_api="blas")
_this_task = threading.local()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # Pickle would turn a strided view row by row, and the layout decides the order of sums.
        if type(value) is np.ndarray and value.ndim > 1 and not value.flags.forc:
            return value.copy(order="K").__reduce__()
        return super().reducer_override(value)


class _SharingPickler(_Pickler):
    def __init__(self, file: io.BytesIO, shared: Sequence[Any]) -> None:
        super().__init__(file)
        self._positions = {id(one): position for position, one in enumerate(shared)}

    def persistent_id(self, value: Any) -> int | None:
        return self._positions.get(id(value))


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, shared: Sequence[Any]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._shared = shared

    def persistent_load(self, position: int) -> Any:
        return self._shared[position]


class Parcel:
    """A pickled value, which each process unpickles only once."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self._pickled,)

    def __sizeof__(self) -> int:
        return len(self._pickled)

    @classmethod
    def of(cls, value: Any, shared: Sequence[Any] = ()) -> Self:
        """Pickle ``value``, with only the position of any of ``shared`` that it holds."""
        file = io.BytesIO()
        try:
            (_SharingPickler(file, shared) if shared else _Pickler(file)).dump(value)
        except (TypeError, pickle.PicklingError) as error:
            raise TypeError(
                f"Members, functions and data must be pickled to reach Dask's workers, but: {error}"
                ". Remove what cannot be, or make this call outside the Dask backend."
            ) from error
        return cls(file.getvalue())

    def open(self, shared: Sequence[Any] = ()) -> Any:
        """Return the value, given this process's copies of what was shared."""
        with self._lock:
            if not hasattr(self, "_value"):
                self._value = _Unpickler(self._pickled, shared).load()
            return self._value


@dataclass(frozen=True)
class ClientState:
    """The state of the client that bears on a result, and the threads that each task may use."""

    process: tuple[Any, int]
    scikit_learn: dict[str, Any]
    float_errors: Any
    blas_threads: int | None
    clock_lead: float  # of `time.monotonic` over the scheduler's clock
    n_threads: int

    @classmethod
    def here(cls, client: Any, n_threads: int) -> Self:
        """Read them in the client."""
        blas = [library["num_threads"] for library in _blas.info()]
        before = time.monotonic()
        lead = (before - client.run_on_scheduler(time.time)) + (time.monotonic() - before) / 2
        process = _IMPORT_ID, os.getpid()
        return cls(process, get_config(), np.geterr(), max(blas, default=None), lead, n_threads)


def run_task(start: int, size: int, work: Parcel, shared: Parcel) -> Parcel:
    """Return the result of each of ``size`` jobs, with its warnings."""
    function, items, settings = work.open(shared.open())
    _this_task.settings = settings
    results = []
    with (
        _process.set_to(settings),
        config_context(**settings.scikit_learn),
        np.errstate(**settings.float_errors),
        parallel_config("sequential"),
        as_dask_task(settings.n_threads),
    ):
        try:
            for item in items[start : start + size]:
                _this_task.caught = caught = dict[Any, Any]()
                results.append((function(item), list(caught.values())))
        finally:
            _this_task.caught = None
    return Parcel.of(results)


def on_this_clock(moment: float) -> float:
    """Turn a moment of the client's `time.monotonic` into one of this worker's.

    Machines share no clock, but the client and each worker know how theirs is set against the
    scheduler's. So the time that a task spent in the queue counts too.
    """
    scheduler_now = time.time() + distributed.get_worker().scheduler_delay
    return float(moment - _this_task.settings.clock_lead - scheduler_now + time.monotonic())


class _Process:
    """The settings that all threads share. The first task to come sets them; the last restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_tasks = 0
        self._undo = ExitStack()

    @contextmanager
    def set_to(self, settings: ClientState) -> Iterator[None]:
        """Use the client's number of BLAS threads, which decides the rounding; catch warnings."""
        if settings.process == (_IMPORT_ID, os.getpid()):  # a cluster of the client's own threads
            yield
            return
        with self._lock:
            if self._n_tasks == 0:
                self._undo.enter_context(warnings.catch_warnings(action="always"))
                self._show = warnings.showwarning
                warnings.showwarning = self._catch
                self._undo.enter_context(_blas.limit(limits=settings.blas_threads))
            _blas.limit(limits=settings.blas_threads)  # the others may be another fit's tasks
            self._n_tasks += 1
        try:
            yield
        finally:
            with self._lock:
                self._n_tasks -= 1
                if self._n_tasks == 0:
                    self._undo.close()

    def _catch(self, *shown: Any, **keywords: Any) -> None:
        caught = getattr(_this_task, "caught", None)
        if caught is None:
            self._show(*shown, **keywords)
            return
        warning, category, file, line = shown[:4]
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_code.co_filename != file:
            frame = frame.f_back
        module = file if frame is None else frame.f_globals.get("__name__", file)
        caught[category, str(warning), file, line] = warning, file, line, module


_process = _Process()
