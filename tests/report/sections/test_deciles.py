import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from covey.report.sections.deciles import deciles_of, deciles_section, gains_curve
from covey.report.sections.outcomes import Outcomes
from tests.report.pages import booster, judged

RNG = np.random.default_rng(0)


def test_the_area_under_the_gains_is_that_of_the_roc_curve():
    scores = RNG.integers(8, size=500) / 8  # with ties
    y = RNG.random(500) < scores
    weights = RNG.uniform(0.5, 2, 500)
    taken, found = gains_curve(y, scores, weights)
    share = np.average(y, weights=weights)
    area = share / 2 + (1 - share) * roc_auc_score(y, scores, sample_weight=weights)
    assert np.trapezoid(found, taken) == pytest.approx(area)


def test_equal_predictions_share_a_band():
    codes = deciles_of(np.repeat([3.0, 1.0, 2.0], [20, 160, 20]), np.ones(200))
    assert codes.tolist() == np.repeat([2, 0, 1], [20, 160, 20]).tolist()


def test_deciles_have_equal_exposure_and_show_rates():
    rng = np.random.default_rng(1)
    risk = rng.normal(size=(2, 3000))
    years = np.where(risk > 0, 0.25, 1.0) * (rng.random(risk.shape) > 0.02)
    train, X = np.stack([risk, years], axis=2)
    counts = rng.poisson(years * 4 * np.exp(risk / 2))
    model = booster(loss="poisson", exposure_column=1).fit(train, counts[0])
    evidence = judged(model, X, counts[1])
    assert evidence.basis == "new"
    table = deciles_section(evidence, Outcomes.of(evidence)).blocks[1].items[1]
    order = np.argsort(model.predict(np.column_stack([risk[1], np.ones(3000)])))
    order = order[years[1, order] > 0]
    sizes = [int(row[0].note.split()[0]) for row in table.rows]
    assert sum(sizes) == len(order)
    assert sizes[-1] > 3 * sizes[0]
    for row, rows in zip(table.rows, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
        exposure = years[1, rows].sum()
        assert exposure == pytest.approx(years[1].sum() / 10, rel=0.35)
        rates = model.predict(X[rows]).sum() / exposure, counts[1, rows].sum() / exposure
        assert (float(row[1]), float(row[2].text)) == pytest.approx(rates, rel=0.02)
        assert float(row[3]) == pytest.approx(rates[1] * years[1].sum() / counts[1].sum(), abs=0.02)
