"""Why a model predicts what it does, in the columns that its user gave it."""
