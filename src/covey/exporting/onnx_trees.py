"""Trees as ONNX's ``TreeEnsemble``, whose thresholds and sums are doubles."""

import math
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

from covey.exporting.onnx_graph import Graph
from covey.exporting.trees import Forest, PlainTree

_AT_MOST, _IS_MEMBER = 0, 6


def tree_sums(graph: Graph, forest: Forest, matrix: str) -> str:
    """Return the sums of trees that read the columns of a matrix."""
    trees = forest.trees
    values = np.concatenate([tree.values for tree in trees])
    owners = np.repeat(np.arange(len(trees)), [len(tree.values) for tree in trees])
    if forest.take_turns:
        return _ensemble(graph, trees, matrix, values[:, 0], owners % forest.n_outputs)
    # The operator's leaves hold one number, so they tell which row of the values to add.
    distinct, rows = np.unique(values, axis=0, return_inverse=True)

    def add_up(reached: str) -> str:
        each = graph.op("Gather", distinct, graph.op("Cast", reached, to=TensorProto.INT64))
        return graph.op("Gather", graph.op("CumSum", each, 0), -1)  # in order, so that ties stay

    reached = _ensemble(graph, trees, matrix, rows.ravel().astype(float), owners)
    return graph.row_by_row([reached], add_up, forest.n_outputs)


def with_ranks(forest: Forest, column: int) -> tuple[Forest, np.ndarray]:
    """Number the thresholds of a column from 0. Also return them, in that order."""
    places = [np.flatnonzero(tree.columns == column).tolist() for tree in forest.trees]
    each = list(zip(forest.trees, places, strict=True))
    limits = sorted({tree.tests[split] for tree, splits in each for split in splits})
    ranks = {limit: rank for rank, limit in enumerate(limits)}
    trees = []
    for tree, splits in each:
        tests = list(tree.tests)
        for split in splits:
            tests[split] = ranks[tests[split]]
        trees.append(tree._replace(tests=tests))
    return forest._replace(trees=trees), np.array(limits, np.int64)


def _ensemble(
    graph: Graph, trees: Sequence[PlainTree], matrix: str, weights: np.ndarray, targets: np.ndarray
) -> str:
    """Each leaf adds its entry of ``weights`` to the output that ``targets`` has for it."""
    trees = list(map(_with_a_split, trees))
    sizes = [len(tree.tests) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    first_leaves = np.cumsum([0, *(len(tree.values) for tree in trees[:-1])])
    children = np.concatenate([tree.children for tree in trees]).T
    is_leaf = children < 0
    children = np.where(
        is_leaf, ~children + first_leaves.repeat(sizes), children + roots.repeat(sizes)
    )
    tests = [test for tree in trees for test in tree.tests]
    is_member = np.array([type(test) is tuple for test in tests])
    members = [code for test in tests if type(test) is tuple for code in (*test, math.nan)]
    missing_goes_left = np.concatenate([tree.missing_goes_left for tree in trees])
    return graph.op(
        "TreeEnsemble",
        matrix,
        n_targets=int(targets.max()) + 1,
        tree_roots=roots.tolist(),
        nodes_featureids=np.concatenate([tree.columns for tree in trees]).tolist(),
        nodes_modes=np.where(is_member, _IS_MEMBER, _AT_MOST).astype(np.uint8),
        nodes_splits=np.array([0 if type(test) is tuple else test for test in tests], float),
        membership_values=np.array(members, float) if members else None,
        nodes_missing_value_tracks_true=missing_goes_left.astype(int).tolist(),
        nodes_truenodeids=children[0].tolist(),
        nodes_trueleafs=is_leaf[0].astype(int).tolist(),
        nodes_falsenodeids=children[1].tolist(),
        nodes_falseleafs=is_leaf[1].astype(int).tolist(),
        leaf_targetids=targets.tolist(),
        leaf_weights=weights,
    )


def _with_a_split(tree: PlainTree) -> PlainTree:
    """Give a lone leaf a split that leads to it on both sides, as the operator asks."""
    if tree.tests:
        return tree
    zero = np.zeros(1, np.intp)
    return PlainTree(zero, [0.0], zero > 0, np.array([[~0, ~0]]), tree.values, tree.covers)
