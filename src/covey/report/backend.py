"""Import matplotlib, even if MPLBACKEND names a backend that is not installed.

A notebook passes its own backend on to programs in other environments. The report uses none.
"""

import os
import sys
from contextlib import suppress


def survive_missing_backend() -> None:
    """Import matplotlib without the backend, and set that afterwards if it is a valid one."""
    if "matplotlib" in sys.modules or not (backend := os.environ.get("MPLBACKEND")):
        return
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = backend
