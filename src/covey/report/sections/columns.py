"""The columns, and those that were left out."""

import numpy as np

from covey.data.columns import Column, is_missing
from covey.data.containers import take_columns
from covey.data.display import counted
from covey.data.encode import infer_features
from covey.data.warnings import holding_out
from covey.objectives import terms
from covey.report.blocks import Block, Cell, Noted, Section, Table, Text
from covey.report.evidence import Evidence
from covey.report.sections.importance import Ranking
from covey.report.wording import percent, short

_MOST_COLUMNS = 100
_KINDS = {"integer": "number", "boolean": "yes or no", "datetime": "date"}
_FINDINGS = {
    "leak": "Used, but it may give the answer away",
    "id": "Used, but it looks like an ID",
    "constant": "Constant or empty, so nothing was learnt from it",
}
_CONSTRAINTS = {
    "increasing": "Constrained: the prediction never falls with it",
    "decreasing": "Constrained: the prediction never rises with it",
}
_OFFSETS = {
    "exposure": "The exposure: it multiplies a rate, and is not learnt from",
    "offset": "The offset: it is added as it is, and is not learnt from",
}


def columns_section(
    evidence: Evidence, ranking: Ranking | None, left_out: dict[str, str]
) -> Section:
    """Return each column's type, gaps and findings; of very many, the notable ones first."""
    record = evidence.record
    table = evidence.table.X
    n_columns = table.shape[1]
    names = evidence.names
    notes = {name: _FINDINGS[one.kind] for one in reversed(record.findings) for name in one.columns}
    notes |= _roles(evidence)
    shown = list(range(n_columns))
    caption = ""
    if n_columns > _MOST_COLUMNS:
        notable = {*list(notes)[-_MOST_COLUMNS // 2 :], *(ranking.clear[:20] if ranking else ())}
        shown = sorted(sorted(shown, key=lambda j: names[j] not in notable)[:_MOST_COLUMNS])
        caption = f"{_MOST_COLUMNS} of the {n_columns:,} columns, among them those of note."
    with holding_out():
        features = infer_features(take_columns(table, shown))
    rows: list[list[Cell]] = []
    for place, index in enumerate(shown):
        about = record.schema and record.schema.column(index)
        missing = percent(float(np.mean(is_missing(features.column(place)))))
        name = Noted(short(names[index]), notes.get(names[index], ""))
        kind = _kind(about or features.schema.column(place), names[index] in record.text_columns)
        rows.append([name, kind, missing])
    text = f"The model reads {counted(n_columns, 'column')}. "
    text += "Others were left out, as listed below." if left_out else "None was left out."
    blocks: list[Block] = [
        Text(text),
        Table("", ["Column", "Type", "Missing"], rows, "<<>", caption),
    ]
    if left_out:
        reasons = [[short(name), why] for name, why in list(left_out.items())[:_MOST_COLUMNS]]
        more = f"And {len(left_out) - len(reasons):,} more." if len(left_out) > len(reasons) else ""
        blocks.append(Table("Left out", ["Column", "Why"], reasons, "<<", more))
    return Section("columns", "The columns", blocks)


def _roles(evidence: Evidence) -> dict[str, str]:
    found = terms.as_dict(evidence.model)
    roles = {name: note for way, note in _CONSTRAINTS.items() for name in found[way]}
    return roles | {found[role]: note for role, note in _OFFSETS.items() if found[role]}


def _kind(column: Column, has_words: bool) -> str:
    if n_levels := len(column.categories):
        return counted(n_levels, "category", "categories") + ", and their words" * has_words
    return _KINDS.get(column.kind, column.kind)
