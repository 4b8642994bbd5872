"""covey export."""

import os

from covey.cli.models import open_model
from covey.cli.paths import check_output
from covey.cli.terminal import say, shown_warnings, working
from covey.exporting.writer import export
from covey.model.record import FitRecord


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
    if threshold is not None:
        if FitRecord.of(model).threshold is None:
            raise ValueError("--threshold is for a model of two classes from `covey fit`. Drop it.")
        model.threshold_ = threshold
    with shown_warnings(), working("Exporting"):
        export(model, output, dialect=dialect, table=table, confidence_level=level)
    say(f"Wrote {output} ({os.path.getsize(output) / 1e6:,.2f} MB).", stderr=True)
