"""What `evaluate` returns with ``by``: the score of all the rows, and each segment's."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import Any

from covey.data.display import html_table, listing, shortened, text_table
from covey.inference.scores import Score, interval_name, number_format

_LONGEST_LABEL = 50


@dataclass(frozen=True)
class Segment:
    """One segment's figures, each with its confidence interval. What is undefined is None.

    Attributes
    ----------
    label : object
        The value of ``by``; or text, for a band, a period, "(missing)" or "(others)".
    rows : int
        The number of rows.
    estimate, low, high : float or None
        The score.
    bias, bias_low, bias_high : float or None
        By how much the predictions are too high on average.
    coverage, coverage_low, coverage_high : float or None
        The share of the rows whose prediction interval or set held the truth.
    notes : tuple of str
        Why a figure is absent, and any reasons to doubt the intervals.
    """

    label: Any
    rows: int
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    bias: float | None = None
    bias_low: float | None = None
    bias_high: float | None = None
    coverage: float | None = None
    coverage_low: float | None = None
    coverage_high: float | None = None
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes by name."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class SegmentScores(Score):
    """The `Score` of all the rows, with the figures of each segment. It prints as a table.

    Attributes
    ----------
    by : str or None
        The name of the column, if it had one.
    segments : tuple of Segment
        In the order of their values. ``to_dict()["segments"]`` is ready for a data frame.
    overall : Segment
        The same figures for all the rows.
    bias_meaning : str or None
        What the bias is, in words; None if these predictions have none.
    """

    by: str | None
    segments: tuple[Segment, ...]
    overall: Segment
    bias_meaning: str | None

    def cells(self) -> list[list[str]]:
        """Return the table as rows of text, after its header. The first is of all the rows."""
        lines = [self.overall, *self.segments]
        names = [shortened(str(one.label), _LONGEST_LABEL) for one in lines]
        columns = [[self.by or "segment", *names], ["rows", *(f"{one.rows:,}" for one in lines)]]
        figures = {
            self.metric: [(one.estimate, one.low, one.high) for one in lines],
            "bias": [(one.bias, one.bias_low, one.bias_high) for one in lines],
            "coverage": [(one.coverage, one.coverage_low, one.coverage_high) for one in lines],
        }
        for name, triples in figures.items():
            if triples[0][0] is not None:
                shown = ".1%" if name == "coverage" else _format_for(triples)
                estimates = ["-" if x is None else f"{x:{shown}}" for x, _, _ in triples]
                ends = ["" if a is None else f"{a:{shown}} to {b:{shown}}" for _, a, b in triples]
                columns += [[name, *estimates], [interval_name(self.confidence_level), *ends]]
        return [list(row) for row in zip(*columns, strict=True)]

    def footnotes(self) -> list[str]:
        """Return what the bias is, and each of the segments' notes once."""
        concerned = defaultdict(list)
        for segment in self.segments:
            for note in segment.notes:
                concerned[note].append(repr(shortened(str(segment.label), _LONGEST_LABEL)))
        meaning = [f"The bias is {self.bias_meaning}."] * (self.bias_meaning is not None)
        return meaning + [f"For {listing(names)}: {note}" for note, names in concerned.items()]

    def __str__(self) -> str:
        return "\n".join([super().__str__(), text_table(self.cells()), *self.footnotes()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return html_table(self.cells(), super().__str__(), self.footnotes())


def _format_for(triples: list[tuple[Any, Any, Any]]) -> str:
    """Return one format for a column: that which its middling interval deserves."""
    ends = [(low, high) for _, low, high in triples if low is not None and low < high]
    ends.sort(key=lambda pair: pair[1] - pair[0])
    return number_format(*ends[len(ends) // 2]) if ends else ".4g"
