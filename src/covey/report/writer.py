"""`write_report`: gather the evidence, compose the sections, and write the page."""

import os
from typing import Any

import numpy as np

from covey.data.containers import as_table, column_names
from covey.data.display import counted
from covey.data.files.atomic import check_writable, replacing
from covey.data.warnings import warn
from covey.model.estimator import TableEstimator, require_fitted
from covey.model.record import FitRecord
from covey.objectives.judging import ranking_top
from covey.report.evidence import Evidence
from covey.report.gathering import gather
from covey.report.origin import NOT_IN_FIT, Origin
from covey.report.page import render
from covey.report.rows import read_moments, read_rows
from covey.report.sections.accuracy import accuracy_section, scores_of
from covey.report.sections.appendix import appendix_section
from covey.report.sections.columns import columns_section
from covey.report.sections.composition import members_section
from covey.report.sections.coverage import coverage_section, measure_coverage
from covey.report.sections.deciles import deciles_section
from covey.report.sections.doubts import doubts_about, plain_doubts
from covey.report.sections.effects import drivers_section, measure_effects
from covey.report.sections.headline import headline_of
from covey.report.sections.importance import rank_columns
from covey.report.sections.outcomes import Outcomes
from covey.report.sections.segments import find_weak_spots, segments_section
from covey.report.sections.summary import drivers_block, summary_section
from covey.report.sections.timeline import time_section, trace_time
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
        them: it was loaded from a file, or has no ``cv_score_``. With ``time``, the page also
        follows the predictions over time, and compares them with last season's values.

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
    require_fitted(model)
    if ranking_top(model):
        raise ValueError(
            "The report judges predictions row by row, and a ranker's scores are only an order. "
            "Use evaluate with the metric ndcg, and contributions or partial_dependence."
        )
    check_writable(path)
    record = FitRecord.of(model)
    table = read_rows(model, X, y, **roles)
    moments = read_moments(roles.get("time"), table)
    evidence = gather(model, table, record.used_seed or 0)
    for caution in evidence.cautions:
        warn(caution.text)
    page = _compose(evidence, moments, getattr(y, "name", None), origin or _origin_of(record, X))
    with replacing(path) as file:
        file.write(page.encode())


def _origin_of(record: FitRecord, X: Any) -> Origin:
    used = set(record.names)
    others = [name for name in column_names(as_table(X)) or () if used and name not in used]
    findings = tuple(finding.message for finding in record.findings)
    return Origin("", dict.fromkeys(others, NOT_IN_FIT), findings)


def _compose(evidence: Evidence, moments: np.ndarray | None, target: Any, origin: Origin) -> str:
    scores = scores_of(evidence)
    coverage = measure_coverage(evidence)
    ranking = rank_columns(evidence)
    effects = measure_effects(evidence, ranking)
    outcomes = Outcomes.of(evidence)
    spots = find_weak_spots(evidence, outcomes, ranking)
    timeline = trace_time(evidence, moments)
    rival = timeline.rivals[0] if timeline and timeline.rivals else None
    cautions = [*evidence.cautions, *doubts_about(evidence)]
    warnings = list(dict.fromkeys([*(caution.text for caution in cautions), *origin.warnings]))
    is_named = isinstance(target, str) and target != ""
    sections = [
        summary_section(
            evidence,
            quoted(target) if is_named else "the outcome",
            rival,
            headline_of(evidence, outcomes, scores, rival),
            drivers_block(evidence, ranking, effects),
            plain_doubts(evidence, outcomes, coverage, spots),
            len(warnings),
        ),
        accuracy_section(evidence, scores, warnings),
        deciles_section(evidence, outcomes),
        *([time_section(evidence, outcomes, timeline)] if timeline else []),
        segments_section(evidence, spots),
        coverage_section(evidence, coverage),
        drivers_section(evidence, ranking, effects),
        members_section(evidence),
        columns_section(evidence, ranking, dict(origin.left_out)),
        appendix_section(evidence, origin.command, [*scores, evidence.loss.name]),
    ]
    table = evidence.table
    size = f"{counted(table.n_rows, 'row')} · {counted(table.X.shape[1], 'column')}"
    return render(f"Predicting {short(target) if is_named else 'the outcome'}", size, sections)
