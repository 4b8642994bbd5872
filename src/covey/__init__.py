"""Ensemble learning on tables, with error bars that can be trusted.

The names below are the public interface. Each is imported on first use, so that ``import covey``
is instant; ``__init__.pyi`` lists them for type checkers and for the loader alike.
"""

import lazy_loader

from covey import _moved

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_moved.install()
