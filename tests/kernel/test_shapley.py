"""TreeSHAP against the definition: a mean over all sets of known columns."""

import itertools
import math

import numpy as np
import pytest
from scipy import sparse

import covey
from covey import _kernel
from covey.model.tree_set import TreeSet


def brute_force(worth, n_players):
    """Return the worth of nobody, and each player's Shapley value along the second axis."""
    teams = [
        frozenset(team)
        for size in range(n_players + 1)
        for team in itertools.combinations(range(n_players), size)
    ]
    worths = {team: worth(team) for team in teams}
    values = [
        sum(
            (worths[team | {player}] - worths[team]) / math.comb(n_players - 1, len(team))
            for team in teams
            if player not in team
        )
        for player in range(n_players)
    ]
    return worths[frozenset()], np.stack(values, axis=1) / n_players


def expectation(trees, index, features, sources):
    """Return a tree's mean output given some sources. It routes rows by one-split trees."""
    tree = trees.trees[index]
    arrays, values = tree.arrays(), tree.leaf_values()
    splits, leaves = itertools.count(1), itertools.count()
    flags = arrays["flags"]
    children = [[next(splits) if f & bit else ~next(leaves) for bit in (4, 8)] for f in flags]
    lists = np.split(arrays["categories"], np.cumsum(arrays["thresholds"] * (flags & 2 > 0)))

    def side(node):
        own = {name: arrays[name][node : node + 1] for name in ("columns", "thresholds")}
        stump = _kernel.Tree(
            trees.binning,
            flags=flags[node : node + 1] & 3,
            categories=lists[node],
            values=np.zeros((2, 1)),
            value_rows=np.empty(0, np.uint32),
            covers=np.ones(2, np.float32),
            gains=np.ones(1),
            **own,
        )
        return TreeSet(trees.binning, [stump], 1).apply(features, 1)

    sides = [side(node) for node in range(len(flags))]

    def visit(node, known):
        if node < 0:
            return float(arrays["covers"][~node]), np.tile(values[~node], (features.n_rows, 1))
        (a, left), (b, right) = (visit(child, known) for child in children[node])
        if sources[arrays["columns"][node]] in known:
            return a + b, np.where(sides[node], right, left)
        return a + b, (a * left + b * right) / (a + b)

    return lambda known: visit(0 if len(flags) else ~0, known)[1]


def table(n_rows=200):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 5))
    X[:, 4] = rng.integers(24, size=n_rows)
    y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + X[:, 4] % 3 + rng.normal(size=n_rows)
    X[rng.random(X.shape) < 0.1] = np.nan
    return X, y


@pytest.mark.parametrize("sources", [[0, 1, 2, 3, 4], [2, 0, 2, 1, 0]])
@pytest.mark.parametrize("kind", ["tree", "forest", "booster"])
def test_the_values_are_those_of_the_definition(kind, sources):
    X, y = table()
    settings = {"categorical_features": [4], "random_state": 0}
    model = {
        "tree": covey.DecisionTreeRegressor(**settings),
        "forest": covey.RandomForestClassifier(n_estimators=2, **settings),
        "booster": covey.GradientBoostingClassifier(
            n_estimators=2, categorical_method="split", min_samples_leaf=5, **settings
        ),
    }[kind]
    model.fit(X, y if kind == "tree" else np.digitize(y, [1, 2.5]), np.linspace(1, 3, len(y)))
    trees, features = model.trees_, model._read(X[:70])
    each = [expectation(trees, index, features, sources) for index in range(len(trees))]

    def worth(known):
        outputs = [mean(known) for mean in each]
        return np.hstack(outputs[:3]) + np.hstack(outputs[3:]) if len(each) > 2 else sum(outputs)

    base, values = trees.shapley_values(features, np.array(sources), max(sources) + 1, 1)
    expected_base, expected = brute_force(worth, max(sources) + 1)
    np.testing.assert_allclose(base, expected_base[0], atol=1e-13)
    np.testing.assert_allclose(values, expected, atol=1e-13)


def test_a_row_has_the_same_bits_on_any_threads_in_any_batch_and_any_container():
    X, y = table()
    X[np.abs(X) < 0.7] = 0
    model = covey.RandomForestRegressor(n_estimators=4, random_state=0).fit(X, y)
    expected = covey.contributions(model, X, n_jobs=1).values
    assert np.array_equal(covey.contributions(model, X, n_jobs=3).values, expected)
    assert np.array_equal(covey.contributions(model, X[77:78]).values, expected[77:78])
    assert np.array_equal(covey.contributions(model, sparse.csr_array(X)).values, expected)


def chain(n_splits, n_columns, covers=None):
    """Return a tree whose every left child is a leaf, and whose last leaf alone is worth 1."""
    model = covey.DecisionTreeRegressor().fit(np.eye(2)[:, [0] * n_columns], [0, 1])
    tree = _kernel.Tree(
        model.trees_.binning,
        flags=np.array([8] * (n_splits - 1) + [0], np.uint8),
        columns=np.arange(n_splits, dtype=np.uint32) % n_columns,
        thresholds=np.ones(n_splits, np.uint16),
        categories=np.empty(0, np.uint16),
        values=np.eye(n_splits + 1, 1, -n_splits),
        value_rows=np.empty(0, np.uint32),
        covers=np.ones(n_splits + 1, np.float32) if covers is None else np.float32(covers),
        gains=np.ones(n_columns),
    )
    model.trees_ = model.trees_.with_trees([tree])
    return model


@pytest.mark.parametrize(("depth", "n_columns"), [(200_000, 2), (600, 600)])
def test_a_very_deep_tree_still_adds_up(depth, n_columns):
    result = covey.contributions(chain(depth, n_columns), np.ones((1, n_columns)))
    assert result.base == pytest.approx(1 / (depth + 1))
    assert result.base + result.values.sum() == pytest.approx(1, abs=1e-9)


def test_columns_that_are_all_needed_alike_share_alike():
    covers = 0.5 ** np.minimum(np.arange(1, 102), 100)
    result = covey.contributions(chain(100, 100, covers), np.ones((1, 100)))
    np.testing.assert_allclose(result.values, 0.01, rtol=1e-10)


@pytest.mark.parametrize("covers", [[1, 0, 0, 0], [0, 0, 0, 0], [np.inf, -1, 1, 1]])
def test_leaves_of_no_weight_leave_the_sum_intact(covers):
    X = np.array(list(itertools.product([0.0, 1.0], repeat=3)))
    result = covey.contributions(chain(3, 3, covers), X)
    np.testing.assert_allclose(result.base + result.values.sum(axis=1), X.all(axis=1), atol=1e-14)


def test_a_source_out_of_range_is_refused():
    model = chain(2, 2)
    with pytest.raises(ValueError, match="source does not exist"):
        model.trees_.shapley_values(model._read(np.ones((1, 2))), np.array([0, 2]), 2, 1)
