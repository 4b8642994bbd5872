__version__: str
from .data.warnings import DataWarning as DataWarning
