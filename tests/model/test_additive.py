import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from covey.data.encode import infer_features
from covey.model.additive import AdditiveModel
from covey.model.leaves import Smooth
from covey.model.nodes import Input
from covey.model.steps import Encode
from tests import sweeps


def curve(knots, heights):
    starts = np.array([0, len(knots)])
    missing = np.array([[7.0]])
    return AdditiveModel(np.zeros(1), np.array([0]), starts, knots, heights[:, None], missing)


def test_a_curve_is_numpys_broken_line():
    rng = np.random.default_rng(0)
    knots, heights = np.sort(rng.normal(size=9)), rng.normal(size=9)
    values = np.r_[rng.normal(0, 2, 200), knots, -np.inf, np.inf, np.nan]
    expected = np.nan_to_num(np.interp(values, knots, heights), nan=7)
    found = curve(knots, heights).raw(infer_features(values[:, None]))
    assert_allclose(found[:, 0], expected, rtol=0, atol=1e-15)


@sweeps.examples(100)
@given(seed=st.integers(0, 10**6), direction=st.sampled_from([-1, 1]))
def test_a_monotone_curve_is_so_to_the_last_bit_in_a_batch_and_in_one_row(seed, direction):
    rng = np.random.default_rng(seed)
    knots = np.sort(rng.normal(size=6))
    rises = rng.choice([0, 1e-16, 1e-9, 1], 6) * rng.random(6)  # flat pieces are the hardest
    node = Smooth(curve(knots, direction * (rng.normal() + np.cumsum(rises))))
    centres = np.r_[knots, rng.normal(size=6)]
    values = np.sort((centres + np.spacing(centres) * np.arange(-4, 5)[:, None]).ravel())
    root = Input(node, (Encode(infer_features(values[:, None]).schema, "the curve"),))
    batch = root.outputs(values[:, None])[:, 0]
    assert (direction * np.diff(batch) >= 0).all()
    root.add_shortcut()
    assert_array_equal([root.outputs({"x0": value})[0, 0] for value in values.tolist()], batch)
