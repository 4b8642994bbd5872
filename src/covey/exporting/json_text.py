"""Strict JSON in which each innermost object, such as a split, has one line."""

import json
import math
from typing import Any

import numpy as np

_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, default=lambda array: array.tolist()
)


def json_text(value: Any, indent: str = "") -> str:
    """Write dicts, lists, arrays and scalars. A number that is not finite becomes text."""
    inner = indent + " "
    if isinstance(value, dict) and any(map(_holds_objects, value.values())):
        lines = [f'\n{inner}"{key}": {json_text(item, inner)}' for key, item in value.items()]
        return f"{{{','.join(lines)}\n{indent}}}"
    if isinstance(value, list) and _holds_objects(value):
        lines = [f"\n{inner}{json_text(item, inner)}" for item in value]
        return f"[{','.join(lines)}\n{indent}]"
    try:
        return _ENCODER.encode(value)
    except ValueError:  # Few values hold such a number, and looking for one is slow.
        return _ENCODER.encode(_finite(value))


def _holds_objects(value: Any) -> bool:
    while isinstance(value, list) and value:
        value = value[0]
    return isinstance(value, dict)


def _finite(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return _finite(value.tolist())
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
