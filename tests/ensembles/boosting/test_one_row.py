import numpy as np
import pytest
from numpy.testing import assert_array_equal

from covey import DataWarning, GradientBoostingClassifier

X = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)


@pytest.fixture(scope="module", params=[2, 3])
def model(request):
    # The least gain leaves some trees without a split.
    booster = GradientBoostingClassifier(n_estimators=31, learning_rate=0.5, min_split_gain=1.0)
    return booster.fit(X, X[:, : request.param].argmax(axis=1))


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f8", object])
@pytest.mark.parametrize("order", ["C", "F"])
def test_one_row_gets_the_same_bits_as_in_a_batch(model, dtype, order):
    rows = X[:40].astype(dtype, order=order)
    alone = [model.predict_proba(rows[index : index + 1])[0] for index in range(len(rows))]
    assert_array_equal(alone, model.predict_proba(X[:40]))


def test_one_row_is_checked_like_a_batch(model):
    with pytest.warns(DataWarning, match="1 in 'x3'"):
        model.predict(np.array([[0, 0, 0, np.nan]]))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(X[:1, :3])
