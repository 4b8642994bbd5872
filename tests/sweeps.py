"""`make test` runs a few cases of each sweep. `make test-long` sets COVEY_LONG, and runs all."""

import os

import pytest
from hypothesis import settings

IS_LONG = os.environ.get("COVEY_LONG") == "1"


def long(*values):
    """Return a case for `parametrize` that only the long run has."""
    return pytest.param(*values, marks=pytest.mark.long)


def seeds(n_seeds):
    """Return seeds for `parametrize`, of which the short run has the first."""
    return [0, *map(long, range(1, n_seeds))]


def examples(n_examples):
    """Return Hypothesis's settings for so many examples, or for a quarter in the short run."""
    return settings(max_examples=n_examples if IS_LONG else n_examples // 4)
