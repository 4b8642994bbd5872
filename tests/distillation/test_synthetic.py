import numpy as np
import pandas as pd
import pytest

from covey.data.encode import infer_features
from covey.distillation.synthetic import splices


@pytest.mark.parametrize("n_rows", [0, 5, 3000])
def test_there_are_as_many_rows_as_were_asked_for_from_each_given_row_alike(n_rows):
    rng = np.random.default_rng(0)
    made = list(splices(infer_features(rng.normal(size=(100, 1))), n_rows, rng))
    counts = np.bincount([row for splice in made for row in splice.rows], minlength=100)
    assert counts.sum() == n_rows
    assert np.ptp(counts) <= 1


def test_most_donors_are_near_in_numbers_and_in_categories():
    rng = np.random.default_rng(0)
    size = rng.uniform(size=2500)
    kind = rng.choice(list("abcd"), 2500)
    made = list(splices(infer_features(pd.DataFrame({"size": size, "kind": kind})), 5000, rng))
    rows = np.concatenate([splice.rows for splice in made])
    donors = np.concatenate([splice.donors for splice in made])
    is_near = (np.abs(size[rows] - size[donors]) < 0.1) & (kind[rows] == kind[donors])
    assert 0.7 < is_near.mean() < 0.9  # By chance, it would be one in twenty.
    assert (rows == donors).mean() < 0.01
