"""Read a Parquet file in another process first.

polars believes the counts in a file's footer and page headers. If a damaged one asks for more
memory than there is, it aborts the process, and Python can catch nothing.
"""

import os
import subprocess
import sys
from pathlib import Path

# It loads polars alone, and holds one batch at a time. Only a failure to read ends on "begun".
_SCRIPT = """
import sys
import polars as pl

if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
print("begun", flush=True)
frame = pl.scan_parquet(sys.argv[1], glob=False, hive_partitioning=False)
n_rows = frame.select(pl.len()).collect().item()
width = len(frame.collect_schema())
batch_cells, max_width = map(int, sys.argv[2:])
if 0 < width <= max_width:
    n_read = sum(map(len, frame.collect_batches(chunk_size=batch_cells // width)))
    if n_read != n_rows:
        sys.exit()
print("ended", flush=True)
"""


def fails_to_read(file: Path, batch_cells: int, max_width: int) -> bool:
    """Say whether polars fails on the file. Where no Python can be started, the answer is no."""
    if not sys.executable or getattr(sys, "frozen", False):
        return False
    arguments = map(str, (file.absolute(), batch_cells, max_width))
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _SCRIPT, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | {"RUST_BACKTRACE": "0"},
        )
    except OSError:
        return False
    return trial.stdout.split()[-1:] == [b"begun"]
