"""Imports point down the table in docs/architecture.md."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src" / "covey"
LAYERS = [
    ["cli"],
    ["report", "dask"],
    ["plot", "store"],
    ["auto"],
    ["explain"],
    ["ensembles"],
    ["trees"],
    ["inference", "theory"],
    ["resampling"],
    ["data"],
    ["_"],  # the kernel, and the private modules beside it
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
# A bootstrap result draws itself.
EXCEPTIONS = {("inference/result.py", "plot")}


def depth(part):
    """A public name, as in ``from covey import save``, counts as above every layer."""
    return DEPTH.get("_" if part.startswith("_") else part, -1)


def imported_parts(file):
    """Yield the parts of covey that a file imports, inside functions too."""
    package = ["covey", *file.relative_to(PACKAGE).parts[:-1]]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            paths = [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            module = node.module.split(".") if node.module else []
            paths = [[*start, *module, alias.name] for alias in node.names]
        else:
            continue
        yield from (path[1] for path in paths if path[0] == "covey" and len(path) > 1)


def test_imports_point_down():
    upward = set()
    for file in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        path = file.relative_to(PACKAGE)
        own = path.parts[0].removesuffix(".py")
        assert depth(own) >= 0, f"Give {own} a layer, here and in docs/architecture.md."
        above = (part for part in imported_parts(file) if depth(part) < depth(own))
        upward.update((path.as_posix(), part) for part in above)
    assert upward == EXCEPTIONS
