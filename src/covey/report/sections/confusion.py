"""Which classes are taken for which."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from scipy import sparse

from covey.data.training import TrainingData
from covey.held_out.thresholds import USUAL_THRESHOLD
from covey.report.blocks import Bar, Block, Cell, Figure, Grid, Shaded, Table
from covey.report.drawing import COLOURS, draw
from covey.report.evidence import Evidence
from covey.report.wording import quoted, short

_MOST_CLASSES = 40
_MOST_SPELT_OUT = 6
_MOST_CONFUSIONS = 8


def shown_classes(data: TrainingData) -> np.ndarray:
    """Return the codes of the classes that have rows, in order; of very many, the commonest."""
    sizes = np.bincount(data.y)
    commonest = np.argsort(-sizes, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(sizes))]
    return np.sort(commonest)


def omitted_classes(data: TrainingData) -> str:
    """Return a sentence if `shown_classes` leaves some out."""
    n_classes = len(np.unique(data.y))
    if n_classes <= _MOST_CLASSES:
        return ""
    return f" These are the {_MOST_CLASSES} commonest of {n_classes:,} classes."


def confusion_blocks(evidence: Evidence) -> list[Block]:
    """Return the confusion matrix, and for several classes how each one fares."""
    data = evidence.data
    guesses = evidence.labels
    assert data.classes is not None
    names = list(map(short, data.classes.tolist()))
    weights = data.weights
    tally = np.ones(data.n_rows) if weights is None else weights
    counts = sparse.csr_array((tally, (data.y, guesses)), shape=(len(names),) * 2)
    unit = "rows" if weights is None else "weighted rows"
    if len(names) <= _MOST_SPELT_OUT:
        matrix: Block = _spelt_out(counts.toarray(), names, unit, _rule(evidence))
    else:
        matrix = Grid([_heat_map(counts, shown_classes(data)), _commonest(counts, names, unit)])
    return [matrix] if len(names) <= 2 else [matrix, _by_class(counts, names, data)]


def _rule(evidence: Evidence) -> str:
    """Say how one of two classes is named, and whether these rows had a say in that."""
    if (table := evidence.thresholds) is None or evidence.positive is None:
        return ""
    name = quoted(evidence.class_names[evidence.positive])
    rule = f" A row is given {name} where its probability is at least {table.used:.3g}."
    record = evidence.record
    is_chosen = table is record.thresholds and record.parameters.get("threshold") == "auto"
    if is_chosen and table.used != USUAL_THRESHOLD:
        rule += " That threshold was chosen on these rows, which flatters the counts a little."
    return rule


def _spelt_out(counts: np.ndarray, names: list[str], unit: str, rule: str) -> Table:
    rows: list[list[Cell]] = [
        [name, *(Shaded(f"{n:,.0f}", n / (own.sum() or 1)) for n in own)]
        for name, own in zip(names, counts, strict=True)
    ]
    return Table(
        "Confusion matrix",
        ["Actual ↓ predicted →", *names],
        rows,
        "<" + ">" * len(names),
        f"Numbers of {unit}, shaded by their share of the actual class. The diagonal is right."
        + rule,
    )


def _heat_map(counts: sparse.csr_array, codes: np.ndarray) -> Figure:
    shares = counts[codes][:, codes].toarray() / counts.sum(axis=1)[codes, None]
    actual, predicted = np.nonzero(shares)

    def paint(ax: Axes) -> None:
        corners = np.array([[0.5, 0.5], [1.5, 0.5], [1.5, 1.5], [0.5, 1.5]])
        squares = np.column_stack([predicted, actual])[:, None] + corners
        colours = [to_rgba(COLOURS[0], min(1, share**0.5)) for share in shares[actual, predicted]]
        ax.add_collection(PolyCollection(list(squares), facecolors=colours, linewidths=0))
        end = len(codes) + 0.5
        ticks = range(1, len(codes) + 1) if len(codes) <= 12 else [1, *range(5, int(end) + 1, 5)]
        ax.set(xticks=ticks, yticks=ticks, xlim=(0.5, end), ylim=(end, 0.5), aspect="equal")
        ax.grid(False)

    return Figure(
        "Confusion matrix",
        draw(paint, "predicted class", "actual class", height=3.7),
        "Darker is a larger share of the actual class. The diagonal is right. Classes are "
        "numbered as in the table below.",
    )


def _commonest(counts: sparse.csr_array, names: list[str], unit: str) -> Table:
    cells = counts.tocoo()
    wrong = np.flatnonzero(cells.row != cells.col)
    wrong = wrong[np.argsort(-cells.data[wrong], kind="stable")[:_MOST_CONFUSIONS]]
    rows = [[names[cells.row[i]], names[cells.col[i]], f"{cells.data[i]:,.0f}"] for i in wrong]
    header = ["Actual", "Taken for", unit.capitalize()]
    return Table("Commonest mistakes", header, rows, "<<>", "" if rows else "There are none.")


def _by_class(counts: sparse.csr_array, names: list[str], data: TrainingData) -> Table:
    hits = counts.diagonal()
    actual = counts.sum(axis=1)
    flagged = counts.sum(axis=0)
    sizes = np.bincount(data.y)
    is_numbered = len(names) > _MOST_SPELT_OUT
    rows: list[list[Cell]] = [
        [
            *[str(number)] * is_numbered,
            names[code],
            f"{sizes[code]:,}",
            f"{hits[code] / flagged[code]:.1%}" if flagged[code] else "–",
            f"{hits[code] / actual[code]:.1%}",
            Bar(0, hits[code] / actual[code]),
        ]
        for number, code in enumerate(shown_classes(data), 1)
    ]
    header = [*["#"] * is_numbered, "Class", "Rows", "Precision", "Recall", ""]
    return Table(
        "Class by class", header, rows, "<" * is_numbered + "<>>>=", omitted_classes(data).strip()
    )
