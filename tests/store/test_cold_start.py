import subprocess
import sys
from pathlib import Path

MODEL = Path(__file__).parent / "fixtures" / "version_1" / "AutoClassifier_heads.covey"
PROGRAM = """
import sys, covey
row = {"size": 0.5, "colour": "red", "day": "2024-05-01", "id": 2**60, "flag": True}
covey.load(sys.argv[1]).predict_set(row)
print(*sys.modules)
"""


def test_loading_and_predicting_import_nothing_that_only_a_fit_or_a_plot_needs():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, MODEL], text=True)
    modules = set(output.split())
    assert "covey.rows.program" in modules
    unneeded = {"sklearn.ensemble", "sklearn.metrics", "sklearn.pipeline", "matplotlib"}
    assert modules & unneeded == set()
