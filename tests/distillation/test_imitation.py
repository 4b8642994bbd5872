import numpy as np
import pytest

from covey import _kernel
from covey.distillation.imitation import SoftLogLoss, SquaredGaps
from covey.objectives.losses import LogLoss

RNG = np.random.default_rng(0)


def derivatives(loss, y, raw):
    out = np.ones((2, *raw.shape))
    loss.derive(y, raw, out, _kernel.Pool(1))
    return out


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_soft_log_loss_is_the_mean_of_the_hard_one_over_the_classes(n_classes):
    shares = RNG.dirichlet(np.ones(n_classes), 30)
    y = shares[:, 1] if n_classes == 2 else shares
    soft = SoftLogLoss(n_classes)
    hard = LogLoss(n_classes)
    raw = RNG.normal(0, 3, (soft.n_scores, 30))
    each = [(np.full(30, code, np.int32), shares[:, code]) for code in range(n_classes)]
    values = sum(share * hard.values(codes, raw) for codes, share in each)
    slopes = sum(share * derivatives(hard, codes, raw) for codes, share in each)
    np.testing.assert_allclose(soft.values(y, raw), values)
    np.testing.assert_allclose(derivatives(soft, y, raw), slopes, atol=1e-5)
    np.testing.assert_allclose(soft.predict(soft.start(y, None)[None])[0], shares.mean(axis=0))


def test_the_gradient_of_squared_gaps_is_their_slope():
    loss = SquaredGaps(3)
    y = RNG.normal(size=(30, 3))
    raw = RNG.normal(size=(3, 30))
    slopes = [loss.values(y, raw + d) - loss.values(y, raw - d) for d in np.eye(3)[..., None] / 2]
    np.testing.assert_allclose(derivatives(loss, y, raw)[0], slopes)
