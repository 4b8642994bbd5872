"""`write_report`: gather the evidence, compose the sections, and write the page."""

import os
from typing import Any

from covey.data.containers import as_table, column_names
from covey.data.display import counted
from covey.data.files.atomic import check_writable, replacing
from covey.data.warnings import warn
from covey.model.estimator import TableEstimator
from covey.model.record import FitRecord
from covey.objectives.judging import ranking_top
from covey.report.evidence import Evidence, gather
from covey.report.origin import Origin
from covey.report.page import render
from covey.report.rows import read_rows
from covey.report.sections.accuracy import accuracy_section, scores_of
from covey.report.sections.appendix import appendix_section
from covey.report.sections.columns import columns_section
from covey.report.sections.composition import members_section
from covey.report.sections.coverage import coverage_section, measure_coverage
from covey.report.sections.effects import drivers_section
from covey.report.sections.importance import rank_columns
from covey.report.sections.summary import doubts_about, summary_section
from covey.report.wording import quoted, short


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
) -> None:
    """Write one offline HTML page on how good a model is, and what it relies on.

    The model recognises its training rows. Given those, it is judged on held-out predictions;
    given new rows, on those. The page says which, and no row is scored by a model that saw it.

    Parameters
    ----------
    model : estimator
        A fitted covey estimator of one target.
    X : table
        The training table, in any order, or new rows.
    y : array-like of shape (n_rows,)
        Their true values or labels. A series' name is the target's name on the page.
    path : path
        Where to write. If the writing fails, an old file stays whole.
    sample_weight, groups, time : array-like of shape (n_rows,), optional
        As for ``fit``. For the training table they are needed only if the model has not kept
        them: it was loaded from a file, or has no ``cv_score_``.

    Warns
    -----
    DataWarning
        If the rows overlap the training table, or it cannot be told whether they do.
    """
    write_page(model, X, y, path, None, sample_weight=sample_weight, groups=groups, time=time)


def write_page(
    model: Any, X: Any, y: Any, path: str | os.PathLike[str], origin: Origin | None, **roles: Any
) -> None:
    """Do as `write_report` does, with what the command line knows."""
    if not isinstance(model, TableEstimator):
        raise TypeError(
            f"write_report takes a fitted covey estimator first, not {type(model).__name__}. Of a "
            "pipeline, pass the last step and the transformed table."
        )
    if ranking_top(model):
        raise ValueError(
            "The report judges predictions row by row, and a ranker's scores are only an order. "
            "Use evaluate with the metric ndcg, and contributions or partial_dependence."
        )
    check_writable(path)
    record = FitRecord.of(model)
    evidence = gather(model, read_rows(model, X, y, **roles), record.used_seed or 0)
    for caution in evidence.cautions:
        warn(caution)
    page = _compose(evidence, getattr(y, "name", None), origin or _origin_of(record, X))
    with replacing(path) as file:
        file.write(page.encode())


def _origin_of(record: FitRecord, X: Any) -> Origin:
    used = set(record.names)
    others = [name for name in column_names(as_table(X)) or () if used and name not in used]
    findings = tuple(finding.message for finding in record.findings)
    return Origin("", dict.fromkeys(others, "Not among the columns of the fit"), findings)


def _compose(evidence: Evidence, target: Any, origin: Origin) -> str:
    scores = scores_of(evidence)
    coverage = measure_coverage(evidence)
    ranking = rank_columns(evidence)
    is_named = isinstance(target, str) and target != ""
    warnings = [*evidence.cautions, *origin.warnings, *doubts_about(evidence)]
    subject = quoted(target) if is_named else "the target"
    sections = [
        summary_section(evidence, subject, scores, coverage, ranking, warnings),
        members_section(evidence),
        accuracy_section(evidence, scores),
        coverage_section(evidence, coverage),
        drivers_section(evidence, ranking),
        columns_section(evidence, ranking, dict(origin.left_out)),
        appendix_section(
            evidence, origin.command, [*scores, *([ranking.metric] if ranking else [])]
        ),
    ]
    table = evidence.table
    task = "Regression" if table.classes is None else f"{len(table.classes):,} classes"
    facts = [task, counted(table.n_rows, "row"), counted(table.X.shape[1], "column")]
    title = f"Predicting {short(target) if is_named else 'the target'}"
    return render(title, " · ".join([*facts, type(evidence.model).__name__]), sections)
