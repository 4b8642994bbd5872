import numpy as np
import polars as pl
import pytest

from covey.objectives.task import infer_task


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", None], "classification"),
        (pl.Series([True, None, False]), "classification"),
        ([-1.0, 1.0, np.nan], "classification"),
        ([1, 2, 3] * 5, "classification"),
        ([1, 2, 3], "regression"),
        ([100, 250, 400] * 50, "regression"),
        (list(range(11)) * 50, "regression"),
        ([0.5, 1.5] * 50, "regression"),
    ],
)
def test_the_task_follows_from_the_values(y, task):
    assert infer_task(y).name == task
