import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as peer

import covey

pytestmark = pytest.mark.filterwarnings("error")

RNG = np.random.default_rng(0)
TRUTH = RNG.random(200) < 0.3
LABELS = np.where(TRUTH, "yes", "no")
CHANCE = 1 / (1 + np.exp(1 - 2 * TRUTH + RNG.normal(size=200)))
GUESS = np.where(CHANCE > 0.5, "yes", "no")
Y, NOISE, OTHER = RNG.normal(size=(3, 200))

evaluate = partial(covey.evaluate, random_state=0)
compare = partial(covey.compare, random_state=0)


def limits(result):
    return result.estimate, result.low, result.high


@pytest.mark.parametrize("pos_label", [None, "yes", "no"])
@pytest.mark.parametrize(
    ("metric", "function"),
    [
        ("precision", peer.precision_score),
        ("recall", peer.recall_score),
        ("f1", peer.f1_score),
        ("roc_auc", peer.roc_auc_score),
        ("average_precision", peer.average_precision_score),
        ("log_loss", peer.log_loss),
        ("brier", peer.brier_score_loss),
    ],
)
def test_text_labels_and_the_positive_class(metric, function, pos_label):
    positive = pos_label or "yes"
    if metric in ("precision", "recall", "f1"):
        column, expected = GUESS, function(positive == LABELS, positive == GUESS)
    else:
        column = CHANCE if positive == "yes" else 1 - CHANCE
        expected = function(positive == LABELS, column)
    run = partial(evaluate, metric=metric, pos_label=pos_label)
    score = run(pd.Series(LABELS, dtype="category"), pl.Series(column))
    assert score.low < score.estimate == pytest.approx(expected)
    assert score.estimate < score.high
    flipped = run(LABELS, np.column_stack([CHANCE, 1 - CHANCE]), labels=["yes", "no"])
    assert limits(flipped) == pytest.approx(limits(score))


def test_ranking_metrics_take_any_scores():
    assert evaluate(TRUTH, 1e9 * np.log(CHANCE), "roc_auc") == evaluate(TRUTH, CHANCE, "roc_auc")


def test_the_error_of_an_auc_is_delongs():
    wins = (CHANCE[TRUTH][:, None] > CHANCE[~TRUTH]).astype(float)
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    score = evaluate(TRUTH, CHANCE, "roc_auc", method="normal")
    assert (score.high - score.low) / 3.92 == pytest.approx(np.sqrt(variance), rel=0.06)


def test_many_classes_with_one_absent_and_one_rare():
    probabilities = np.random.default_rng(1).dirichlet(np.ones(4), 200)
    y = np.append(np.arange(199) % 2, 3)
    with pytest.raises(ValueError, match="labels=model"):
        evaluate(y, probabilities, "log_loss")
    run = partial(evaluate, y, probabilities, labels=range(4))
    assert run("log_loss").estimate == pytest.approx(
        peer.log_loss(y, probabilities, labels=range(4))
    )
    guess = probabilities.argmax(axis=1)
    assert run("f1").estimate == pytest.approx(peer.f1_score(y, guess, average="macro"))
    assert run("f1", pos_label=1).estimate == pytest.approx(peer.f1_score(y == 1, guess == 1))
    areas = [peer.roc_auc_score(y == label, probabilities[:, label]) for label in (0, 1, 3)]
    assert run("roc_auc").estimate == pytest.approx(np.mean(areas))


def test_a_target_of_one_class_still_has_a_log_loss():
    assert evaluate([0] * 200, CHANCE, "log_loss").estimate == pytest.approx(
        -np.log1p(-CHANCE).mean()
    )


