import numpy as np
import pytest
from sklearn.metrics import r2_score

from covey.auto.learners.selection import chosen_terms
from covey.auto.recipe import EFFORTS, recipe
from covey.data.training import prepare

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(300, 200)), RNG.normal(size=300)
SIGNAL = X[:, 3] - X[:, 50] + X[:, 199]


def chosen(targets, terms=X, weights=1.0):
    weights = weights * np.ones(300)
    return sorted(chosen_terms(terms, targets.reshape(300, -1), weights, terms.shape[1]))


@pytest.mark.parametrize(
    "targets", [SIGNAL, SIGNAL + NOISE, np.eye(3)[np.digitize(SIGNAL, [-1, 1])]]
)
def test_just_the_terms_that_matter_are_chosen(targets):
    assert chosen(targets) == [3, 50, 199]


def test_noise_and_constants_choose_nothing_and_a_copy_is_left_out():
    assert chosen(NOISE) == chosen(np.ones(300)) == []
    assert len(chosen(SIGNAL, np.hstack([X, X]))) == 3


def test_light_rows_do_not_count():
    is_heavy = np.arange(300) < 200
    targets = np.where(is_heavy, X[:, 0], 5 * X[:, 1]) + 0.1 * NOISE
    assert chosen(targets, weights=np.where(is_heavy, 1.5, 1e-6)) == [0]


def test_a_wide_table_gets_a_member_that_finds_its_few_columns():
    data = prepare(X, SIGNAL + 0.3 * NOISE).encoded()
    few, members = data.take(np.arange(80)), recipe(EFFORTS["fast"], data)
    scores = {
        name: r2_score(SIGNAL[80:], members[name].fit(few, 0, 1).model.outputs(data.features)[80:])
        for name in ("linear", "sparse_linear")
    }
    assert scores["linear"] < 0.6 < 0.95 < scores["sparse_linear"]
    assert "sparse_linear" not in recipe(EFFORTS["best"], prepare(X[:, :5], NOISE))


def test_with_no_term_chosen_the_mean_is_predicted():
    data = prepare(X, NOISE).encoded()
    model = recipe(EFFORTS["fast"], data)["sparse_linear"].fit(data, 0, 1).model
    assert model.outputs(data.features) == pytest.approx(NOISE.mean())
