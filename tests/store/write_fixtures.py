"""Save a model of each class in the current format, with its answers for a few rows.

Run as `python tests/store/write_fixtures.py`. Files that exist are left alone: they stand for what
users saved with earlier releases.
"""

import json
from pathlib import Path

import polars as pl
from models import ESTIMATORS, VARIANTS, answers, fitted, rich_table

import covey
from covey.store.archive import FORMAT_VERSION


def main():
    folder = Path(__file__).parent / "fixtures" / f"version_{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    rows = folder / "rows.parquet"
    if not rows.exists():
        rich_table(8, seed=2)[0].write_parquet(rows)
    for name in ESTIMATORS + VARIANTS:
        path = folder / f"{name}.covey"
        if not path.exists():
            model = fitted(name)
            covey.save(model, path)
            recorded = {k: v.tolist() for k, v in answers(model, pl.read_parquet(rows)).items()}
            path.with_suffix(".json").write_text(json.dumps(recorded) + "\n")
            print(f"{path}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