def test_a_callable_gets_the_same_resamples_and_the_weights():
    def error(y, predictions, sample_weight):
        return np.average(np.abs(y - predictions), weights=sample_weight)

    run = partial(evaluate, Y, Y + NOISE, sample_weight=CHANCE, groups=np.arange(200) // 4)
    assert limits(run(error)) == pytest.approx(limits(run("mae")))
    assert (run(error).metric, run(error).baseline) == ("error", None)


def test_weights_are_relative_and_zero_drops_a_row():
    junk = np.full(50, np.nan)
    padded = evaluate(
        np.append(junk, Y),
        np.append(junk, Y + NOISE),
        "r2",
        sample_weight=np.repeat([0, 1e-9], [50, 200]),
    )
    assert padded == evaluate(Y, Y + NOISE, "r2")


def test_repeated_rows_add_no_certainty_when_they_are_grouped():
    rows = np.repeat(np.arange(200), 4)
    repeated = evaluate(Y[rows], NOISE[rows], "rmse", groups=rows)
    assert limits(repeated) == pytest.approx(limits(evaluate(Y, NOISE, "rmse")))
    in_blocks = evaluate(Y[rows], NOISE[rows], "rmse", block_length=20)
    assert in_blocks.high - in_blocks.low > 0.75 * (repeated.high - repeated.low)


def test_pairing_finds_what_overlapping_intervals_hide():
    a, b = Y + NOISE, Y + 1.03 * NOISE
    assert evaluate(Y, a, "rmse").high > evaluate(Y, b, "rmse").estimate
    result = compare(Y, a, b, "rmse")
    assert result.estimate == pytest.approx(-0.03 * np.sqrt(np.mean(NOISE**2)))
    assert (result.verdict, compare(Y, b, a, "r2").verdict) == ("a", "b")
    assert str(result).startswith("A is better than B: rmse is ")


def test_equal_models_are_told_apart_about_as_rarely_as_promised():
    warnings.simplefilter("ignore", covey.DataWarning)
    errors = np.random.default_rng(2).normal(size=(200, 2, 200))
    run = partial(compare, Y, metric="rmse", n_resamples=999, confidence_level=0.9)
    results = [run(Y + a, Y + b) for a, b in errors]
    undecided = [result for result in results if result.verdict == "no_evidence"]
    assert len(undecided) / 200 == pytest.approx(0.9, abs=0.05)
    assert "no evidence of a difference" in str(undecided[0])


@pytest.mark.parametrize("rows_in_a_group", [1, 3])
@pytest.mark.parametrize(
    ("won", "lost"), [(4, 0), (5, 0), (6, 0), (7, 1), (8, 1), (12, 4), (30, 9)]
)
def test_a_verdict_on_accuracy_is_that_of_the_sign_test(won, lost, rows_in_a_group):
    warnings.simplefilter("ignore", covey.DataWarning)
    rows = np.repeat(np.arange(150), rows_in_a_group)
    y = rows % 2
    result = compare(y, y ^ (rows < lost), y ^ (rows >= 150 - won), "accuracy", groups=rows)
    is_significant = stats.binomtest(won, won + lost).pvalue <= 0.05
    assert result.verdict == ("a" if is_significant else "no_evidence")
    assert (result.low > 0) == is_significant


@pytest.mark.parametrize("metric", ["f1", "balanced_accuracy", "roc_auc", peer.accuracy_score])
def test_five_groups_decide_nothing_in_any_metric(metric):
    y = np.arange(60) % 2
    run = partial(compare, greater_is_better=True, n_resamples=199, method="percentile")
    groups = np.arange(60) // 12
    with pytest.warns(covey.DataWarning) as caught:
        result = run(
            y, y, y ^ (np.arange(60) % 12 < 2), metric, groups=groups, confidence_level=0.99
        )
    assert (result.verdict, result.low) == ("no_evidence", 0)
    assert "swapping" in str(caught[-1].message)


def test_five_rows_decide_nothing_among_thousands():
    y = np.arange(3000) % 2
    with pytest.warns(covey.DataWarning, match="swapping"):
        assert compare(y, y, y ^ (np.arange(3000) % 600 == 0), "accuracy").verdict == "no_evidence"
    assert compare(y, y, y ^ (np.arange(3000) % 300 == 0), "accuracy").verdict == "a"


def test_a_verdict_on_ranks_ignores_the_scale_of_scores():
    worse = CHANCE + 0.25 * NOISE
    assert compare(TRUTH, CHANCE, 1e6 * worse + 1e9, "roc_auc").verdict == "a"


@pytest.mark.parametrize(
    ("metric", "options", "n_trials"),
    [
        ("accuracy", {}, 200),
        ("accuracy", {"groups": np.arange(200) // 4}, 50),
        ("recall", {"pos_label": False}, np.sum(~TRUTH)),
        *((metric, {}, TRUTH.sum()) for metric in ("precision", "f1", "roc_auc")),
    ],
)
def test_a_perfect_score_gets_the_binomial_interval(metric, options, n_trials):
    with pytest.warns(covey.DataWarning, match=f"For {metric}: .*binomial"):
        score = evaluate(TRUTH, TRUTH, metric, **options)
    assert (score.low, score.high) == pytest.approx(
        stats.binomtest(n_trials, n_trials).proportion_ci()
    )


def test_a_score_of_zero_is_not_certain_either():
    with pytest.warns(covey.DataWarning, match="binomial"):
        recall, precision = (evaluate(TRUTH, [False] * 200, one) for one in ("recall", "precision"))
    assert recall.high == pytest.approx(stats.binomtest(0, TRUTH.sum()).proportion_ci().high)
    assert limits(precision) == (0, 0, 1)


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_columns_that_are_named_after_the_classes_are_read_by_name(table):
    named = table({"yes": CHANCE, "no": 1 - CHANCE})
    assert evaluate(LABELS, named, "log_loss") == evaluate(LABELS, CHANCE, "log_loss")


def test_identical_models_show_no_difference():
    with pytest.warns(covey.DataWarning, match="no width"):
        result = compare(TRUTH, CHANCE, CHANCE, "roc_auc")
    assert (limits(result), result.verdict) == ((0, 0, 0), "no_evidence")


def test_a_callable_needs_a_direction():
    def error(y, predictions):
        return np.abs(y - predictions).mean()

    run = partial(compare, Y, Y + NOISE, Y + 2 * OTHER, error, n_resamples=199, method="basic")
    with pytest.raises(ValueError, match="greater_is_better"):
        run()
    assert [run(greater_is_better=flag).verdict for flag in (False, True)] == ["a", "b"]


def test_resamples_without_a_positive_row_are_counted():
    with pytest.warns(covey.DataWarning, match="left out"):
        score = evaluate(np.arange(200) < 2, CHANCE, "roc_auc", method="percentile")
    assert 0 <= score.low < score.high <= 1


@pytest.mark.parametrize(
    ("y", "predictions", "metric", "options", "message"),
    [
        (Y, Y, "auc", {}, "Did you mean roc_auc"),
        (Y, Y[:5], "rmse", {}, "inconsistent"),
        (Y, np.ones((200, 2)), "rmse", {}, "shape"),
        (Y, np.where(TRUTH, np.nan, 0), "rmse", {}, f"{TRUTH.sum()} of 200"),
        (Y, Y, "rmse", {"pos_label": 1}, "mean nothing"),
        (Y, Y, "rmse", {"greater_is_better": True}, "untrue"),
        (Y, Y, "rmse", {"method": "studentized"}, "no studentized"),
        (Y, Y, "rmse", {"sample_weight": -CHANCE}, "negative"),
        (Y, Y, lambda y, guess: np.nan, {}, "no interval"),
        (Y, Y, np.subtract, {}, "one number"),
        ([1], [1], "rmse", {}, "at least 2"),
        (Y, Y, "accuracy", {}, "continuous"),
        (TRUTH, CHANCE, "accuracy", {}, "threshold"),
        (LABELS, TRUTH, "accuracy", {}, "spell them alike"),
        (LABELS, GUESS, "f1", {"pos_label": "Yes"}, "none of the classes"),
        (LABELS, GUESS, "f1", {"labels": ["yes", "maybe"]}, "lacks: 'no'"),
        (TRUTH, Y, "log_loss", {}, "needs probabilities"),
        ([1] * 200, CHANCE, "roc_auc", {}, "holds only 1"),
    ],
)
def test_bad_input_names_its_cause(y, predictions, metric, options, message):
    with pytest.raises(ValueError, match=message):
        evaluate(y, predictions, metric, **options)
