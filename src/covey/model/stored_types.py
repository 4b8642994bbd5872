"""The types as which a file's columns are read for a fitted model."""

from typing import Any, Literal

from covey.data.columns import Column
from covey.model.description import members_of
from covey.model.record import FitRecord


def stored_types(model: Any) -> dict[str, Column | Literal["text"] | None]:
    """Return the columns that a fitted model needs, with their types as far as it knows them."""
    record = FitRecord.of(model)
    if not record.names:
        raise ValueError(
            "The model has no column names to look for in a file. Fit it on a data frame."
        )
    types: dict[str, Any] = dict.fromkeys(record.names)
    if (schema := record.schema) is not None:
        for index, column in enumerate(schema.columns):
            is_text = index in schema.empty or column.kind == "text"
            types[column.name] = "text" if is_text else column
        return types
    # Another library's ensemble may hold covey's models too.
    members = [member.model for member in members_of(model)] or getattr(model, "estimators_", [])
    for member in members:
        if FitRecord.of(member).names:
            known = stored_types(member).items()
            types |= {name: kind for name, kind in known if kind is not None and name in types}
    return types
