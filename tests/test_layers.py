"""Imports point down the table in docs/architecture.md, and no package reaches into another."""

import ast
import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "covey"
LAYERS = [
    ["cli"],
    ["report", "dask"],
    ["plot", "store", "exporting"],
    ["auto", "distillation", "monitoring"],
    ["explain", "checks"],
    ["ensembles"],
    ["held_out"],
    ["members"],
    ["trees", "objectives"],
    ["model"],
    ["features"],
    ["inference", "theory", "rows"],
    ["resampling"],
    ["data"],
    ["_"],  # the kernel, and the private modules beside it
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
# A bootstrap result draws itself.
EXCEPTIONS = {("inference.result", "plot")}
# What a sub-folder may import from the rest of its package.
SUB_FOLDERS = {
    "auto.learners": set(),
    "data.files": {"columns", "display", "warnings"},
    "ensembles.bagging": set(),
    "ensembles.boosting": set(),
    "ensembles.stacking": {"named"},
    "report.sections": {"blocks", "cautions", "drawing", "evidence", "refit_budget", "wording"},
}
# These know a model only by its nodes, its members and its record.
READERS = ("explain", "monitoring", "report", "plot", "dask", "exporting", "model.card")
# Documented by their libraries, despite the underscore.
FOREIGN_NAMES = {"_asdict", "_fields", "_replace", "_getframe", "_meta"}

TREES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts): ast.parse(file.read_bytes())
    for file in PACKAGE.rglob("*.py")
    if file != PACKAGE / "__init__.py"
}


def package_of(module):
    part = module.partition(".")[0]
    return "_" if part.startswith("_") else part


def depth(module):
    """A public name, as in ``from covey import save``, counts as above every layer."""
    return DEPTH.get(package_of(module), -1)


def imports(module):
    """Yield all that a module imports from covey, inside functions too, as dotted names."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"Import by the full name in {module}."
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.removeprefix("covey.") for name in names if name.startswith("covey."))


def imported_modules(module):
    return {name if name in TREES else name.rpartition(".")[0] or name for name in imports(module)}


def is_private(name):
    return bool(re.fullmatch(r"_[a-zA-Z]\w*", name)) and not name.startswith("_repr_")


def own_names(tree):
    """Yield the attributes that a module's classes declare."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            yield from [node.attr] if ast.unparse(node.value) == "self" else []
        for line in node.body if isinstance(node, ast.ClassDef) else ():
            if isinstance(line, ast.FunctionDef):
                yield line.name
            elif isinstance(line, ast.AnnAssign):
                yield ast.unparse(line.target)


def reached_names(tree):
    """Yield the private attributes that a module reads or sets on another object than its own."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner, name = node.value, node.attr
        elif isinstance(node, ast.Call) and re.fullmatch(
            "(has|get|set)attr", ast.unparse(node.func)
        ):
            owner, name = node.args[0], str(getattr(node.args[1], "value", ""))
        else:
            continue
        if is_private(name) and ast.unparse(owner) not in ("self", "cls", "super()"):
            yield name


def test_every_folder_has_a_layer_and_is_in_the_architecture():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    assert [module for module in TREES if depth(module) < 0] == []
    folders = {module.removesuffix(".__init__") for module in TREES if module.endswith("__init__")}
    assert {folder for folder in folders if "." in folder} == SUB_FOLDERS.keys()
    assert [folder for folder in folders if f"`{folder.split('.')[-1]}/`" not in text] == []


def test_imports_point_down():
    not_down = {
        (module, package_of(name))
        for module in TREES
        for name in imports(module)
        if depth(name) <= depth(module) and package_of(name) != package_of(module)
    }
    assert not_down == EXCEPTIONS


def test_sub_folders_import_little_from_their_package():
    found = {folder: set() for folder in SUB_FOLDERS}
    for module in TREES:
        if (folder := module.rpartition(".")[0]) in SUB_FOLDERS:
            beside = (name for name in imports(module) if package_of(name) == package_of(module))
            found[folder] |= {n.split(".")[1] for n in beside if not n.startswith(f"{folder}.")}
    assert found == SUB_FOLDERS


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: {n for n in imported_modules(module) if (module, package_of(n)) not in EXCEPTIONS}
        for module in TREES
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= TREES.keys()


def test_readers_of_models_know_no_estimator():
    known = {
        (module, name)
        for module in TREES
        if module.startswith(READERS)
        for name in imports(module)
        if package_of(name) in ("auto", "ensembles", "trees")
    }
    # An exact fit runs the booster's own stages.
    stages = ("ensembles.boosting.sharded.", "ensembles.boosting.journal.", "trees.binning.")
    known -= {
        (module, name)
        for module, name in known
        if module.startswith("dask.") and name.startswith(stages)
    }
    assert known == {
        ("dask.logbook", "ensembles.boosting.progress.Progress"),
        ("dask.part_fits", "ensembles.voting.fitted_vote"),
        ("dask.part_fits", "ensembles.voting.keep_held_out"),
        ("dask.pasting", "ensembles.voting.keep_held_out"),
        ("dask.pasting", "ensembles.voting.Vote"),
        ("report.sections.composition", "ensembles.stacking.leaderboard.Leaderboard"),
    }


def test_no_package_reaches_for_anothers_private_attributes():
    declared = defaultdict(set)
    for module, tree in TREES.items():
        declared[package_of(module)].update(own_names(tree))
    reached = {
        (module, name)
        for module, tree in TREES.items()
        for name in reached_names(tree)
        if name not in declared[package_of(module)] | FOREIGN_NAMES
    }
    assert reached == set()


def test_no_module_imports_anothers_private_names():
    names = {(module, name) for module in TREES for name in imports(module)}
    assert [pair for pair in names if any(map(is_private, pair[1].split(".")[1:]))] == []
