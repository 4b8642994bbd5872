"""covey info."""

from typing import Any

from covey.cli import summary
from covey.cli.models import open_model
from covey.cli.terminal import plain, say, show_json, show_table
from covey.data.columns import Column
from covey.data.display import counted
from covey.data.files.names import quote_all
from covey.model.record import FitRecord
from covey.model.stored_types import stored_types

_MOST_COLUMNS = 50


def run(path: str, trust: list[str] | None, as_json: bool) -> None:
    """Describe the model in a file."""
    model, training, version = open_model(path, trust)
    types = stored_types(model) if FitRecord.of(model).names else {}
    texts = summary.text_columns(model)
    columns = [
        {"name": name, "kind": column.kind, "categories": column.categories}
        if isinstance(column, Column)
        else {"name": name, "kind": "text" if name in texts else "any", "categories": ()}
        for name, column in types.items()
    ]
    if as_json:
        about = {"estimator": type(model).__name__, "covey_version": version}
        parameters = model.get_params(deep=False)
        show_json(
            summary.as_dict(model, training)
            | about
            | {"parameters": parameters, "columns": columns}
        )
        return
    summary.show_task(model, training)
    say(plain(f"{' '.join(repr(model).split())}, saved by covey {version}.", "dim"))
    summary.show_scores(model)
    _show_columns(columns)
    if training.get("warnings"):
        say()
        say("The fit warned:")
        for warning in training["warnings"]:
            say(f"  {warning}")


def _show_columns(columns: list[dict[str, Any]]) -> None:
    if not columns:
        return
    say()
    say("Columns that it needs:")
    say()
    rows = [
        [column["name"], column["kind"], quote_all(column["categories"], 3)]
        for column in columns[:_MOST_COLUMNS]
    ]
    show_table([["name", "kind", "categories"], *rows], "<<<")
    if len(columns) > _MOST_COLUMNS:
        say(f"  and {counted(len(columns) - _MOST_COLUMNS, 'other')}, which --json lists.")
