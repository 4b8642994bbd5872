"""Python values as JSON and arrays of bytes: parameters, labels and the fields of a model."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np

from covey.store import pandas_values

_PLAIN_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<[Mm]8\[\w{1,3}\]|(<U|\|S)[1-9]\d{0,5}")
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set}
# A datetime is a date too, so it comes first.
_AS_TEXT: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "datetime": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "timedelta": (
        dt.timedelta,
        lambda duration: str(duration // dt.timedelta.resolution),
        lambda text: int(text) * dt.timedelta.resolution,
    ),
    "decimal": (Decimal, str, Decimal),
    # Fraction(text) would also work out 1e999999999.
    "fraction": (Fraction, str, lambda text: Fraction(*map(int, text.split("/")))),
    "uuid": (UUID, str, UUID),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
}


class Encoder:
    """Turns values into JSON. Arrays go to `parts`, and all other objects to ``add_object``."""

    def __init__(self, add_object: Callable[[Any], int]) -> None:
        self.parts: list[bytes] = []
        self._add_object = add_object

    def encode(self, value: Any) -> Any:
        """Return a JSON value, in which an object with one key tags whatever JSON lacks."""
        if isinstance(value, np.datetime64 | np.timedelta64):
            return {"scalar": self.encode(np.asarray(value))}
        if isinstance(value, np.generic):
            value = float(value) if isinstance(value, np.floating) else value.item()
        if value is None or isinstance(value, int | str):
            return value
        if isinstance(value, float) and math.isfinite(value):
            return value
        if isinstance(value, list | range):
            return [self.encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, set | frozenset):
            return {"set": self.encode(sorted(value, key=repr))}
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if (parts := pandas_values.take_apart(value)) is not None:
            return {"pandas": self.encode(parts)}
        for tag, (kind, to_text, _) in _AS_TEXT.items():
            if isinstance(value, kind):
                return {tag: to_text(value)}
        if hasattr(value, "__array__"):
            return self._encode_array(np.asarray(value))
        return {"object": self._add_object(value)}

    def _encode_array(self, array: np.ndarray) -> dict[str, Any]:
        dtype = array.dtype.newbyteorder("<") if array.dtype.kind != "T" else array.dtype
        if not _PLAIN_DTYPE.fullmatch(dtype.str):
            items = self.encode(array.ravel().tolist())
            return {"items": {"values": items, "shape": list(array.shape)}}
        self.parts.append(array.astype(dtype, copy=False).tobytes())
        part = len(self.parts) - 1
        return {"array": {"part": part, "dtype": dtype.str, "shape": list(array.shape)}}


class Decoder:
    """Undoes `Encoder`. Whatever is malformed raises an ordinary Python error."""

    def __init__(self, parts: Sequence[bytes], get_object: Callable[[int], Any]) -> None:
        self._unused = dict(enumerate(parts))
        self._get_object = get_object

    def decode(self, plain: Any) -> Any:
        """Return the value that some JSON stands for."""
        if isinstance(plain, list):
            return [self.decode(item) for item in plain]
        if not isinstance(plain, dict):
            return plain
        [(tag, content)] = plain.items()
        if tag in _AS_TEXT:
            return _AS_TEXT[tag][2](content)
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.decode(content))
        match tag:
            case "dict":
                return dict(self.decode(content))
            case "array":
                return self._decode_array(content["part"], content["dtype"], content["shape"])
            case "items":
                items = self.decode(content["values"])
                return np.fromiter(items, object, len(items)).reshape(content["shape"])
            case "scalar":
                return self.decode(content)[()]
            case "pandas":
                return pandas_values.put_together(self.decode(content))
            case "object":
                return self._get_object(content)
        raise ValueError(f"{tag!r} is no kind of value")

    def _decode_array(self, part: int, dtype: str, shape: list[int]) -> np.ndarray:
        if not _PLAIN_DTYPE.fullmatch(dtype) or min(shape, default=0) < 0:
            raise ValueError(f"an array cannot have type {dtype!r} and shape {shape}")
        # Each part serves once, so a small file cannot stand for a huge model.
        array = np.frombuffer(self._unused.pop(part), dtype).reshape(shape)
        if array.dtype == bool:
            return array.view(np.uint8) != 0
        if array.dtype.kind == "U" and array.ravel().view("<u4").max(initial=0) > 0x10FFFF:
            raise ValueError("a label is not text")
        return array.astype(array.dtype.newbyteorder("="))
