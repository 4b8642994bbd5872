__version__: str
from .data.files.reader import read_table as read_table
from .data.warnings import DataWarning as DataWarning
