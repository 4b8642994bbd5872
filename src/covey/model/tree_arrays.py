"""Bins and trees as flat arrays, which docs/model-format.md describes.

Each of a tree's arrays is joined end to end with those of the other trees, and stored in the
narrowest type that holds it exactly.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from covey import _kernel
from covey.model.leaf_values import are_sparse, dense_blocks

_FLOAT, _INTEGER, _CATEGORY = range(3)
_TREE_ARRAYS: dict[str, type[np.number[Any]]] = {
    "flags": np.uint8,
    "columns": np.uint32,
    "thresholds": np.uint16,
    "categories": np.uint16,
    "values": np.float64,
    "value_rows": np.uint32,
    "covers": np.float32,
    "gains": np.float64,
}


def flatten(
    binning: _kernel.Binning, trees: Sequence[_kernel.Tree], n_outputs: int
) -> dict[str, np.ndarray]:
    """Return the arrays of a set of trees, by name."""
    kinds, n_bins, edges = binning.arrays()
    is_float = _is_float_edge(kinds, n_bins)
    is_sparse = are_sparse(trees, n_outputs)
    each = [_arrays_of(tree, is_sparse) for tree in trees]
    lengths = np.array([[one[name].shape[0] for name in _TREE_ARRAYS] for one in each], np.uint32)
    flat = {
        "n_outputs": np.array([n_outputs], np.uint32),
        "column_kinds": kinds,
        "column_bins": _narrowed(n_bins),
        "float_edges": edges[is_float].view(np.float64),
        "integer_edges": edges[~is_float],
        "lengths": _narrowed(lengths.reshape(len(each), len(_TREE_ARRAYS))),
    }
    for name, dtype in _TREE_ARRAYS.items():
        if name == "values" and is_sparse:
            flat |= _nonzero_values([tree.pop(name) for tree in each])
            continue
        empty = np.empty((0, 1) if name == "values" else 0, dtype)
        joined = np.concatenate([tree.pop(name) for tree in each] or [empty])
        flat[name] = joined if dtype is np.float64 else _narrowed(joined)
    return flat


def _arrays_of(tree: _kernel.Tree, is_sparse: bool) -> dict[str, Any]:
    arrays = tree.arrays()
    return arrays | {"values": sparse.csr_array(arrays["values"])} if is_sparse else arrays


def _nonzero_values(blocks: list[sparse.csr_array]) -> dict[str, np.ndarray]:
    rows = sparse.vstack(blocks, "csr")
    return {
        "nonzero_counts": _narrowed(np.diff(rows.indptr).astype(np.uint32)),
        "nonzero_outputs": _narrowed(rows.indices.astype(np.uint32)),
        "nonzero_values": rows.data,
    }


def rebuild(flat: Mapping[str, np.ndarray]) -> tuple[_kernel.Binning, list[_kernel.Tree], int]:
    """Undo `flatten`. Shapes and types are checked here, and the indices in the kernel."""
    binning = _rebuild_binning(flat)
    lengths = _read(flat, "lengths", np.uint32, 2)
    n_outputs = _read(flat, "n_outputs", np.uint32)
    if lengths.shape[1] != len(_TREE_ARRAYS) or len(n_outputs) != 1:
        raise ValueError("The trees' array 'lengths' or 'n_outputs' has another shape.")
    pieces = {
        name: _pieces(flat, name, lengths[:, index], int(n_outputs[0]))
        for index, name in enumerate(_TREE_ARRAYS)
    }
    trees = [
        _kernel.Tree(binning, **{name: next(piece) for name, piece in pieces.items()})
        for _ in lengths
    ]
    return binning, trees, int(n_outputs[0])


def _pieces(
    flat: Mapping[str, np.ndarray], name: str, lengths: np.ndarray, n_outputs: int
) -> Iterator[np.ndarray]:
    """Return each tree's part of an array in turn."""
    is_sparse = name == "values" and name not in flat
    if is_sparse:
        joined = _read(flat, "nonzero_counts", np.uint32)
    else:
        joined = _read(flat, name, _TREE_ARRAYS[name], 2 if name == "values" else 1)
    if len(joined) != lengths.sum(dtype=np.int64):
        raise ValueError(f"The trees' array {name!r} is not as long as 'lengths' says.")
    ends = np.cumsum(lengths, dtype=np.int64)
    if not is_sparse:
        return (joined[start:end] for start, end in pairwise([0, *ends.tolist()]))
    outputs = _read(flat, "nonzero_outputs", np.uint32)
    values = _read(flat, "nonzero_values", np.float64)
    return dense_blocks(joined, outputs, values, ends, n_outputs)


def take_columns(
    binning: _kernel.Binning, trees: Sequence[_kernel.Tree], columns: np.ndarray
) -> tuple[_kernel.Binning, list[_kernel.Tree]]:
    """Keep the bins of the ascending ``columns``, and renumber the trees' splits to match."""
    kinds, n_bins, edges = binning.arrays()
    each = np.split(edges, np.cumsum(_edge_counts(kinds, n_bins))[:-1])
    own_edges = np.concatenate([each[column] for column in columns])
    narrow = _kernel.Binning(kinds[columns], n_bins[columns], own_edges)
    parts = [tree.arrays() for tree in trees]
    for part in parts:
        part["columns"] = np.searchsorted(columns, part["columns"]).astype(np.uint32)
    return narrow, [_kernel.Tree(narrow, **part) for part in parts]


def _rebuild_binning(flat: Mapping[str, np.ndarray]) -> _kernel.Binning:
    kinds = _read(flat, "column_kinds", np.uint8)
    n_bins = _read(flat, "column_bins", np.uint32)
    floats = _read(flat, "float_edges", np.float64)
    integers = _read(flat, "integer_edges", np.int64)
    if len(kinds) != len(n_bins) or any(
        len(edges) != _edge_counts(kinds, n_bins)[kinds == kind].sum()
        for kind, edges in [(_FLOAT, floats), (_INTEGER, integers)]
    ):
        raise ValueError("The bin edges do not fit the columns' numbers of bins.")
    is_float = _is_float_edge(kinds, n_bins)
    edges = np.empty(len(is_float), np.int64)
    edges[is_float] = floats.view(np.int64)
    edges[~is_float] = integers
    return _kernel.Binning(kinds, n_bins, edges)


def _edge_counts(kinds: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    # One bin is for missing values, and the others have an edge between each two.
    return np.where(kinds < _CATEGORY, np.maximum(n_bins, 2).astype(np.int64) - 2, 0)


def _is_float_edge(kinds: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    return np.repeat(kinds == _FLOAT, _edge_counts(kinds, n_bins))


def _narrowed(array: np.ndarray) -> np.ndarray:
    for dtype in (np.uint8, np.uint16):
        if array.max(initial=0) <= np.iinfo(dtype).max:
            narrow = array.astype(dtype)
            return narrow if np.array_equal(narrow, array) else array
    return array


def _read(flat: Mapping[str, np.ndarray], name: str, dtype: Any, ndim: int = 1) -> np.ndarray:
    array = flat.get(name)
    if not (
        isinstance(array, np.ndarray) and array.ndim == ndim and np.can_cast(array.dtype, dtype)
    ):
        raise ValueError(f"The trees' array {name!r} is missing, or has another shape or type.")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"The trees' array {name!r} holds a NaN.")
    return np.ascontiguousarray(array, dtype)
