"""How a model was tested, and against what."""

from covey.report.evidence import Evidence
from covey.report.wording import quoted


def baseline_words(evidence: Evidence) -> str:
    """Return what the baseline does, to follow "better than"."""
    exposure = evidence.offsets.exposure
    if offset := evidence.offsets.offset:
        given = [quoted(one.name) for one in (exposure, offset) if one]
        return f"going by {' and '.join(given)} alone"
    if exposure:
        return f"giving every row the same rate per unit of {quoted(exposure.name)}"
    return "giving every row the same answer"


def method_of(evidence: Evidence) -> str:
    """Say which rows were judged, and by which model they were predicted."""
    data = evidence.data
    n_given = evidence.table.n_rows
    rows = (
        f"{data.n_rows:,} rows"
        if data.n_rows == n_given
        else f"{data.n_rows:,} of the {n_given:,} rows"
    )
    n_copies = len(evidence.candidates)
    copies = (
        "a copy of the model that was"
        if n_copies == 1
        else f"one of {n_copies} copies of the model,"
    )
    refitted = f"each predicted by {copies} fitted on up to {evidence.n_fitted:,} other rows"
    if evidence.basis == "new":
        text = f"Judged on new rows: {rows}, predicted by the finished model."
    elif evidence.basis == "held_out":
        text = (
            f"Judged on the training table, by held-out predictions: {rows}, each predicted "
            "during the fit by members that had not seen it."
        )
    elif evidence.basis != "overlapping":
        text = f"Judged on the training table, by held-out predictions: {rows}, {refitted}."
        if evidence.has_own_score:
            text += " The headline score is the fit's own, from its held-out predictions."
    else:
        text = f"Judged on rows that overlap the training table: {rows}, {refitted}."
    if evidence.basis not in ("new", "held_out") and evidence.n_fitted < 0.6 * n_given:
        text += " The model itself learnt from more rows, and is likely to do somewhat better."
    if data.time is not None and evidence.basis != "new":
        text += " Later rows were predicted from earlier ones only."
    if data.groups is not None and evidence.basis != "new":
        text += " Whole groups were held out together."
    return text + (" Rows count by their weights." if data.weights is not None else "")
