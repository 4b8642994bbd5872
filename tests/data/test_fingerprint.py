import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import covey
from covey.data.fingerprint import Fingerprint, row_hashes
from covey.data.training import prepare

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(6000, 3)), RNG.normal(size=6000)


def hashes(table, y, classify=False):
    return row_hashes(prepare(table, y, classify=classify))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, sparse.csc_array, np.float32])
def test_equal_numbers_hash_alike_in_any_container(form):
    table = np.where(X[:50] < 0, 0, np.where(X[:50] > 1.5, np.nan, X[:50]))
    np.testing.assert_array_equal(hashes(form(table), Y[:50]), hashes(table, Y[:50]))


def test_texts_dates_and_labels_hash_alike_in_a_part_and_once_encoded():
    days = np.array(["2020-01-01", "NaT", "2021-05-06"], "M8[s]")
    frame, y = pd.DataFrame({"shop": ["b", None, "a"], "day": days}), np.array(["x", "y", "z"])
    whole = hashes(frame, y, True)
    part = pl.DataFrame({"shop": [None, "a"], "day": days[1:].astype("M8[ns]")})
    np.testing.assert_array_equal(hashes(part, y[1:], True), whole[1:])
    np.testing.assert_array_equal(row_hashes(prepare(frame, y, classify=True).encoded()), whole)


def test_every_cell_counts():
    cells = np.array(np.meshgrid(*[[0.0, 1, 2, -1]] * 6)).reshape(6, -1).T
    assert len(set(hashes(cells[:, :5], cells[:, 5]).tolist())) == 4**6


@pytest.mark.parametrize("n_rows", [300, 5000])
def test_training_rows_are_told_from_new_ones(n_rows):
    known, new = np.split(hashes(X, Y), [n_rows])
    fingerprint = Fingerprint.of(known, ())
    assert len(fingerprint.sample) == min(n_rows, 2048)
    assert fingerprint.in_order(known)
    assert fingerprint.is_of(known[::-1])
    assert not fingerprint.in_order(known[::-1])
    assert not fingerprint.is_of(known[1:])
    assert fingerprint.overlaps(np.r_[new, known[:30]])
    assert not fingerprint.overlaps(new)


def test_a_coarse_table_repeats_its_rows_innocently():
    known, new = np.split(hashes(X.round(), Y > 0, True), 2)
    fingerprint = Fingerprint.of(known, ())
    assert fingerprint.look_up(new)[1].mean() > 0.9
    assert not fingerprint.overlaps(new)


@pytest.mark.parametrize("kind", [covey.RandomForestRegressor, covey.GradientBoostingRegressor])
def test_a_warm_start_remembers_both_tables(kind):
    model = kind(n_estimators=2, warm_start=True).fit(X[:50], Y[:50])
    model.set_params(n_estimators=3).fit(X[:50], Y[:50])
    assert model.fingerprint_.is_of(hashes(X[:50], Y[:50]))
    model.set_params(n_estimators=4).fit(X[50:99], Y[50:99])
    assert model.fingerprint_.look_up(hashes(X[:120], Y[:120]))[1].sum() == 99
    assert not model.fingerprint_.is_of(hashes(X[50:99], Y[50:99]))
