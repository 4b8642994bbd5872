"""For classes: ranking, calibration, thresholds and the confusion matrix."""

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from sklearn.metrics import precision_recall_curve, roc_curve

from covey.report.blocks import Block, Figure, Grid, Table, Text
from covey.report.drawing import COLOURS, GREY, draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.bands import Curve, bands_of, mean_by, thinned
from covey.report.sections.confusion import confusion_blocks, shown_classes
from covey.report.wording import percent, quoted, short

_POINTS_IN_ALL = 4000
_MOST_POINTS = 400
_SURENESS = (0.99, 0.9, 0.7, 0.5, 0.3)


def classification_blocks(evidence: Evidence) -> list[Block]:
    """Return the figures and tables that the model's outputs and the rows allow."""
    if not evidence.has_probabilities:
        reason = "This model gives no probabilities, so it has no curves or thresholds to show."
        return [Text(reason, "note"), *confusion_blocks(evidence)]
    if len(np.unique(evidence.data.y)) < 2:
        reason = "The judged rows are all of one class, so there is no ranking to show."
        return [Text(reason, "note"), *confusion_blocks(evidence)]
    thresholds = _sureness(evidence) if evidence.positive is None else _thresholds(evidence)
    grid = Grid([*_ranking(evidence), _calibration(evidence), thresholds])
    return [grid, *confusion_blocks(evidence)]


def _ranking(evidence: Evidence) -> list[Figure]:
    data = evidence.data
    positive = evidence.positive
    assert data.classes is not None
    codes = shown_classes(data) if positive is None else np.array([positive])
    most = min(_MOST_POINTS, _POINTS_IN_ALL // len(codes))
    is_few = len(codes) <= len(COLOURS)
    rocs = []
    tradeoffs = []
    for code in codes:
        given = data.y == code, evidence.predictions[:, code]
        false_alarms, found, _ = roc_curve(*given, sample_weight=data.weights)
        rocs.append(thinned(false_alarms, found, most))
        precision, recall, _ = precision_recall_curve(*given, sample_weight=data.weights)
        tradeoffs.append(thinned(recall, np.r_[precision[:-1], precision[-2]], most))
    share = float(np.average(data.y == codes[0], weights=data.weights))

    def figure(curves: list[Curve], chance: list[float], x: str, y: str, style: str) -> Markup:
        def paint(ax: Axes) -> None:
            ax.plot([0, 1][: len(chance)], chance, "--", color=GREY, linewidth=1)
            for curve in curves:
                [line] = ax.plot(*curve, drawstyle=style)
                if not is_few:
                    line.set(color=COLOURS[0], linewidth=0.9, alpha=0.45)
            _as_shares(ax, 1)

        return draw(paint, x, y)

    legend = [short(data.classes[code]) for code in codes] if positive is None and is_few else []
    about = "Each line is one class against the rest. "
    if positive is not None:
        about = f"Finding {quoted(data.classes[positive])}, at every threshold. "
    guessing = [] if positive is None else [share, share]
    return [
        Figure(
            "ROC curve",
            figure(rocs, [0, 1], "other rows flagged", "recall", "default"),
            about + "The nearer to the top left, the better; the dashed line is guessing.",
            legend,
        ),
        Figure(
            "Precision and recall",
            figure(tradeoffs, guessing, "recall", "precision", "steps-post"),
            "Finding more of a class (to the right) costs more false alarms (downwards)."
            + (f" Guessing gives {percent(share)}." if guessing else ""),
            legend,
        ),
    ]


def _as_shares(ax: Axes, most: float) -> None:
    ax.set(xlim=(-0.02 * most, 1.02 * most), ylim=(-0.02 * most, 1.02 * most))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(percent_tick)


def _calibration(evidence: Evidence) -> Figure:
    data = evidence.data
    positive = evidence.positive
    claimed_class = evidence.predictions.argmax(axis=1) if positive is None else positive
    claimed = evidence.predictions[np.arange(data.n_rows), claimed_class]
    # Bands of equal rows alone would crowd at one end, where a rare class has nearly all of them.
    tenths = np.minimum(claimed * 10, 9).astype(int)
    bands = _merged(tenths + bands_of(claimed, 4))
    x, y = (mean_by(bands, v, data.weights) for v in (claimed, data.y == claimed_class))
    reach = 1.96 * np.sqrt(x * (1 - x) / np.bincount(bands))

    def paint(ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
        ax.vlines(x, x - reach, x + reach, color="#d5dade", linewidth=5)
        ax.plot(x, y, "o-", markersize=4.5, linewidth=1.2)
        _as_shares(ax, min(1, 1.3 * max(x.max(), y.max())) or 1)

    what = "the likeliest class" if positive is None else "the class"
    return Figure(
        "Calibration",
        draw(paint, f"probability given to {what}", "how often it was so"),
        "If the probabilities can be taken at face value, the dots lie on the diagonal, give or "
        "take the grey bars that chance allows.",
    )


def _merged(bands: np.ndarray, fewest: int = 15) -> np.ndarray:
    """Join neighbouring bands, from the top, until each has enough rows to show a share."""
    sizes = np.bincount(bands)
    joined = []
    current = 0
    filled = 0
    for position in reversed(range(len(sizes))):
        if filled >= fewest and sizes[: position + 1].sum() >= fewest:
            current += 1
            filled = 0
        joined.append(current)
        filled += sizes[position]
    return current - np.array(joined[::-1])[bands]


def _thresholds(evidence: Evidence) -> Table:
    assert evidence.positive is not None
    assert evidence.data.classes is not None
    table = evidence.thresholds
    assert table is not None
    return Table(
        "Thresholds",
        ["Probability from", "Rows flagged", "Precision", "Recall"],
        [row[:4] for row in table.cells()[1:]],
        ">>>>",
        f"Flagging a row as {quoted(evidence.data.classes[evidence.positive])} once its "
        f"probability reaches the threshold. The model uses {table.used:.3g}.",
        bold_row=table.threshold.index(table.used),
    )


def _sureness(evidence: Evidence) -> Table:
    data = evidence.data
    probabilities = evidence.predictions
    is_right = probabilities.argmax(axis=1) == data.y
    rows = []
    for threshold in (*_SURENESS, 0):
        is_sure = probabilities.max(axis=1) >= threshold
        if is_sure.any() and not (threshold and is_sure.all()):
            answered = float(np.average(is_sure, weights=data.weights))
            right = float(np.average(is_sure & is_right, weights=data.weights)) / answered
            rows.append([f"{threshold:g}", f"{answered:.1%}", f"{right:.1%}"])
    return Table(
        "Thresholds",
        ["Probability from", "Rows answered", "Right"],
        rows,
        ">>>",
        "Taking the model's answer only where its likeliest class reaches the threshold, and "
        "leaving the other rows to a person.",
    )
