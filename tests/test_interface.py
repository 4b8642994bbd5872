"""The public interface only grows. Run this file to add what is new to ``interface.txt``."""

import dataclasses
import inspect
import pkgutil
import re
from pathlib import Path

import typer

import covey
from covey.cli.app import app

RECORD = Path(__file__).with_name("interface.txt")
RESULTS = Path(__file__).parents[1] / "docs/api/results.md"
# As in mkdocs.yml: private names, scikit-learn's routing, and what builds or lays out a result.
UNLISTED = re.compile(r"_.*|set_.+_request|of|cells|footnotes|caution")


def parameters(name, function):
    """Yield a line for a function, and one for each parameter with its place and default."""
    yield name
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, one in enumerate(given):
        default = "" if one.default is one.empty else f"={one.default!r}"
        yield f"{name}({'*' if one.kind is one.KEYWORD_ONLY else place}: {one.name}{default})"


def members(name, kind):
    """Yield the lines for a class's documented fitted attributes, its methods and properties."""
    for names in re.findall(r"^ *(\w+_(?:, \w+_)*) : ", kind.__doc__, re.MULTILINE):
        yield from (f"{name}.{attribute}" for attribute in names.split(", "))
    own = (base for base in kind.__mro__ if base.__module__.startswith("covey."))
    for attribute in {attribute for base in own for attribute in vars(base)}:
        found = getattr(kind, attribute, None)
        if UNLISTED.fullmatch(attribute):
            continue
        if isinstance(found, property):
            yield f"{name}.{attribute}"
        elif inspect.isfunction(found):
            yield from parameters(f"{name}.{attribute}", found)


def exported(module):
    for name in module.__all__:
        found, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(found):
            yield from exported(found)
        elif found is covey.DataWarning:
            yield path
        else:
            yield from parameters(path, found)
            yield from members(path, found) if inspect.isclass(found) else ()


def results():
    for path in re.findall(r"^::: (\S+)", RESULTS.read_text(encoding="utf-8"), re.MULTILINE):
        kind = pkgutil.resolve_name(path)
        fields = (field.name for field in dataclasses.fields(kind))
        yield from (f"{kind.__name__}.{name}" for name in fields if not UNLISTED.fullmatch(name))
        yield from members(kind.__name__, kind)


def commands():
    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        for place, one in enumerate(command.params):
            for flag in (*one.opts, *one.secondary_opts):
                spelt = flag if flag.startswith("-") else f"{place}: {flag}"
                yield " ".join(filter(None, ["covey", name, spelt]))


def interface():
    return {*exported(covey), *results(), *commands()}


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


def test_all_that_was_public_still_is():
    assert sorted(recorded() - interface()) == []


def test_all_that_is_public_is_recorded():
    assert sorted(interface() - recorded()) == [], "Run `python tests/test_interface.py`."


if __name__ == "__main__":
    lines = sorted(recorded() | interface())
    RECORD.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
