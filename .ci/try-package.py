"""Fits, reports and predicts with an installed covey, on any platform."""

import csv
import shutil
import subprocess
import tempfile
from importlib.resources import files
from pathlib import Path

for name in ("py.typed", "__init__.pyi", "_kernel.pyi"):
    assert files("covey").joinpath(name).is_file(), f"The package lacks {name}."

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    shutil.copy(Path(__file__).parents[1] / "examples" / "penguins.csv", folder)
    for command in (
        "covey fit penguins.csv --target body_mass_g --report report.html",
        "covey predict penguins.covey penguins.csv -o predictions.csv",
    ):
        subprocess.run(command.split(), cwd=folder, check=True, stdout=subprocess.DEVNULL)
    assert "<svg" in (folder / "report.html").read_text(encoding="utf-8")
    rows = list(csv.DictReader((folder / "predictions.csv").read_text("utf-8-sig").splitlines()))

assert len(rows) == 344
errors = [
    abs(float(row["prediction"]) - float(row["body_mass_g"]))
    for row in rows
    if row["body_mass_g"].isdigit()
]
assert sum(errors) / len(errors) < 300, "The model is far off; the mean alone errs by 676 g."
