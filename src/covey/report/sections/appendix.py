"""How to repeat the fit, and what the words mean."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

from sklearn import config_context

import covey
from covey.report.blocks import Block, Code, Section, Terms
from covey.report.evidence import Evidence
from covey.report.wording import METRIC_WORDS

_LIBRARIES = ("numpy", "scipy", "scikit-learn")
_TERMS = [
    (
        "Baseline",
        "The best guess that is the same for every row, apart from any exposure or offset. A "
        "useful model beats it.",
    ),
    ("Held out", "Predicted by a model that was fitted without that row, as a new row would be."),
    (
        "95% interval",
        "The range in which the score on very many such rows is likely to lie. It is approximate, "
        "and holds only while new rows are like these.",
    ),
    ("Member", "One of the models whose predictions an ensemble combines."),
    ("Paired difference", "Two models compared on the same rows, which cancels most of the luck."),
    ("Importance", "What is lost when a column's values are shuffled among the rows."),
]


def appendix_section(evidence: Evidence, command: str | None, metrics: Iterable[str]) -> Section:
    """Return the command or the code, the seed, the versions and the glossary."""
    seed = evidence.record.used_seed
    versions = {"covey": covey.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    facts = [
        ("Seed", "None of its own" if seed is None else str(seed)),
        ("Versions", ", ".join(f"{name} {number}" for name, number in versions.items())),
    ]
    if evidence.record.parameters.get("time_limit"):
        facts.append(("Time limit", "With one, the result also depends on the machine's speed."))
    if evidence.data.classes is not None:
        metrics = [*metrics, "precision", "recall"]
    words = [METRIC_WORDS[name] for name in dict.fromkeys(metrics) if name in METRIC_WORDS]
    blocks: list[Block] = [
        Code(command or _code(evidence, seed)),
        Terms("", facts),
        Terms("Glossary", sorted(_TERMS + words, key=lambda term: term[0].lower())),
    ]
    return Section("repeat", "How to repeat it", blocks)


def _code(evidence: Evidence, seed: int | None) -> str:
    model = evidence.model
    with config_context(print_changed_only=True):
        lines = [f"model = covey.{model!r}".replace("\n", "\n" + " " * len("model = covey."))]
    if seed is not None and evidence.record.parameters.get("random_state", seed) != seed:
        lines.append(f"model.set_params(random_state={seed})")
    extras = "".join(f", {role}={role}" for role in evidence.record.roles)
    arguments = 'X_new, y_new, "report.html"'
    if evidence.basis not in ("new", "overlapping"):
        arguments = f'X, y, "report.html"{extras}'
    return "\n".join(
        [*lines, f"model.fit(X, y{extras})", f"covey.write_report(model, {arguments})"]
    )
