"""Say which optional package is missing, and how to get it."""

import importlib.util


def require_package(package: str, extra: str, work: str) -> None:
    """Raise ImportError unless a package of one of covey's extras is installed."""
    if importlib.util.find_spec(package) is None:
        raise ImportError(
            f"{work} needs {package}, which is not installed. "
            f"Install covey's extra: in its source folder, run pip install '.[{extra}]'"
        )


def require_dask() -> None:
    """Raise ImportError unless the extra ``dask`` is installed."""
    for package in ("dask", "distributed", "pandas", "pyarrow"):
        require_package(package, "dask", "Work on a cluster")
