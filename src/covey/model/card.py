"""What an estimator shows of itself in a notebook."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from covey.data.display import counted, html_line, html_table, listing, shortened
from covey.model.description import Described, Member, describe_inherited, given_members, members_of
from covey.model.leaves import own_trees
from covey.model.record import FitRecord

_MOST_LINES = 40
_WIDEST = 80
_FRAME = (
    "border:1px solid rgba(128,128,128,0.4);border-radius:6px;padding:0.6em 0.9em;max-width:46em;"
    "font-family:sans-serif;line-height:1.35"
)


def card_html(model: Any, is_fitted: bool) -> str:
    """Return a card with the model's kind and settings, and whatever it knows of its fit."""
    record = FitRecord.of(model)
    members = members_of(model) if is_fitted else ()
    idea = (type(model).__doc__ or "").strip().partition("\n")[0]
    state = _extent(record) if is_fitted else "not fitted yet"
    parts = [
        f'<div><b style="font-size:1.15em">{escape(type(model).__name__)}</b> '
        f'<span style="opacity:0.7">{escape(state)}</span></div>',
        html_line(idea),
        *map(html_line, _facts(model, record, members) if is_fitted else ()),
        _member_table(record, given_members(model), members),
        _folded("Columns", _columns(record)),
        _folded("Parameters", _parameters(model.get_params(deep=False), record.params)),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_FRAME}">{"".join(parts)}</div>'


def _extent(record: FitRecord) -> str:
    counts = {
        "row": record.fingerprint and record.fingerprint.n_rows,
        "column": record.n_features_in,
    }
    table = " and ".join(counted(n, noun) for noun, n in counts.items() if n)
    return f"fitted on {table}" if table else "fitted"


def _facts(model: Described, record: FitRecord, members: Sequence[Member]) -> Iterator[str]:
    if record.classes is not None:
        labels = [shortened(str(label), 30) for label in record.classes.tolist()]
        yield f"{counted(len(labels), 'class')}: {listing(labels, 8)}"
    if not members:
        trees = own_trees(describe_inherited(model).output)
        leaves = counted(sum(tree.n_leaves for tree in trees), "leaf", "leaves")
        depth = max((tree.depth for tree in trees), default=0)
        yield f"{counted(len(trees), 'tree')} with {leaves}, up to {depth:,} deep"
    elif members[0].name is None:
        kinds = Counter(type(member.model).__name__ for member in members)
        yield "Members: " + ", ".join(f"{n:,} × {kind}" for kind, n in kinds.items())
    if record.cv_score is not None:
        yield f"{'Held-out' if record.oob_curve is None else 'Out-of-bag'} {record.cv_score}"
        yield from record.cv_score.notes
    elif not members and record.parameters.get("oob_score") is False:
        yield "No score yet: oob_score=True gives one, with its interval."
    if record.fidelity is not None:
        yield str(record.fidelity)
    if record.verdict is not None:
        yield from record.verdict.sentences()
    for finding in record.findings:
        yield f"Warning: {finding.message}"


def _member_table(record: FitRecord, given: Sequence[Member], fitted: Sequence[Member]) -> str:
    if record.leaderboard is not None:
        return _table(record.leaderboard.cells())
    if not given:
        return ""
    rows = [["member", "estimator"], *([str(one.name), _spelt(one.model)] for one in given)]
    if shares := {member.name: member.weight for member in fitted}:
        weights = ["weight", *(f"{shares.get(member.name, 0):.3f}" for member in given)]
        rows = [[*row, weight] for row, weight in zip(rows, weights, strict=True)]
    return _table(rows, n_left=2)


def _columns(record: FitRecord) -> str:
    schema = record.schema
    if schema is None:
        return html_line(listing([shortened(name, _WIDEST) for name in record.names], _MOST_LINES))
    rows = [["column", "type", "missing"]]
    for index in range(min(schema.n_columns, _MOST_LINES)):
        column = schema.column(index)
        levels = f" ({counted(len(column.categories), 'level')})" * bool(column.categories)
        gaps = "all" if index in schema.empty else "some" if index in schema.incomplete else "none"
        rows.append([column.name, column.kind + levels, gaps])
    return _table(rows, n_left=3, n_lines=schema.n_columns)


def _parameters(given: Mapping[str, Any], chosen: Mapping[str, Any]) -> str:
    rows = [["parameter", "value"]]
    for name, value in given.items():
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
