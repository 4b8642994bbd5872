import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import precision_score, recall_score
from sklearn.pipeline import make_pipeline

import covey
from covey.checks.new_rows import Ranges
from covey.data.encode import encode_features, infer_features
from covey.data.training import prepare
from covey.held_out.thresholds import Thresholds

QUICK = {"effort": "fast", "random_state": 0, "n_jobs": 1}
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"a": RNG.uniform(size=300), "b": RNG.uniform(size=300), "kind": RNG.choice(["x", "y"], 300)}
)
NOISE = RNG.normal(size=300)
Y = (FRAME.a + FRAME.b + 0.5 * FRAME.a**2 * NOISE).to_numpy()


def messages(call, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(*arguments)
    return [
        str(warning.message)
        for warning in caught
        if issubclass(warning.category, covey.DataWarning)
    ]


@pytest.mark.parametrize("weights", [None, 1 + 4 * FRAME.a.to_numpy()])
def test_thresholds_agree_with_scikit_learn(weights):
    chance = FRAME.a.to_numpy() ** 4
    y = FRAME.b.to_numpy() < chance
    held_out = np.column_stack([chance, 1 - chance])
    held_out[:50] = np.nan
    table = Thresholds.of(prepare(FRAME, ~y, weights, classify=True), held_out, positive=0)
    scored = {"sample_weight": None if weights is None else weights[50:]}
    for line in pd.DataFrame(table.to_dict()).itertuples():
        flags = chance[50:] >= line.threshold
        assert line.flagged == pytest.approx(np.average(flags, weights=scored["sample_weight"]))
        assert line.precision == pytest.approx(precision_score(y[50:], flags, **scored))
        assert line.recall == pytest.approx(recall_score(y[50:], flags, **scored))
    assert table.recall[-2] >= 0.95 > table.recall[-3]


def test_a_model_that_flags_nothing_does_not_look_good():
    labels = np.where(NOISE > 1.6, "fraud", "ok")
    model = covey.AutoClassifier(metric="accuracy", **QUICK).fit(FRAME, labels)
    assert model.cv_score_.estimate > 0.9
    assert model.verdict_.against_baseline.verdict != "a"
    assert "flags nothing" in str(model.verdict_)
    table = model.thresholds_
    assert table.precision[table.threshold.index(0.5)] is None
    assert table.precision[-1] == pytest.approx(np.mean(labels == "fraud"))


def test_the_verdict_is_paired_and_a_leak_casts_doubt_on_it(tmp_path):
    with pytest.warns(covey.DataWarning, match="leak in 'twice'") as caught:
        model = covey.AutoRegressor(**QUICK).fit(FRAME.assign(twice=2 * Y + 0.05 * NOISE), Y)
    assert caught[0].filename == __file__
    comparison = model.verdict_.against_baseline
    assert comparison.score_b == pytest.approx(Y.std())
    assert comparison.high < -0.8 * Y.std()
    assert (
        model.verdict_.best_member == min(model.leaderboard_, key=lambda e: e.score.estimate).name
    )
    first, _, caution = str(model.verdict_).splitlines()
    assert first.startswith("The stack beats the baseline: its rmse is lower by 0.4")
    assert "too good if the target leaks into 'twice'" in caution
    covey.save(model, tmp_path / "m")
    loaded = covey.load(tmp_path / "m")
    assert (loaded.verdict_, loaded.findings_) == (model.verdict_, model.findings_)


def test_warnings_come_before_any_member_is_fitted(monkeypatch):
    monkeypatch.delattr("covey.auto.cross_validation.CrossValidation.run")
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises(covey.DataWarning, match="'id'"),
    ):
        covey.AutoRegressor(**QUICK).fit(FRAME.assign(id=range(300)), Y)


@pytest.mark.parametrize("extra", [None, make_pipeline(covey.RandomForestRegressor(30))])
def test_each_kind_of_odd_value_is_counted_once(extra):
    y = Y + 3 * (FRAME.a > 0.5) * (FRAME.b > 0.5)
    model = covey.AutoRegressor(extra_estimators=extra and [("own", extra)], **QUICK)
    assert messages(model.fit, FRAME, y) == []
    new = FRAME[:10].assign(kind=["z"] * 2 + ["x"] * 8, a=[np.nan] * 3 + [1.4] * 3 + [1.6] * 4)
    for method in (model.predict, model.predict_interval):
        counts = [message.partition(": ")[2] for message in messages(method, new)]
        assert counts == ["2 in 'kind'.", "3 in 'a'.", "4 in 'a'."]


def test_far_values_of_each_kind_of_column():
    def table(**changes):
        columns = {
            "size": np.linspace(10, 20, 50),
            "tiny": 1e-40 * np.arange(50),
            "flag": np.arange(50) % 2,
            "open": np.r_[np.arange(49), np.inf],
            "fixed": 1.0,
            "day": pd.date_range("2024", periods=50),
        }
        return pd.DataFrame(columns).assign(**changes)

    features = infer_features(table())
    warn = Ranges.of(features).warn_of_outliers
    near = table(size=24.9, flag=2, open=1e300, fixed=9.0, day=pd.Timestamp("2024-03-01"))
    assert messages(warn, encode_features(features.schema, near)) == []
    far = table(size=4.9, tiny=1e-37, flag=9, open=-np.inf, day=pd.Timestamp("1970"))
    with pytest.warns(covey.DataWarning, match="far outside") as caught:
        warn(encode_features(features.schema, far))
    warning = pickle.loads(pickle.dumps(caught[0].message))
    assert warning.counts == dict.fromkeys(["size", "tiny", "flag", "open", "day"], 50)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_far_values_in_any_container_and_any_block(container, monkeypatch):
    monkeypatch.setattr("covey.checks.new_rows._BLOCK_VALUES", 6)
    features = infer_features(5 + FRAME[["a", "b"]].to_numpy())
    new = encode_features(features.schema, container(np.tile([[5.5, 0], [5.5, 5.5]], (10, 1))))
    [message] = messages(Ranges.of(features).warn_of_outliers, new)
    assert message.endswith(": 10 in 'x1'.")


@pytest.mark.parametrize("strays", [[999999], [-1e308, 1e308], [999999] * 5])
def test_stray_values_do_not_stretch_the_range(strays):
    table = np.column_stack(
        [np.append(NOISE, strays), np.exp(np.append(NOISE, NOISE[: len(strays)]))]
    )
    features = infer_features(table)
    new = encode_features(features.schema, np.array([[1000, table[:, 1].max()], [4, 1]]))
    [message] = messages(Ranges.of(features).warn_of_outliers, new)
    assert message.endswith(": 1 in 'x0'.")


@pytest.mark.filterwarnings("ignore::covey.DataWarning")
@pytest.mark.parametrize(("role", "count"), [("groups", 2), ("time", 12)])
def test_a_good_model_beats_the_baseline_on_few_groups_with_a_caution(role, count):
    y = 2 * FRAME.a + FRAME.b + 0.03 * NOISE
    model = covey.AutoRegressor(**QUICK).fit(FRAME, y, **{role: np.arange(300) * count // 300})
    assert model.verdict_.against_baseline.verdict == "a"
    assert "few groups or periods" in model.verdict_.cautions[-1]
