"""covey distill."""

import os
from pathlib import Path
from typing import Any

from covey.cli.models import feature_types, open_model, reading_for
from covey.cli.paths import check_fit_outputs, check_output
from covey.cli.terminal import plain, say, show_json, shown_warnings, working
from covey.data.display import counted
from covey.data.files.options import ReadOptions, as_typed
from covey.data.files.reader import open_table
from covey.distillation.course import distill
from covey.exporting.writer import FORMATS
from covey.store.model_file import write_model

# The notes on a teacher's training that hold for its student too.
_INHERITED = ("target", "rows", "task_reason", "warnings", "styles")


def run(
    model_path: str,
    data: str,
    reading: ReadOptions,
    *,
    output: str,
    trust: list[str] | None,
    as_json: bool,
    **parameters: Any,
) -> None:
    """Distill, save, and say what was lost. ``parameters`` are those of `distill`."""
    if form := FORMATS.get(Path(output).suffix.lower()):
        raise ValueError(
            f"A student is saved as a model file, not as {form}. Give -o a name such as "
            "small.covey, and then run `covey export` on that."
        )
    check_output(output, model_path)
    check_fit_outputs(output, None, data)
    file = open_model(model_path, trust)
    teacher, training, _ = file
    reading = reading_for(reading, file)
    with shown_warnings() as warnings:
        with working("Reading the table"), open_table(data, reading) as table:
            types = feature_types(teacher, table, besides=[training.get("target", "")])
            X = table.convert(table.all_rows(), types)
        with working("Distilling"):
            student = distill(teacher, X, **parameters).set_params(n_jobs=None)
    write_model(student, output, {name: training[name] for name in _INHERITED if name in training})
    size = os.path.getsize(output)
    teacher_size = os.path.getsize(model_path)
    n_trees = len(student.trees_)
    if as_json:
        sizes = {"trees": n_trees, "bytes": size, "teacher_bytes": teacher_size}
        fidelity = student.fidelity_.to_dict()
        show_json({"model": output, **sizes, "fidelity": fidelity, "warnings": warnings})
        return
    say(
        plain(f"One booster of {counted(n_trees, 'tree')}", "bold"),
        f" in {size / 1000:,.0f} kB, from a model of {teacher_size / 1000:,.0f} kB.",
    )
    say(str(student.fidelity_))
    say()
    compare = as_typed("covey", "compare", model_path, output)
    say(
        f"Saved to {output}. To compare them on new labelled rows: ",
        plain(f"{compare} FILE", "cyan"),
    )
