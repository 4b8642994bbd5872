"""The layers that a row passes through, each against NumPy or SciPy, and the checks on programs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import expit

from covey._kernel import Layer, Op, Program, use_avx2

RNG = np.random.default_rng(0)


def applied(layer, inputs):
    """Return a batch's outputs, which its rows must also get one by one, and without AVX2."""
    try:
        use_avx2(False)
        outputs = layer.apply(inputs)
    finally:
        use_avx2(True)
    assert_array_equal(layer.apply(inputs), outputs)
    assert_array_equal(np.vstack([layer.apply(row[None]) for row in inputs]), outputs)
    return outputs


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(1, 1), (5, 8), (17, 43)])
def test_products_and_similarities(shape, dtype):
    matrix, bias = RNG.normal(size=shape).astype(dtype), RNG.normal(size=shape[1])
    rows = RNG.normal(size=(11, shape[0]))
    assert_allclose(applied(Layer.dense(matrix, bias), rows), rows @ matrix + bias, atol=1e-13)
    distances = cdist(rows, matrix.T)
    expected = (1 + distances) * np.exp(-distances)
    assert_allclose(applied(Layer.similarities(matrix), rows), expected, rtol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_curves_of_many_outputs(dtype):
    knots, heights = np.array([-1.0, 0.2, 1.5, 0.0]), RNG.normal(size=(6, 21)).astype(dtype)
    layer = Layer.curves(np.ones(21), np.array([0, 3, 4]), knots, heights)
    rows = np.c_[RNG.normal(size=30), np.tile([5, np.nan], 15)]
    first = np.transpose([np.interp(rows[:, 0], knots[:3], own) for own in heights[:3].T])
    assert_allclose(applied(layer, rows), 1 + first + heights[[3, 5] * 15], atol=1e-14)


def test_layers_in_a_chain_and_side_by_side():
    rows, matrix = RNG.normal(0, 30, (70, 6)), RNG.normal(size=(6, 2))
    gates = Layer.side_by_side([Layer.gates(2, np.inf), Layer.gates(4, 1.7)])
    gated = np.c_[rows[:, :2].clip(0), rows[:, 2:] * expit(1.7 * rows[:, 2:])]
    chain = Layer.chain([gates, Layer.dense(matrix, np.zeros(2))])
    assert_allclose(applied(chain, rows), gated @ matrix, atol=1e-12)


SCATTERS = {
    "a grid, where many are equally near": lambda shape: RNG.integers(-9, 9, shape),
    "a cloud": lambda shape: RNG.normal(size=shape),
    "long tails": lambda shape: RNG.standard_cauchy(shape) ** 3 / 100,
    "one spot": np.ones,
}


@pytest.mark.parametrize("scatter", SCATTERS.values(), ids=SCATTERS)
@pytest.mark.parametrize(("n_landmarks", "n_axes"), [(13, 1), (33, 2), (900, 2), (900, 10)])
def test_neighbours_are_those_of_a_full_search(n_landmarks, n_axes, scatter):
    landmarks = scatter((n_landmarks, n_axes)).astype(np.float32)
    points = (1.5 * scatter((200, n_axes))).astype(np.float32)
    targets, weights = RNG.normal(size=(n_landmarks, 2)), RNG.random(n_landmarks) + 0.1
    distances = cdist(points, landmarks)
    near = distances.argsort(axis=1, kind="stable")[:, :13]
    distances = np.take_along_axis(distances, near, axis=1)
    closeness = (distances / (distances[:, -1:] + 1e-6) + 0.2) ** -2 - 1.2**-2
    shares = ((closeness + 1e-9) * weights[near])[..., None]
    means = [(targets[near] * shares)[:, :n].sum(1) / shares[:, :n].sum(1) for n in (3, 12)]
    found = applied(Layer.neighbours(landmarks, targets, weights, (3, 12), 0.2, 0.0), points)
    assert_allclose(found, np.hstack([*means, distances[:, :1]]), rtol=1e-6, atol=1e-6)


def test_the_calendar_is_numpys():
    days = np.r_[np.arange(-150_000, 150_000), RNG.integers(-(10**8), 10**8, 1000)]
    evenings = (days * 86_400 - 7200) * 10**6  # of the day before, which the zone moves to 3:30
    inputs = np.c_[evenings.view(np.float64), np.full(len(days), 5.5 * 3600)]
    dates = days.astype("M8[D]")
    expected = [(dates - dates.astype(f"M8[{unit}]")).astype(int) for unit in "YM"]
    expected += [(days + 3) % 7, np.full(len(days), 3.5)]
    assert_array_equal(Layer.calendar(10**6).apply(inputs).T, expected)


def program(*instruction, lists=(0,)):
    code = np.array([instruction], np.uint32)
    return Program(3, np.array([2.0]), code, [Layer.logistic()], np.array(lists, np.uint32))


def test_a_program_works_on_each_rows_registers():
    registers = np.array([[5.0, 0, 0], [1.0, 0, 0]])
    assert program(Op.DIVIDE, 1, 0, 2).run(registers)
    assert registers[:, 1].tolist() == [2.5, 0.5]
    assert not program(Op.REQUIRE, 1, 0, 2).run(registers)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: program(Op.ADD, 3, 0, 0),
        lambda: program(99, 0, 0, 0),
        lambda: program(Op.LAYER, 2, 0, 0),
        lambda: program(Op.LAYER, 0, 1, 0),
        lambda: program(Op.LAYER, 0, 0, 1),
        lambda: program(Op.LAYER, 0, 0, 0, lists=[3]),
        lambda: program(Op.ADD, 0, 0, 0).run(np.zeros((1, 2))),
        lambda: Layer.logistic().apply(np.zeros((1, 2))),
        lambda: Layer.chain([Layer.logistic(), Layer.logistic()]),
        lambda: Layer.dense(np.zeros((2, 2)), np.zeros(3)),
        lambda: Layer.table(np.zeros((0, 2))),
        lambda: Layer.curves(np.zeros(1), np.array([0, 2]), np.zeros(2), np.zeros((2, 1))),
        lambda: Layer.neighbours(np.zeros((3, 1)), np.zeros((3, 1)), np.ones(3), [3], 0.2, 0),
    ],
)
def test_what_would_reach_outside_an_array_is_refused(misuse):
    with pytest.raises(ValueError, match=r"\w\.$"):
        misuse()
