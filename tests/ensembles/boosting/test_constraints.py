import numpy as np
import pandas as pd
import pytest

from covey import GradientBoostingClassifier, GradientBoostingRegressor

POLICIES = ["leafwise", "depthwise", "symmetric"]
rng = np.random.default_rng(0)
X = rng.normal(size=(600, 4))
WAVY = X[:, 0] + 2 * np.sin(4 * X[:, 0]) - X[:, 1] * (1 + X[:, 2]) + X[:, 2] * X[:, 3]
GAPPY = np.where(rng.random(X.shape) < 0.15, np.nan, X)
LOSSES = [
    *({"loss": name} for name in ("squared_error", "absolute_error", "huber")),
    *({"loss": name} for name in ("poisson", "gamma", "tweedie", "log_loss", "exponential")),
    {"loss": "quantile", "quantile": [0.2, 0.8]},
    {"loss": lambda y, raw: (raw - y, 1)},
    {"loss": "squared_error", "l1_regularization": 1.0, "splitter": "random", "sampling": "goss"},
]


def steps_along(column, predict):
    """Return how predictions move as one column rises, for each of 40 rows."""
    grid = np.repeat(GAPPY[:40, None], 60, axis=1)
    grid[:, :, column] = np.linspace(-3, 3, 60)
    return np.diff(predict(grid.reshape(-1, 4)).reshape(40, 60, -1), axis=1)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("parameters", LOSSES, ids=lambda parameters: str(parameters["loss"])[:9])
def test_monotonic_constraints_hold(policy, parameters):
    parameters = parameters | {"n_estimators": 15, "min_samples_leaf": 5, "grow_policy": policy}
    if parameters["loss"] in ("log_loss", "exponential"):
        model, y = GradientBoostingClassifier(**parameters), WAVY > 0
    else:
        model, y = GradientBoostingRegressor(**parameters), np.exp(WAVY / 4)
    predict = getattr(model, "decision_function", model.predict)
    model.set_params(random_state=0).fit(GAPPY, y)
    assert steps_along(0, predict).min() < 0
    model.set_params(monotonic_cst=[1, -1, 0, 0]).fit(GAPPY, y)
    rising, falling = steps_along(0, predict), steps_along(1, predict)
    assert rising.min() >= 0
    assert falling.max() <= 0
    assert min(rising.max(), -falling.min()) > 0


def test_constraints_by_name_hold_at_the_defaults_beside_categories():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"kind": rng.integers(9, size=600).astype(str), "x": X[:, 0]})
    model = GradientBoostingRegressor(monotonic_cst={"x": 1}, random_state=0).fit(frame, WAVY)
    steps = np.diff(model.predict(pd.DataFrame({"kind": "3", "x": np.linspace(-3, 3, 200)})))
    assert steps.min() >= 0 < steps.max()


def interaction(predict, a, b):
    """Return the largest second difference in two columns, which is 0 if their effects add up."""
    corners = np.tile(X[:300], (4, 1, 1))
    corners[[1, 3], :, a], corners[[2, 3], :, b] = X[300:, a], X[300:, b]
    none, first, second, both = map(predict, corners)
    return np.abs(none - first - second + both).max()


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize(
    ("constraint", "pairs"),
    [
        ("no_interactions", set()),
        ([[1, 2]], {(1, 2), (0, 3)}),
        ([[3], [1, 2], [0, 1]], {(1, 2), (0, 1)}),
    ],
)
def test_only_the_allowed_columns_interact(policy, constraint, pairs):
    model = GradientBoostingRegressor(n_estimators=30, grow_policy=policy)
    model.set_params(interaction_cst=constraint).fit(X, WAVY)
    found = {(a, b) for b in range(4) for a in range(b) if interaction(model.predict, a, b) > 1e-9}
    assert found == pairs


def test_constraints_may_come_in_pandas_containers():
    frame = pd.DataFrame(X, columns=list("abcd"))
    plain = {"monotonic_cst": [0, 0, 0, 1], "interaction_cst": [[0, 1], [1, 2, 3]]}
    named = {
        "monotonic_cst": pd.Series([1, 0, 0, 0], list("dcba")),
        "interaction_cst": [range(2), frame.columns[1:]],
    }
    a, b = (GradientBoostingRegressor(n_estimators=5, **k).fit(frame, WAVY) for k in (plain, named))
    np.testing.assert_array_equal(a.predict(frame), b.predict(frame))


def test_pairwise_trees_cannot_learn_three_columns_at_once():
    corners = np.tile(np.indices((2, 2, 2)).reshape(3, -1).T, (30, 1))
    signs = (-1) ** corners[:8].sum(axis=1)
    for constraint, expected in [(None, 1), ("pairwise", 0)]:
        model = GradientBoostingRegressor(n_estimators=80, interaction_cst=constraint)
        predictions = model.fit(corners, corners.prod(axis=1)).predict(corners[:8])
        assert -signs @ predictions == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
        ({"monotonic_cst": [0, 2]}, "-1, 0 or 1"),
        ({"monotonic_cst": {"z": 1}}, "no column 'z'"),
        ({"monotonic_cst": {"kind": 1}}, "categories are read in no order"),
        ({"monotonic_cst": {"x": 1}}, "more than two classes"),
        ({"monotonic_cst": {"x": 1, 1: -1}}, "a column twice"),
        ({"monotonic_cst": [[1], 0]}, "-1, 0 or 1"),
        ({"interaction_cst": [[True, False]]}, "no column True"),
        ({"interaction_cst": ["kind", "x"]}, "list of lists"),
        ({"interaction_cst": [0, 1]}, "list of lists"),
        ({"interaction_cst": [[0, 2]]}, "position below 2"),
    ],
)
def test_bad_constraints_are_refused(parameters, message):
    frame = pd.DataFrame({"kind": ["a", "b"] * 15, "x": X[:30, 0]})
    with pytest.raises(ValueError, match=message):
        GradientBoostingClassifier(**parameters).fit(frame, np.arange(30) % 3)
