"""Arrays from a file are either refused or make trees that are safe to use."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal

from covey import DecisionTreeClassifier
from covey.model.tree_set import TreeSet
from covey.trees.grower import TreeGrower
from tests.trees import naive, tables


def sound_arrays():
    """Return trees on floats, integers and categories, so that no array is empty."""
    rng = np.random.default_rng(0)
    X, y, _ = tables.categories(rng, n_rows=80)
    template = DecisionTreeClassifier(max_depth=5, categorical_features=[0, 2])
    columns = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "d": 2**60 + rng.integers(9, size=80)}
    data = template._prepare(pl.DataFrame(columns), tables.classes_of(y, 3))
    grower = TreeGrower(template, data, 1)
    trees = grower.tree_set([grower.grow(rng.poisson(1.0, 80), seed) for seed in range(2)])
    return trees.to_arrays(), data.features


SOUND, FEATURES = sound_arrays()


def with_value(flat, name, position, value):
    array = flat[name].astype(np.result_type(flat[name], np.min_scalar_type(value)))
    array.flat[position % array.size] = value
    return flat | {name: array}


def assert_refused_or_sound(flat):
    try:
        trees = TreeSet.from_arrays(flat)
        leaves = trees.apply(FEATURES, 1)
    except ValueError:
        return
    expected, sums = naive.traverse(flat, FEATURES)
    assert_array_equal(leaves, expected)
    assert_array_equal(trees.predict(FEATURES, 1), sums)
    assert_array_equal(trees.predict(FEATURES.take(slice(1)), 1), sums[:1])


def test_sound_arrays_come_back_as_they_were():
    assert all(array.size for array in SOUND.values())
    assert_equal(TreeSet.from_arrays(SOUND).to_arrays(), SOUND)


def test_a_set_of_no_trees_comes_back():
    empty = TreeSet.from_arrays(TreeSet.from_arrays(SOUND)[:0].to_arrays())
    assert (len(empty), empty.n_outputs) == (0, 3)


@pytest.mark.parametrize("name", SOUND)
@pytest.mark.parametrize(
    "damage",
    [
        lambda array: None,
        lambda array: array[:-1],
        lambda array: np.concatenate([array, array[-1:]]),
        lambda array: array[None],
        lambda array: array.astype(complex),
        lambda array: array.astype(object),
    ],
    ids=["absent", "shorter", "longer", "deeper", "complex", "objects"],
)
def test_an_array_of_another_shape_or_type_is_refused(name, damage):
    with pytest.raises(ValueError, match=r"array|edges"):
        TreeSet.from_arrays(SOUND | {name: damage(SOUND[name])})


@pytest.mark.parametrize(
    ("name", "position", "value", "message"),
    [
        ("n_outputs", 0, 0, "needs an output"),
        ("n_outputs", 0, 2, "other outputs"),
        ("column_kinds", 0, 3, "no known kind"),
        ("column_bins", 0, 0, "number of bins"),
        ("column_bins", 0, 2**16 + 1, "number of bins"),
        ("column_bins", 1, 2**32 - 1, "do not fit"),
        ("float_edges", 0, np.inf, "do not ascend"),
        ("float_edges", 0, np.nan, "NaN"),
        ("integer_edges", -1, 0, "do not ascend"),
        ("lengths", 0, 2**32 - 1, "not as long"),
        ("flags", 0, 16, "do not form a tree"),
        ("flags", 0, SOUND["flags"][0] & 3, "do not form a tree"),
        ("flags", -1, SOUND["flags"][-1] | 4, "do not form a tree"),
        ("flags", 0, SOUND["flags"][0] ^ 2, "another kind"),
        ("columns", 0, 4, "column does not exist"),
        ("thresholds", 0, 2**16 - 1, "past the last bin"),
        ("categories", 0, 0, "level is amiss"),
        ("categories", -1, 7, "level is amiss"),
        ("values", 0, np.inf, "not finite"),
        ("value_rows", 0, 2**31, "value does not exist"),
    ],
)
def test_a_value_out_of_range_is_refused(name, position, value, message):
    with pytest.raises(ValueError, match=message):
        TreeSet.from_arrays(with_value(SOUND, name, position, value))


CHANGES = st.tuples(
    st.sampled_from(list(SOUND)),
    st.integers(0, 200),
    st.integers(0, 17) | st.sampled_from([127, 128, 255, 256, 2**16 - 1, 2**20, 2**32 - 1]),
)


@settings(max_examples=400)
@given(st.lists(CHANGES, min_size=1, max_size=3))
def test_changed_values_never_crash(changes):
    flat = SOUND
    for change in changes:
        flat = with_value(flat, *change)
    assert_refused_or_sound(flat)


@settings(max_examples=150)
@given(st.sampled_from(list(SOUND)), st.integers(0, 200), st.integers(0, 200))
def test_swapped_values_never_crash(name, first, second):
    array = SOUND[name].copy()
    places = np.array([first, second]) % array.size
    array.flat[places] = array.flat[places[::-1]]
    assert_refused_or_sound(SOUND | {name: array})


@pytest.mark.parametrize("array", range(SOUND["lengths"].shape[1]))
@pytest.mark.parametrize("shift", [-1, 1])
def test_a_moved_border_between_two_trees_never_crashes(array, shift):
    lengths = SOUND["lengths"].astype(int)
    lengths[:, array] += [shift, -shift]
    assert_refused_or_sound(SOUND | {"lengths": lengths.astype(np.uint32)})
