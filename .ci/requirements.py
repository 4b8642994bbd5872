"""Prints what pyproject.toml asks for, so that .ci/check-platform keeps no list of its own."""

import re
import sys
import tomllib
from pathlib import Path

# No test needs these, and the extras that "covey[…]" names are listed anyway.
NOT_FOR_TESTS = re.compile(r"covey|clang-format|mkdocs|mypy|ruff")

settings = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
project = settings["project"]


def newest() -> list[str]:
    """Return all that is needed to build covey and to test it."""
    needed = [*settings["build-system"]["requires"], *project["dependencies"]]
    for extra, requirements in project["optional-dependencies"].items():
        if extra != "benchmarks":
            needed += requirements
    return [requirement for requirement in needed if not NOT_FOR_TESTS.match(requirement)]


def oldest() -> list[str]:
    """Pin each lower bound, so that one which cannot be installed is an error."""
    return [re.sub(r"^([^;]*)>=", r"\1==", requirement) for requirement in newest()]


def oldest_python() -> list[str]:
    """Return the oldest Python's version."""
    return [project["requires-python"].removeprefix(">=")]


choices = {"newest": newest, "oldest": oldest, "oldest-python": oldest_python}
print(*choices[sys.argv[1]](), sep="\n")
