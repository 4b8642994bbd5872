import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from covey.data.training import prepare
from covey.ensembles.stacking.score import assess_stack
from covey.ensembles.stacking.weights import Combiner
from covey.held_out.temperature import best_power
from covey.inference.metrics import resolve_metric
from covey.model.operations import Temperature

RNG = np.random.default_rng(0)
LOGITS = 2 * RNG.normal(size=(3000, 3))
Y = (LOGITS + RNG.gumbel(size=LOGITS.shape)).argmax(axis=1)


def temperature_scaling(*known):
    return Temperature(best_power(*known)).apply


def calibrate(probabilities, y):
    data = prepare(np.zeros((len(y), 1)), y, classify=True)
    metric = resolve_metric("log_loss", data.classes)
    arguments = probabilities[:, None], ("only",), data, metric, Combiner("log"), 0, 1
    return assess_stack(*arguments, temperature_scaling), best_power(probabilities, y, None)


@pytest.mark.parametrize("power", [0.6, 1, 2])
def test_the_true_power_is_found(power):
    assert best_power(softmax(LOGITS / power, axis=1), Y, None) == pytest.approx(power, rel=0.06)


def test_a_timid_stack_is_scored_as_it_will_predict():
    timid = softmax(LOGITS / 2, axis=1)
    stack, power = calibrate(timid, Y)
    ideal = log_loss(Y, softmax(LOGITS, axis=1))
    assert stack.score.estimate == pytest.approx(ideal, rel=0.005)
    assert stack.score.low < ideal < stack.score.high < log_loss(Y, timid)
    assert log_loss(Y, stack.held_out) > log_loss(
        Y, Temperature(power).apply(timid)
    )  # not flattered
