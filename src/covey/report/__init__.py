"""One HTML page on how good a model is, and why."""

from covey.report.backend import survive_missing_backend

survive_missing_backend()
