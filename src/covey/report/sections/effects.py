"""Which columns matter, and how the prediction follows the first few."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from covey.data.cells import as_categories
from covey.data.training import TrainingData
from covey.data.warnings import holding_out
from covey.explain.dependence import Dependence, partial_dependence
from covey.explain.text import in_fitting_unit, value_texts
from covey.plot.axes import date_ticks
from covey.report.blocks import Block, Cell, Dot, Figure, Grid, Section, Shaded, Table, Text
from covey.report.drawing import COLOURS, GREY, draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.calendar import N_MOMENTS, Part, by_calendar
from covey.report.sections.importance import Ranking, importance_table
from covey.report.wording import amount, percent, quoted, short
from covey.resampling.schemes import sample_of

_TITLE = "What it relies on"
_FEWEST_EFFECTS = 2
_MOST_EFFECTS = 6
_N_POINTS = 16
_MOST_LEVELS = 8
_COMMON_SHARE = 0.25  # of the rows, that so many texts must have to stand for their column
_FEWEST_ROWS = 30
_MOST_ROWS = 500
_GRID_ROWS = 20_000
_GRID_CELLS = 1_000_000
_LONGEST_TEXT = 90
_PARTS = {None: "", "hour": ", by hour", "weekday": ", by weekday", "date": ", over time"}


class Effect(NamedTuple):
    """A partial dependence, and the outputs that are shown.

    Its values may be sample texts, or one ``part`` of a column's dates.
    """

    dependence: Dependence
    codes: list[int]
    is_of_texts: bool
    part: Part | None

    @property
    def heights(self) -> np.ndarray:
        """The outputs as (values, codes), and last a row for the blank if there is one."""
        effect = self.dependence
        average = effect.average.reshape(len(effect.values), -1)
        heights = average if effect.missing is None else np.vstack([average, effect.missing])
        return heights[:, self.codes]

    @property
    def title(self) -> str:
        """The column's name, and for dates how they are told apart."""
        return short(self.dependence.column) + _PARTS[self.part]


