"""The objects that occur as parameters: functions, splitters and random generators."""

import inspect
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn import model_selection

from covey.store.kind import Fields, Kind, record, typed

_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit", "PredefinedSplit"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


@dataclass(frozen=True)
class Omitted:
    """Stands for a function or a custom splitter, of which a file keeps only the name."""

    name: str
    greater_is_better: bool | None = None

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Explain why the model cannot be fitted again."""
        raise ValueError(
            f"This model cannot be refitted: it was loaded from a file, which keeps only the name "
            f"of {self.name!r} and never its code. Give the real one to set_params first."
        )

    split = get_n_splits = __call__


def omitted(value: Any) -> Omitted | None:
    """Return the stand-in for a value that is only code, and None for any other."""
    is_code = callable(value) or hasattr(value, "split") or inspect.isgenerator(value)
    if not is_code or (hasattr(value, "fit") and not isinstance(value, type)):
        return None
    name = getattr(getattr(value, "func", value), "__name__", type(value).__name__)
    return Omitted(name, getattr(value, "greater_is_better", None))


def _splitter(name: str) -> Kind:
    cls = getattr(model_selection, name)

    def fields_of(splitter: Any) -> Fields:
        known = getattr(splitter, "cvargs", {}) | vars(splitter)
        return {parameter: known[parameter] for parameter in inspect.signature(cls).parameters}

    return Kind(name, cls, fields_of, lambda fields: cls(**fields))


def _bit_generator(fields: Fields) -> np.random.BitGenerator:
    state = typed(fields, "state", dict)
    name = _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])]
    # NumPy trusts these positions in its buffers.
    if not (0 <= state["state"].get("pos", 0) <= 624 and 0 <= state.get("buffer_pos", 0) <= 4):
        raise ValueError("a random generator's position is out of range")
    bits = getattr(np.random, name)(0)
    bits.state = state
    return bits


KINDS = [
    record("Omitted", Omitted, {"name": str, "greater_is_better": bool | None}),
    *map(_splitter, _SPLITTERS),
    Kind(
        "RandomState",
        np.random.RandomState,
        lambda generator: {"state": generator.get_state(legacy=False)},
        lambda fields: np.random.RandomState(_bit_generator(fields)),
    ),
    Kind(
        "Generator",
        np.random.Generator,
        lambda generator: {"state": generator.bit_generator.state},
        lambda fields: np.random.Generator(_bit_generator(fields)),
    ),
]
