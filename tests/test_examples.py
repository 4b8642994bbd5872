import runpy
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))
# What some examples set out to show, from the names that they leave.
CLAIMS = {
    "credit": lambda left: left["decided"] < 0.9 * left["cost"](left["chances"] >= 0.5),
    "pruning": lambda left: any(trial.last_step < 50 for trial in left["pruned"]),
}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_example_prints_its_result_and_draws_its_figure(script, tmp_path, capsys):
    with plt.rc_context({"savefig.dpi": 40}):
        left = runpy.run_path(shutil.copy(script, tmp_path), run_name="__main__")
    plt.close("all")
    assert capsys.readouterr().out
    assert plt.imread(tmp_path / "figures" / f"{script.stem}.png").std() > 0.01
    assert CLAIMS.get(script.stem, bool)(left)
