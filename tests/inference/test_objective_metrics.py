"""The metrics of counts, quantiles and order, as `evaluate` and `compare` give them."""

import numpy as np
import pytest
from sklearn import metrics as peer

import covey

RNG = np.random.default_rng(0)
MEANS = RNG.lognormal(size=600)
COUNTS = RNG.poisson(MEANS)
QUERIES = np.repeat(np.arange(40), 15)
RELEVANCE = COUNTS.clip(max=4)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("pinball", {}, peer.mean_pinball_loss(COUNTS, MEANS)),
        ("pinball", {"quantile": 0.9}, peer.mean_pinball_loss(COUNTS, MEANS, alpha=0.9)),
        ("tweedie_deviance", {}, peer.mean_tweedie_deviance(COUNTS, MEANS, power=1.5)),
        ("tweedie_deviance", {"tweedie_power": 1}, peer.mean_poisson_deviance(COUNTS, MEANS)),
    ],
)
def test_a_metrics_own_parameter_acts(name, options, expected):
    score = covey.evaluate(COUNTS, MEANS, name, random_state=0, **options)
    assert (score.metric, score.estimate) == (name, pytest.approx(expected))
    assert score.low < expected < score.high


@pytest.mark.parametrize("name", ["poisson_deviance", "rmsle", "gini", "ndcg"])
def test_the_true_means_beat_noisy_ones(name):
    noisy = MEANS * np.random.default_rng(1).lognormal(size=600)
    found = covey.compare(RELEVANCE, MEANS.clip(max=3.5), noisy, name, groups=QUERIES)
    assert found.verdict == "a"


def test_the_gini_of_two_classes_is_twice_the_auc_less_one_however_they_are_spelt():
    is_high = COUNTS > 1
    chances = MEANS / (1 + MEANS)
    words = np.where(is_high, "yes", "no")
    found = [
        covey.evaluate(y, predictions, "gini").estimate
        for y, predictions in [
            (is_high, MEANS),
            (words, MEANS),
            (is_high, np.c_[1 - chances, chances]),
        ]
    ]
    assert found == pytest.approx([2 * peer.roc_auc_score(is_high, MEANS) - 1] * 3)


@pytest.mark.parametrize("k", [None, 3])
def test_ndcg_is_scikit_learns_on_exponential_gains_with_ties_and_any_order_of_rows(k):
    scores = MEANS.round()
    order = np.random.default_rng(0).permutation(600)
    found = covey.evaluate(RELEVANCE[order], scores[order], "ndcg", groups=QUERIES[order], k=k)
    gains = (2.0**RELEVANCE - 1).reshape(40, 15)
    assert found.estimate == pytest.approx(
        peer.ndcg_score(gains, scores.reshape(40, 15), k=k or 10)
    )
    assert found.baseline == pytest.approx(peer.ndcg_score(gains, 0 * gains, k=k or 10))
    each = [
        peer.ndcg_score([g], [s], k=k or 10)
        for g, s in zip(gains, scores.reshape(40, 15), strict=True)
    ]
    assert found.high - found.low == pytest.approx(4 * np.std(each) / 40**0.5, rel=0.15)


@pytest.mark.parametrize(
    ("y", "predictions", "name", "options", "message"),
    [
        ([1, -1, -2], [1, 1, 1], "poisson_deviance", {}, "y to be 0 or more.* 2 rows"),
        ([1, 0, 2], [1, 1, 1], "gamma_deviance", {}, "y to be positive.* 1 row"),
        ([1, 0, 2], [1, 0, 0], "poisson_deviance", {}, "predictions to be positive.* 1 row"),
        ([1, 0, 2], [1, -1, 0], "rmsle", {}, "predictions to be above -1"),
        ([1, 0, 2], [1, 1, 1], "rmse", {"quantile": 0.9}, "quantile is for metric='pinball'"),
        ([1, 0, 2], [1, 1, 1], "pinball", {"quantile": 90}, "quantile must be"),
        ([1, 0, 2], [1, 1, 1], "ndcg", {}, "each row's query in groups"),
        ([1, 0, 2], [1, 1, 1], "ndcg", {"groups": [1, 1, 1]}, "in one group"),
    ],
)
def test_what_makes_no_sense_is_refused(y, predictions, name, options, message):
    with pytest.raises(ValueError, match=message):
        covey.evaluate(y, predictions, name, **options)


def test_ndcg_by_segment_counts_whole_queries():
    few, many = covey.evaluate(RELEVANCE, MEANS, "ndcg", groups=QUERIES, by=QUERIES >= 3).segments
    gains, scores = (2.0**RELEVANCE - 1).reshape(40, 15), MEANS.reshape(40, 15)
    assert few.estimate == pytest.approx(peer.ndcg_score(gains[:3], scores[:3], k=10))
    assert many.estimate == pytest.approx(peer.ndcg_score(gains[3:], scores[3:], k=10))
    assert few.notes == ("With under 5 queries there are no intervals.",)
    assert many.low < many.estimate < many.high
    with pytest.raises(ValueError, match="split 1 of the 40"):
        covey.evaluate(RELEVANCE, MEANS, "ndcg", groups=QUERIES, by=np.arange(600) >= 50)
