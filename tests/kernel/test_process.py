"""What the kernel owes the process that it runs in."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from covey import GradientBoostingRegressor

CHILD = Path(__file__).with_name("child.py")


def run_python(*arguments):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_ctrl_c_stops_the_work_within_a_second_and_leaves_the_model_as_it_was():
    run_python(CHILD, "interruptions")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_the_same_models():
    run_python(CHILD, "fork")


def test_importing_loads_nothing_heavy():
    loaded = set(run_python("-c", "import covey, sys; print(*sys.modules)").split())
    assert "covey" in loaded
    heavy = {"numpy", "scipy", "sklearn", "pandas", "polars", "matplotlib", "joblib", "rich"}
    assert loaded.isdisjoint(heavy | {"covey._kernel"})


def test_a_gradient_that_is_not_finite_ends_the_fit_with_an_error():
    X = np.random.default_rng(0).normal(size=(40_000, 2))
    model = GradientBoostingRegressor(n_estimators=9, learning_rate=1e100, n_jobs=3)
    with pytest.raises(ValueError, match="diverged"), np.errstate(all="ignore"):
        model.fit(X, X[:, 0])
