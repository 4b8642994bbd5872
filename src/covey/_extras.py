"""Say which optional package is missing, and how to get it."""

import importlib.util


def require_dask() -> None:
    """Raise ImportError unless the extra ``dask`` is installed."""
    for package in ("dask", "distributed", "pandas", "pyarrow"):
        if importlib.util.find_spec(package) is None:
            raise ImportError(
                f"Work on a cluster needs {package}, which is not installed. "
                "Install covey's extra: in its source folder, run pip install '.[dask]'"
            )
