"""How closely the automatic stacks keep to ``time_limit``, and the loss that they reach in it.

python -m benchmarks.auto_time_limit
"""

import argparse
import warnings

from benchmarks.accuracy import print_row, run
from benchmarks.tables import suite
from covey import DataWarning

TABLES = "ames", "diamonds", "hpc_data", "leaf_id_flavia"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--limits", nargs="+", type=float, default=[1, 3, 10])
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    warnings.simplefilter("ignore", DataWarning)
    print_row("RMSE or log loss (seconds)", *(f"Limit of {limit:g} s" for limit in options.limits))
    print_row("---", *["---:"] * len(options.limits))
    for table in suite("all"):
        if table.item in options.tables:
            split = table.load()
            specs = (f"auto:effort=best,time_limit={limit}" for limit in options.limits)
            print_row(table.item, *(str(run(spec, table, split, options.jobs)) for spec in specs))


if __name__ == "__main__":
    main()
