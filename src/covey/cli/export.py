"""covey export."""

import os

from covey.cli.models import open_model, set_threshold
from covey.cli.paths import check_output
from covey.cli.terminal import say, shown_warnings, working
from covey.exporting.writer import export


def run(
    model_path: str,
    output: str,
    *,
    dialect: str,
    table: str,
    level: float,
    threshold: float | None,
    trust: list[str] | None,
) -> None:
    """Write the model in the format that the output's name ends in."""
    check_output(output, model_path)
    model = open_model(model_path, trust).model
    set_threshold(model, threshold)
    with shown_warnings(), working("Exporting"):
        export(model, output, dialect=dialect, table=table, confidence_level=level)
    say(f"Wrote {output} ({os.path.getsize(output) / 1e6:,.2f} MB).", stderr=True)
