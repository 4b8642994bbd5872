"""covey drift."""

from pathlib import Path

import covey
from covey.cli.models import feature_types, open_model, reading_for
from covey.cli.paths import check_output
from covey.cli.terminal import plain, say, show_json, show_table, shown_warnings, working
from covey.data.files.atomic import replacing
from covey.data.files.options import ReadOptions
from covey.data.files.reader import open_table
from covey.explain.reference import required_population
from covey.monitoring.result import Drift
from covey.report.backend import survive_missing_backend

_FORMATS = (".png", ".svg", ".pdf")


def run(
    path: str,
    data: str,
    reading: ReadOptions,
    figure: str | None,
    trust: list[str] | None,
    as_json: bool,
) -> None:
    """Print how far each column, and the predictions, are from training."""
    if figure is not None:
        if Path(figure).suffix.lower() not in _FORMATS:
            raise ValueError(f"--figure must end in .png, .svg or .pdf, and {figure} does not.")
        check_output(figure, path, data, option="--figure")
    file = open_model(path, trust)
    model = file.model
    required_population(model, "to measure drift")
    with shown_warnings() as warnings, working("Comparing"):
        with open_table(data, reading_for(reading, file)) as table:
            X = table.convert(table.all_rows(), feature_types(model, table))
        if X.is_empty():
            raise ValueError(f"{table.name} has a header and no rows to compare.")
        result = covey.drift(model, X)
        if figure is not None:
            _draw(result, figure)
    if as_json:
        show_json(result.to_dict() | {"warnings": warnings})
    else:
        say(plain(result.verdict, "bold"))
        say()
        show_table(result.cells(), "<>><<")
        say()
        for note in result.notes:
            say(note)
    if figure is not None:
        say(f"Wrote {figure}.", stderr=True)


def _draw(result: Drift, path: str) -> None:
    survive_missing_backend()
    from matplotlib.figure import Figure  # which needs no screen

    from covey.plot.shifts import drift, figure_size

    canvas = Figure(figure_size(result), dpi=150, layout="constrained")
    drift(result, ax=canvas.subplots())
    with replacing(path) as file:
        canvas.savefig(file, format=Path(path).suffix[1:].lower())