def measure_effects(evidence: Evidence, ranking: Ranking | None) -> list[Effect]:
    """Return the partial dependence on the most important columns."""
    if ranking is None:
        return []
    leading = [one.column for one in ranking.columns[:_FEWEST_EFFECTS] if one.estimate > 0]
    names = list(
        dict.fromkeys([*leading, *(one.column for one in ranking.drivers), *ranking.clear])
    )[:_MOST_EFFECTS]
    table = evidence.table
    most = int(np.clip(_GRID_CELLS // table.X.shape[1], _MOST_ROWS, _GRID_ROWS))
    rows = sample_of(table.n_rows, most, evidence.seed)
    data = table.take(rows)
    allowed = evidence.work.predictions("effects") // max(1, len(names))

    def dependence(name: str, data: TrainingData, grid: Any, n_points: int) -> Dependence:
        return partial_dependence(
            evidence.model,
            data.X,
            name,
            grid=grid,
            max_rows=int(np.clip(allowed // n_points, _FEWEST_ROWS, _MOST_ROWS)),
            sample_weight=data.weights,
            random_state=evidence.seed,
        )

    def measure(name: str) -> Effect:
        texts = _sample_texts(evidence, name, rows)
        effect = dependence(name, data, texts or _N_POINTS, _N_POINTS)
        part = None
        if effect.kind == "datetime":
            cells = evidence.column(evidence.names.index(name))
            # At random, since evenly spaced moments could all fall on one hour or weekday.
            dated = np.flatnonzero(~cells.missing())
            some = dated[sample_of(len(dated), N_MOMENTS, evidence.seed)]
            moments = dependence(name, table.take(some), N_MOMENTS, N_MOMENTS)
            moments = replace(moments, missing=effect.missing, missing_share=effect.missing_share)
            effect, part = by_calendar(moments, cells.zone)
        return Effect(effect, _moved_most(effect, evidence.positive), bool(texts), part)

    with holding_out():
        return list(map(measure, names))


def _sample_texts(evidence: Evidence, name: str, rows: np.ndarray) -> list[Any]:
    """Draw some texts of a column whose words are read, if none is common enough to be shown."""
    if name not in evidence.record.text_columns:
        return []
    cells = as_categories(evidence.column(evidence.names.index(name)))
    codes, counts = np.unique(cells.values[rows][~cells.missing()[rows]], return_counts=True)
    if np.sort(counts)[-_MOST_LEVELS:].sum() >= _COMMON_SHARE * counts.sum():
        return []
    texts = sorted({cells.levels[code] for code in codes}, key=str)
    return [texts[at] for at in sample_of(len(texts), _N_POINTS, evidence.seed)]


def drivers_section(evidence: Evidence, ranking: Ranking | None, effects: list[Effect]) -> Section:
    """Return the importances, and the effects of the most important columns."""
    if ranking is None:
        reason = "There are too few unseen rows, or columns, to measure which of them matter."
        return Section("drivers", _TITLE, [Text(reason, "note")])
    blocks: list[Block] = [importance_table(evidence, ranking)]
    if not effects:
        reason = "No column matters, so no effects are drawn."
        return Section("drivers", _TITLE, [*blocks, Text(reason, "note")])
    classes = evidence.data.classes
    what = "prediction"
    if classes is not None:
        what = "probability of the classes that it moves most"
        if evidence.positive is not None:
            what = f"probability of {quoted(classes[evidence.positive])}"
    elif exposure := evidence.offsets.exposure:
        what += f", at the rows' own {quoted(exposure.name)}"
    text = (
        f"Below, one column at a time is set to each value for all rows, to show the mean {what}. "
        "The panels share one scale. They show what the model does, not what causes what."
    )
    heights = np.concatenate([effect.heights.ravel() for effect in effects])
    limits = (heights.min() if classes is None else 0.0), heights.max()
    panels = [_panel(effect, limits) for effect in effects]
    return Section("drivers", _TITLE, [*blocks, Text(text), Grid(panels)])


def _moved_most(effect: Dependence, positive: int | None) -> list[int]:
    if effect.classes is None or positive is not None:
        return [positive or 0]
    return sorted(np.argsort(-np.ptp(effect.average, axis=0), kind="stable")[: len(COLOURS)])


def _panel(shown: Effect, limits: tuple[float, float]) -> Figure | Table:
    effect, codes, *_ = shown
    heights = shown.heights
    classes = effect.classes
    legend = [] if classes is None or len(codes) == 1 else [short(classes[c]) for c in codes]
    if effect.kind in ("category", "boolean") or len(effect.values) < 3:
        return _levels(shown, legend, limits)
    x, unit = in_fitting_unit(effect.values) if effect.kind == "duration" else (effect.values, "")

    def paint(ax: Axes) -> None:
        ax.plot(x, heights[: len(x)])
        ax.plot(x, [0.02] * len(x), "|", color=GREY, transform=ax.get_xaxis_transform())
        if (room := 0.08 * (limits[1] - limits[0])) > 0:
            ax.set_ylim(limits[0] - room, limits[1] + room)
        if classes is not None:
            ax.yaxis.set_major_formatter(percent_tick)
        if effect.kind == "datetime":
            date_ticks(ax)

    caption = ""
    if effect.missing is not None:
        blank = ", ".join(map(amount if classes is None else percent, heights[-1]))
        caption = f"Left blank, as in {percent(effect.missing_share)} of the rows: {blank}."
    svg = draw(paint, unit, "mean prediction" if classes is None else "mean probability", 2.3)
    return Figure(shown.title, svg, caption, legend)


def _shown_levels(effect: Effect) -> tuple[list[int], str]:
    """Choose among the values that were tried, and say how."""
    n_values = len(effect.dependence.values)
    if effect.is_of_texts:
        order = np.argsort(-effect.heights[:n_values, 0], kind="stable")
        places = np.unique(np.linspace(0, n_values - 1, _MOST_LEVELS).round().astype(int))
        caption = f"Examples, from the highest to the lowest of {n_values} texts drawn at random."
        return order[places].tolist(), caption
    if n_values <= _MOST_LEVELS:
        return list(range(n_values)), ""
    share = percent(float(effect.dependence.shares[:_MOST_LEVELS].sum()))
    caption = f"The {_MOST_LEVELS} commonest values, which have {share} of the rows."
    return list(range(_MOST_LEVELS)), caption


def _levels(chosen: Effect, legend: list[str], limits: tuple[float, float]) -> Table:
    effect = chosen.dependence
    heights = chosen.heights
    names = [*map(_opening if chosen.is_of_texts else short, value_texts(effect.values)), "(blank)"]
    shown, caption = _shown_levels(chosen)
    shown += [len(effect.values)] * (effect.missing is not None)
    places = (heights - limits[0]) / (limits[1] - limits[0] or 1)
    spelt = amount if effect.classes is None else percent
    rows: list[list[Cell]] = []
    for i in shown:
        if legend:
            rows.append([names[i], *(Shaded(percent(share), share) for share in heights[i])])
        else:
            rows.append([names[i], Dot(places[i, 0]), spelt(heights[i, 0])])
    header = legend or ["", "Prediction" if effect.classes is None else "Probability"]
    align = "<" + ">" * len(legend) if legend else "<=>"
    return Table(chosen.title, ["Value", *header], rows, align, caption)


def _opening(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT].rstrip()}…"
