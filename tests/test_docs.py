"""The manual's samples run, and its reference lists the public names.

A page's samples run in order, in one namespace and one empty folder that holds ``examples/``. Of a
shell sample, the ``covey`` commands run. ``<!-- not run: why -->`` before a sample exempts it.
"""

import dataclasses
import inspect
import re
import shlex
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import covey
from covey.cli.app import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?P<exempt><!-- not run: .+ -->\n+)?```(?P<language>\w*)\n(?P<code>(?s:.*?))^```$",
    re.MULTILINE,
)


def commands(code):
    lines = [line.removeprefix("$ ") for line in code.replace("\\\n", " ").splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("covey ")]


def samples(page):
    """Yield Python as compiled code, with the page's line numbers, and commands as arguments."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        if block["exempt"]:
            continue
        if block["language"] == "python":
            lines_before = text.count("\n", 0, block.start("code"))
            yield compile("\n" * lines_before + block["code"], str(page), "exec")
        elif block["language"] in ("sh", "console"):
            yield from commands(block["code"])


def public_objects():
    """Yield each public function and class, with its full name."""
    for name in covey.__all__:
        found = getattr(covey, name)
        if inspect.ismodule(found):
            yield from ((f"covey.{name}.{n}", getattr(found, n)) for n in found.__all__)
        else:
            yield f"covey.{name}", found


def documented(*pages):
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    return re.findall(r"^::: (\S+)", text, re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if any(samples(p))], ids=lambda p: p.name)
def test_the_samples_of_a_page_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for sample in samples(page):
        if isinstance(sample, list):
            assert run(sample) == 0, f"covey {shlex.join(sample)}"
        else:
            exec(sample, namespace)
    plt.close("all")


def test_few_samples_are_exempt():
    blocks = [block for page in PAGES for block in BLOCK.finditer(page.read_text(encoding="utf-8"))]
    assert sum(bool(block["exempt"]) for block in blocks) <= len(blocks) / 8


def test_the_reference_lists_each_public_name_once():
    pages = [page for page in (ROOT / "docs/api").glob("*.md") if page.name != "results.md"]
    assert sorted(documented(*pages)) == sorted(dict(public_objects()))


def test_the_reference_lists_the_results_of_public_functions():
    functions = [found for _, found in public_objects() if inspect.isfunction(found)]
    kinds = {inspect.signature(function).return_annotation for function in functions}
    results = {f"{k.__module__}.{k.__name__}" for k in kinds if dataclasses.is_dataclass(k)}
    results.discard("covey.inference.named.Quantile")  # a statistic to pass on, not a result
    assert results
    assert results <= set(documented(ROOT / "docs/api/results.md"))


def test_every_parameter_is_in_its_docstring():
    missing = [
        f"{name}({parameter})"
        for name, found in public_objects()
        if found is not covey.DataWarning
        for parameter in inspect.signature(found).parameters
        if not re.search(rf"\b{parameter}\b", found.__doc__)
    ]
    assert not missing
