"""Models and intervals from a table that no one machine holds. Needs the extra ``dask``."""

from typing import Any

import lazy_loader

from covey import _extras

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        _extras.require_dask()
    return _load(name)
