"""Labels that are neither numbers nor text are scored, saved and loaded."""

import datetime as dt
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression

import covey
from tests.store.models import ESTIMATORS, small_model

pytestmark = pytest.mark.filterwarnings("ignore::covey.DataWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
CODES = np.digitize(X[:, 0] + RNG.normal(size=60), [-0.5, 0.5])
WEIGHTS = 1 + np.arange(60) % 3
DAYS = pd.date_range("2024", periods=4, tz="Europe/Paris", unit="ns") + pd.Timedelta(1, "ns")
LABELS = {
    "intervals": pd.cut([0.5, 1.5, 9], [0, 1, 2, np.inf]),
    "intervals of dates": pd.IntervalIndex.from_breaks(DAYS),
    "intervals of durations": pd.IntervalIndex.from_breaks(DAYS - DAYS[0]),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "quarters": pd.period_range("2024-01", periods=3, freq="Q-MAR"),
    "zoned": DAYS[:3],
    "instants": DAYS[:3].tz_localize(None),
    "durations": pd.Series([dt.timedelta(days=n) for n in range(3)], dtype=object),
    "dates": [dt.date(2024, 1, n) for n in (1, 2, 3)],
    "times": [dt.time(n) for n in range(3)],
    "tuples": [(1, "a"), (1, "b"), (2, "a")],
    "fractions": [Fraction(n, 2) for n in range(3)],
    "uuids": [UUID(int=n) for n in range(3)],
    "bytes": [b"a", b"b", b"c"],
}


def check(model, labels, path, trusted=None):
    y = pd.Series(labels).take(CODES)
    expected = np.average(model.fit(X, CODES).predict(X) == CODES, weights=WEIGHTS)
    covey.save(model.fit(X, y), path)
    loaded = covey.load(path, trusted)
    assert loaded.score(X, y, WEIGHTS) == pytest.approx(expected)
    assert list(map(repr, loaded.classes_)) == list(map(repr, model.classes_))
    found = covey.evaluate(y, loaded.predict(X), metric="accuracy", n_resamples=99)
    assert found.estimate == pytest.approx(model.score(X, y))


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_every_kind_of_label(labels, tmp_path):
    check(small_model("DecisionTreeClassifier"), labels, tmp_path / "model")


@pytest.mark.parametrize(
    "name", [name for name in ESTIMATORS if name.endswith("Classifier") and "Auto" not in name]
)
def test_every_classifier(name, tmp_path):
    model = small_model(name)
    members = model.get_params().keys() & {"stump", "deep"}
    model.set_params(**{f"{member}__random_state": 0 for member in members})
    check(model, LABELS["intervals"], tmp_path / "model")


@pytest.mark.parametrize("kind", ["periods", "tuples", "instants"])
def test_other_libraries_members_get_codes(kind, tmp_path):
    bag = covey.BaggingClassifier(LogisticRegression(), 6, max_samples=2, random_state=0)
    check(bag, LABELS[kind], tmp_path / "model", "sklearn")


def test_a_members_class_weight_follows_its_labels():
    def margins(y, heavy):
        member = LogisticRegression(class_weight={heavy: 5})
        return covey.BaggingClassifier(member, 2, random_state=0).fit(X, y).decision_function(X)

    periods = LABELS["periods"]
    assert_array_equal(margins(periods[CODES], periods[1]), margins(CODES, 1))
