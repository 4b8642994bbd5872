import os

from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile("covey", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("covey")
