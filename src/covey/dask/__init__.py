"""Models and intervals from a table that no one machine holds. Needs the extra ``dask``."""

import importlib.util
from typing import Any

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _require_dask() -> None:
    for package in ("dask", "distributed", "pandas", "pyarrow"):
        if importlib.util.find_spec(package) is None:
            raise ImportError(
                f"Work on a cluster needs {package}, which is not installed. "
                "Install covey's extra: in its source folder, run pip install '.[dask]'"
            )


def __getattr__(name: str) -> Any:
    if name in __all__:
        _require_dask()
    return _load(name)
