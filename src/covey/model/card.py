"""What an estimator shows of itself in a notebook."""

from collections import Counter
from html import escape
from typing import Any

import numpy as np

from covey.data.display import counted, html_line, html_table, shortened
from covey.data.schema import Schema
from covey.data.warnings import listing

_MOST_LINES = 40
_WIDEST = 80
_FRAME = (
    "border:1px solid rgba(128,128,128,0.4);border-radius:6px;padding:0.6em 0.9em;max-width:46em;"
    "font-family:sans-serif;line-height:1.35"
)


def card_html(model: Any, is_fitted: bool) -> str:
    """Return a card with the model's kind and settings, and whatever it knows of its fit."""
    idea = (type(model).__doc__ or "").strip().partition("\n")[0]
    state = _extent(model) if is_fitted else "not fitted yet"
    parts = [
        f'<div><b style="font-size:1.15em">{escape(type(model).__name__)}</b> '
        f'<span style="opacity:0.7">{escape(state)}</span></div>',
        html_line(idea),
        *map(html_line, _judgement(model)),
        _members(model),
        _folded("Columns", _columns(model)),
        _folded("Parameters", _parameters(model)),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_FRAME}">{"".join(parts)}</div>'


def _extent(model: Any) -> str:
    counts = {
        "row": getattr(vars(model).get("fingerprint_"), "n_rows", None),
        "column": vars(model).get("n_features_in_"),
    }
    table = " and ".join(counted(n, noun) for noun, n in counts.items() if n)
    return f"fitted on {table}" if table else "fitted"


def _judgement(model: Any) -> list[str]:
    fitted = vars(model)
    lines = []
    if "classes_" in fitted:
        labels = [shortened(str(label), 30) for label in model.classes_.tolist()]
        lines.append(f"{counted(len(labels), 'class')}: {listing(labels, 8)}")
    if "trees_" in fitted:
        trees = model.trees_.trees
        leaves = counted(sum(tree.n_leaves for tree in trees), "leaf", "leaves")
        depth = max((tree.depth for tree in trees), default=0)
        lines.append(f"{counted(len(trees), 'tree')} with {leaves}, up to {depth:,} deep")
    elif isinstance(fitted.get("members_"), list):
        kinds = Counter(type(member).__name__ for member in model.members_)
        lines.append("Members: " + ", ".join(f"{n:,} × {kind}" for kind, n in kinds.items()))
    if "cv_score_" in fitted:
        rows = "Out-of-bag" if "oob_score_" in fitted else "Held-out"
        lines += [f"{rows} {model.cv_score_}", *model.cv_score_.notes]
    elif "trees_" in fitted and fitted.get("oob_score") is False:
        lines.append("No score yet: oob_score=True gives one, with its interval.")
    if "verdict_" in fitted:
        lines += str(model.verdict_).splitlines()
    return lines + [f"Warning: {finding.message}" for finding in fitted.get("findings_", ())]


def _members(model: Any) -> str:
    if "leaderboard_" in vars(model):
        return _table(model.leaderboard_.cells())
    named = getattr(model, "named_estimators", {})
    if not named:
        return ""
    rows = [["member", "estimator"], *([name, _spelt(member)] for name, member in named.items())]
    if "weights" in vars(model) and "estimators_" in vars(model):
        names = model._kept_names()
        shares = dict(zip(names, model._shares(names), strict=True))
        weights = ["weight", *(f"{shares.get(name, 0):.3f}" for name in named)]
        rows = [[*row, weight] for row, weight in zip(rows, weights, strict=True)]
    return _table(rows, n_left=2)


def _columns(model: Any) -> str:
    schema: Schema | None = vars(model).get("schema_")
    if schema is None:
        names = vars(model).get("feature_names_in_", ())
        return html_line(listing([shortened(name, _WIDEST) for name in names], _MOST_LINES))
    rows = [["column", "type", "missing"]]
    for index in range(min(schema.n_columns, _MOST_LINES)):
        column = schema.column(index)
        levels = f" ({counted(len(column.categories), 'level')})" * bool(column.categories)
        gaps = "all" if index in schema.empty else "some" if index in schema.incomplete else "none"
        rows.append([column.name, column.kind + levels, gaps])
    return _table(rows, n_left=3, n_lines=schema.n_columns)


def _parameters(model: Any) -> str:
    chosen = vars(model).get("params_", {})
    rows = [["parameter", "value"]]
    for name, value in model.get_params(deep=False).items():
        became = isinstance(value, str) and value == "auto" and name in chosen
        rows.append([name, f"'auto' → {_spelt(chosen[name])}" if became else _spelt(value)])
    return _table(rows, n_left=2)


def _spelt(value: Any) -> str:
    return repr(float(f"{value:.6g}") if isinstance(value, float | np.floating) else value)


def _table(rows: list[list[str]], n_left: int = 1, n_lines: int | None = None) -> str:
    shown = [[shortened(cell, _WIDEST) for cell in row] for row in rows[: _MOST_LINES + 1]]
    n_more = (n_lines or len(rows) - 1) - (len(shown) - 1)
    return html_table(shown, notes=[f"and {n_more:,} more"] * (n_more > 0), n_left=n_left)


def _folded(title: str, html: str) -> str:
    heading = f'<summary style="cursor:pointer;display:list-item">{title}</summary>'
    return f"<details>{heading}{html}</details>" if html else ""
