"""The largest tables that a model takes. docs/limits.md states these with all the others."""

# A tree's node has 20 bits for its column and 16 for a bin, of which one is for missing values.
MAX_COLUMNS = 1 << 20
MAX_LEVELS = (1 << 16) - 1
# Every row and leaf has a probability for each class.
MAX_CLASSES = 5000
# The kernel numbers rows with 31 bits, which also bounds any count of rows, leaves or levels.
MAX_ROWS = 2**31 - 1
