import numpy as np
import pytest

from covey.auto.learners.optimizer import Adam, Soap


def error_after(optimizer, n_steps):
    """Solve a least-squares problem whose inputs are strongly correlated."""
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(8, 8)))[0]
    inputs = rng.normal(size=(200, 8)) * np.logspace(0, -2, 8) @ turn
    truth = rng.normal(size=(8, 3))
    found = np.zeros((8, 3))
    for _ in range(n_steps):
        gradient = inputs.T @ (inputs @ (found - truth)) / 200
        found -= optimizer.step(gradient.astype(np.float32), 0.03)
    return np.abs(found - truth).mean()


def test_adams_first_step_is_the_rate_in_each_direction():
    step = Adam((2,)).step(np.array([1e-3, -50], np.float32), 0.1)
    assert step == pytest.approx([0.1, -0.1], rel=1e-3)


def test_soap_is_far_quicker_than_adam_where_inputs_are_correlated():
    assert error_after(Soap((8, 3)), 200) < error_after(Adam((8, 3)), 200) / 5
