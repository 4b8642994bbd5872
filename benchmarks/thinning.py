"""What `thin_rows` saves in CPU time, and costs in held-out loss, on a folder's long tables.

python -m benchmarks.thinning FOLDER    # the scoreboard's
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

import covey
from benchmarks.accuracy import print_row
from benchmarks.synthetic import Data, from_folder

LONG = 50_000
FITS: dict[str, dict[str, Any]] = {"100 trees": {"n_estimators": 100}, "Defaults": {}}


def measure(data: Data, **settings: Any) -> np.ndarray:
    """Return a fit's CPU seconds and its held-out loss."""
    kind = covey.GradientBoostingClassifier if data.classify else covey.GradientBoostingRegressor
    model = kind(n_jobs=1, random_state=0, **settings)
    start = time.process_time()
    model.fit(data.X, data.y)
    return np.array([time.process_time() - start, data.loss(model)])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore", covey.DataWarning)
    tables = json.loads((folder / "tables.json").read_text(encoding="utf-8"))["tables"]
    print_row("Table", "Rows", *(f"{fit}: {what}" for fit in FITS for what in ("speed-up", "loss")))
    print_row("---", *["---:"] * (1 + 2 * len(FITS)))
    for table in (table for table in tables if table["rows"] > LONG):
        data = from_folder(folder, table)
        cells = []
        for settings in FITS.values():
            seconds, loss = measure(data, **settings) / measure(data, thin_rows=False, **settings)
            cells += [f"{1 / seconds:.2f}", f"{loss - 1:+.2%}"]
        print_row(f"`{table['name']}`", f"{len(data.y):,}", *cells)


if __name__ == "__main__":
    main()
