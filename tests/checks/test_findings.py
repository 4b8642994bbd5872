import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets

from covey.checks.findings import check_table
from covey.checks.leaks import explained_shares
from covey.data.training import prepare

N = 600
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.normal(size=(N, 3)), columns=list("abc"))
Y = (2 * FRAME.a + FRAME.b + 0.3 * RNG.normal(size=N)).to_numpy()
NOISE = RNG.normal(size=N)


def found(X, y=Y, classify=False, **structure):
    findings = check_table(prepare(X, y, classify=classify, **structure))
    assert all(repr(f.columns[0]) in f.message for f in findings if f.columns)
    return {finding.kind: finding.columns for finding in findings}


@pytest.mark.parametrize(
    "leak",
    [
        1e-40 * Y,
        np.exp(Y),
        Y + 0.2 * NOISE,
        np.where(Y > 0, -Y - 20, Y),
        np.round(2 * Y).astype(str),
        pd.Timestamp("2024") + pd.to_timedelta(Y, "D"),
    ],
)
def test_a_leak_of_a_quantity_in_any_shape(leak):
    assert found(FRAME.assign(after=leak)) == {"leak": ("after",)}


@pytest.mark.parametrize(
    "leak",
    [
        np.where(Y > 2, "closed", "open"),
        np.where(Y > 2, NOISE, np.nan),
        (Y > 2) ^ (np.arange(N) % 100 == 0),
    ],
)
def test_a_leak_of_a_class_through_text_gaps_or_a_faulty_copy(leak):
    assert found(FRAME.assign(after=leak), Y > 2, classify=True) == {"leak": ("after",)}


def test_a_leak_of_a_very_rare_class_in_a_long_table():
    y = np.arange(200_000) % 5000 == 0
    X = np.column_stack([np.random.default_rng(0).normal(size=len(y)), y])
    assert found(X, y, classify=True) == {"leak": ("x1",)}


def test_a_leak_among_many_sparse_columns():
    X = sparse.hstack([sparse.random_array((N, 5000), density=0.002, rng=0), (Y > 2)[:, None]])
    assert found(X.tocsr(), Y > 2, classify=True) == {"leak": ("x5000",)}


def test_the_explained_share_is_the_squared_rank_correlation_of_a_linear_effect():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(8000, 2))
    y = x[:, 0] + rng.normal(size=8000)
    shares = explained_shares(prepare(x, y, classify=False), None)
    spearman = 6 / np.pi * np.arcsin(0.5**0.5 / 2)
    assert shares == pytest.approx({0: spearman**2, 1: 0}, abs=0.03)


def test_rows_of_one_case_do_not_make_a_leak():
    cases = np.arange(N) % 25
    assert found(FRAME.assign(size=NOISE[cases]), Y[cases], groups=cases) == {}
    assert found(FRAME.iloc[cases], Y[cases]) == {"repeated_rows": ()}


def test_the_time_is_neither_an_id_nor_a_leak():
    trend, table = np.sort(Y), FRAME.assign(day=np.arange(N))
    assert found(table, trend) == {"leak": ("day",), "id": ("day",)}
    assert found(table, trend, time=table.day) == {}


def test_ids_and_not_measurements():
    rng = np.random.default_rng(0)
    table = FRAME.assign(
        row=rng.permutation(N),
        email=[f"{n}@example.org" for n in range(N)],
        orderId=rng.integers(10**15, size=N),
        paid=rng.integers(10**9, size=N),
        age=rng.integers(90, size=N),
        shop_id=rng.integers(200, size=N),
    )
    assert found(table) == {"id": ("row", "email", "orderId")}


def test_constant_and_empty_columns_but_not_a_tick_box():
    table = FRAME.assign(one=1, text="a", empty=np.nan, ticked=np.where(NOISE > 0, "x", None))
    assert found(table) == {"constant": ("one", "text", "empty")}


def test_a_tenth_of_copies_is_noticed_but_not_the_ties_of_coarse_columns():
    rows = np.r_[:N, :60]
    [finding] = check_table(prepare(FRAME.iloc[rows], Y[rows], classify=False))
    assert "60 of 660 rows repeat" in finding.message
    assert found(FRAME.round(), Y.round()) == {}


def test_a_quantity_taken_for_classes():
    assert found(FRAME, (100 * Y).astype(int), classify=True) == {"many_classes": ()}


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_classic_tables_raise_no_alarm(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    assert found(X, y, classify=name != "diabetes") == {}


def test_a_thousand_columns_of_noise_on_few_rows_raise_no_alarm():
    X = np.random.default_rng(0).normal(size=(24, 1000))
    assert found(X, Y[:24]) == found(X, np.arange(24) % 2, classify=True) == {}


@pytest.mark.parametrize("unit", [1, 1e-140, 1e140])
@pytest.mark.parametrize("strays", [[999999], [-9999], [999999, 2e4, -500], [9999] * 20])
def test_extreme_targets_are_named_by_row_and_value(strays, unit):
    y = Y.copy()
    y[17 : 17 + len(strays)] = strays
    [finding] = check_table(prepare(FRAME, y * unit, np.arange(N) > 4))
    assert (finding.kind, finding.columns) == ("extreme_target", ())
    assert f"{strays[0] * unit:.10g} in row 17" in finding.message
    assert f"in {len(strays)} row" in finding.message


@pytest.mark.parametrize("y", [np.exp(2 * NOISE), (NOISE > 2) * np.exp(Y), 1.0 * (NOISE > 2.5)])
def test_a_long_tail_or_many_zeros_are_not_extreme(y):
    assert "extreme_target" not in found(FRAME, y)


@pytest.mark.parametrize(
    ("n_early", "words"), [(N - 4, "at most 4 rows can be scored"), (4, "from at most 4 rows")]
)
def test_tied_times_are_counted(n_early, words):
    [finding] = check_table(prepare(FRAME, Y, time=np.arange(N) >= n_early))
    assert finding.message.startswith("596 of 600 rows are tied")
    assert words in finding.message
    assert found(FRAME, time=np.arange(N) // 50) == {}
