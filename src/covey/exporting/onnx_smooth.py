"""Curves, kernels, networks and nearest neighbours as ONNX operators on matrices."""

import numpy as np
from onnx import TensorProto
from scipy.linalg import block_diag

from covey.exporting.onnx_graph import DOUBLE, Graph
from covey.features.neighbours import COUNTS, FEWEST_LANDMARKS, SOFTENING, Neighbours
from covey.model.additive import AdditiveModel
from covey.model.heads import STEEPNESS, DeepHead, Head, KernelHead, NetworkHead


def curve_sums(graph: Graph, curves: AdditiveModel, matrix: str) -> str:
    """Mix for each value the effects of the knots on its two sides, and add them up."""
    op = graph.op
    knots = curves.knots.astype(float)
    first, last = curves.starts[:-1].astype(np.int64), curves.starts[1:].astype(np.int64) - 1
    widths = np.diff(knots, append=0)
    widths[last] = 1
    is_missing = op("IsNaN", matrix)
    values = op("Min", op("Max", op("Where", is_missing, 0.0, matrix), knots[first]), knots[last])
    below = graph.last_at_most(knots, first, last, values)
    above = op("Min", op("Add", below, 1), last)
    shares = op("Div", op("Sub", values, op("Gather", knots, below)), op("Gather", widths, below))
    shares = op("Where", is_missing, 0.0, shares)
    below = op("Where", is_missing, len(knots) + np.arange(len(first), dtype=np.int64), below)
    effects = graph.constant(np.vstack([curves.effects, curves.missing_effects]))

    def mix(places: str, shares: str) -> str:
        return op("MatMul", shares, op("Gather", effects, op("Cast", places, to=TensorProto.INT64)))

    places = op("Cast", op("Concat", below, above, axis=1), to=DOUBLE)
    shares = op("Concat", op("Sub", 1.0, shares), shares, axis=1)
    return op("Add", graph.row_by_row([places, shares], mix, curves.n_outputs), curves.intercept)


def head_scores(graph: Graph, head: Head, sums: str) -> str:
    """Return the raw scores of a kernel or a network."""
    if isinstance(head, KernelHead):
        return _kernel(graph, head, sums)
    return _deep(graph, head, sums) if isinstance(head, DeepHead) else _networks(graph, head, sums)


def neighbour_columns(graph: Graph, step: Neighbours, points: str) -> str:
    """Compare each point with every landmark, and return what `Neighbours.layer` computes."""
    op = graph.op
    landmarks = graph.constant(step.landmarks.T)
    targets, weights = graph.constant(step.targets), graph.constant(step.weights)

    def around(point: str) -> str:
        gaps = op("Sub", landmarks, op("Unsqueeze", point, [1]))
        distances = op("Sqrt", op("ReduceSum", op("Mul", gaps, gaps), [0], keepdims=0))
        nearest, found = graph.op_with_outputs(2, "TopK", distances, [FEWEST_LANDMARKS], largest=0)
        reach = op("Add", op("Gather", nearest, [-1]), 1e-6)
        closeness = op("Pow", op("Add", op("Div", nearest, reach), SOFTENING), -2.0)
        closeness = op("Add", op("Sub", closeness, (1 + SOFTENING) ** -2.0), 1e-9)
        shares = op("Unsqueeze", op("Mul", closeness, op("Gather", weights, found)), [1])
        sums = op("CumSum", op("Mul", op("Gather", targets, found), shares), 0)
        means = op("Gather", op("Div", sums, op("CumSum", shares, 0)), np.subtract(COUNTS, 1))
        return op("Concat", op("Reshape", means, [-1]), op("Gather", nearest, [0]), axis=0)

    return as_float32(graph, graph.row_by_row([points], around, step.n_columns))


def as_float32(graph: Graph, values: str) -> str:
    """Round doubles to single precision."""
    return graph.op("Cast", graph.op("Cast", values, to=TensorProto.FLOAT), to=DOUBLE)


def _kernel(graph: Graph, head: KernelHead, points: str) -> str:
    op = graph.op
    landmarks = head.landmarks.astype(float)
    squares = op("Gemm", points, -2 * landmarks.T, np.square(landmarks).sum(axis=1))
    squares = op("Add", squares, op("ReduceSum", op("Mul", points, points), [1]))
    distances = op("Sqrt", op("Relu", squares))
    similarities = op("Mul", op("Add", distances, 1.0), op("Exp", op("Neg", distances)))
    return op("Gemm", similarities, head.coefficients, head.intercept)


def _deep(graph: Graph, head: DeepHead, sums: str) -> str:
    op = graph.op
    for matrix, bias in zip(head.matrices, head.biases, strict=True):
        gates = op("Add", op("Mul", op("Tanh", op("Mul", sums, STEEPNESS / 2)), 0.5), 0.5)
        sums = op("Gemm", op("Mul", sums, gates), matrix, bias)
    return sums


def _networks(graph: Graph, head: NetworkHead, sums: str) -> str:
    """Treat the small networks as one, whose hidden layer is block-diagonal."""
    op = graph.op
    hidden = block_diag(*head.hidden).T
    output = np.hstack(list(head.output)).T.astype(float) / len(head.output)
    second = op("Relu", op("Gemm", op("Relu", sums), hidden, head.hidden_bias.ravel()))
    return op("Gemm", second, output, head.output_bias.mean(axis=0, dtype=float).ravel())
