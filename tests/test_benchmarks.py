import ast
import importlib
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[1] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_what_a_benchmark_imports_from_covey_is_there(script):
    """Nothing else would notice: benchmarks are too long to run, and need peers to import."""
    for node in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("covey"):
            names = [alias.name for alias in node.names]
            module = importlib.__import__(node.module, fromlist=names)
            assert [name for name in names if not hasattr(module, name)] == []
