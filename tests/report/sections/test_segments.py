import numpy as np
import polars as pl
import pytest

from covey.report.sections.outcomes import Outcomes
from covey.report.sections.segments import find_weak_spots, segments_section
from tests.report.pages import booster, judged

# It predicts 0 for every row.
MODEL = booster(n_estimators=1).fit(pl.DataFrame(np.eye(12)), np.zeros(12))


def spots_of(X, y):
    evidence = judged(MODEL, pl.DataFrame(X), y)
    return find_weak_spots(evidence, Outcomes.of(evidence), None)


def test_a_noisy_segment_and_a_biased_one_are_found():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(2000, 12)).astype(float)
    y = rng.normal(size=2000) * np.where(X[:, 2] == 1, 2, 1) + 0.7 * (X[:, 7] == 3)
    spots = spots_of(X, y)
    noisy = spots.errors[1]
    assert (noisy.column, noisy.label) == ("column_2", "1")
    assert noisy.loss.low < np.sqrt(4 + 0.7**2 / 4) < noisy.loss.high
    assert (spots.notable.column, spots.notable.label) == ("column_7", "3")
    assert spots.notable.excess.low < -0.7 < spots.notable.excess.high


def test_the_worst_of_many_equal_segments_is_not_made_to_look_worse():
    """Measured on the rows that picked it, its RMSE would be near 1.2, and its bias clear."""
    rngs = map(np.random.default_rng, range(30))
    each = [spots_of(rng.normal(size=(500, 12)), rng.normal(size=500)) for rng in rngs]
    assert np.mean([one.errors[1].loss.estimate for one in each]) == pytest.approx(1, abs=0.05)
    assert sum(one.notable is not None for one in each) <= 3


def test_too_few_rows_have_no_segments():
    rng = np.random.default_rng(0)
    assert spots_of(rng.normal(size=(60, 12)), rng.normal(size=60)) is None


def test_a_quantile_that_is_too_high_has_a_positive_bias():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(1000, 1)).astype(float)
    model = booster(loss="quantile", quantile=0.7).fit(X, np.zeros(1000))
    evidence = judged(model, X, rng.uniform(-0.7, 0.3, 1000) - X[:, 0])
    spots = find_weak_spots(evidence, Outcomes.of(evidence), None)
    table = segments_section(evidence, spots).blocks[-1]
    name, aim, _, bias = table.rows[0]
    assert (table.header[1], name.text, aim.text, aim.note) == (
        "Aim",
        "x0: 1",
        "70%",
        "actual 100%",
    )
    assert float(bias.text) == 30
