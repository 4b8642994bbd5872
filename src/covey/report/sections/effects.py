"""Section 5: which columns matter, and how the prediction follows the first few."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from covey.data.warnings import holding_out
from covey.explain.dependence import Dependence, partial_dependence
from covey.explain.text import in_fitting_unit, value_texts
from covey.report.blocks import Block, Cell, Dot, Figure, Grid, Section, Shaded, Table, Text
from covey.report.drawing import COLOURS, GREY, draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.importance import Ranking, importance_table
from covey.report.wording import amount, percent, quoted, short
from covey.resampling.schemes import sample_of

_TITLE = "What it relies on"
_FEWEST_EFFECTS = 2
_MOST_EFFECTS = 6
_N_POINTS = 16
_MOST_LEVELS = 8
_FEWEST_ROWS = 30
_MOST_ROWS = 500
_GRID_ROWS = 20_000
_GRID_CELLS = 1_000_000


def drivers_section(evidence: Evidence, ranking: Ranking | None) -> Section:
    """Return the importances, and the partial dependence on the most important columns."""
    if ranking is None:
        reason = "There are too few unseen rows to measure which columns matter."
        return Section("drivers", _TITLE, [Text(reason, "note")])
    blocks: list[Block] = [importance_table(evidence, ranking)]
    leading = [one.column for one in ranking.columns[:_FEWEST_EFFECTS] if one.estimate > 0]
    names = list(dict.fromkeys(leading + ranking.clear))[:_MOST_EFFECTS]
    if not names:
        reason = "No column matters, so no effects are drawn."
        return Section("drivers", _TITLE, [*blocks, Text(reason, "note")])
    classes = evidence.data.classes
    what = "prediction"
    if classes is not None:
        what = "probability of the classes that it moves most"
        if evidence.positive is not None:
            what = f"probability of {quoted(classes[evidence.positive])}"
    text = (
        f"Below, one column at a time is set to each value for all rows, to show the mean {what}. "
        "The panels share one scale. They show what the model does, not what causes what."
    )
    effects = _effects(evidence, names)
    moved = [_moved_most(effect, evidence.positive) for effect in effects]
    heights = np.concatenate([_heights(*pair).ravel() for pair in zip(effects, moved, strict=True)])
    limits = (heights.min() if classes is None else 0.0), heights.max()
    panels = [_panel(effect, codes, limits) for effect, codes in zip(effects, moved, strict=True)]
    return Section("drivers", _TITLE, [*blocks, Text(text), Grid(panels)])


def _effects(evidence: Evidence, names: list[str]) -> list[Dependence]:
    table = evidence.table
    seed = evidence.seed
    most = int(np.clip(_GRID_CELLS // table.X.shape[1], _MOST_ROWS, _GRID_ROWS))
    data = table.take(sample_of(table.n_rows, most, seed))
    n_rows = evidence.work.predictions("effects") // (len(names) * _N_POINTS)
    with holding_out():
        return [
            partial_dependence(
                evidence.model,
                data.X,
                name,
                grid=_N_POINTS,
                max_rows=int(np.clip(n_rows, _FEWEST_ROWS, _MOST_ROWS)),
                sample_weight=data.weights,
                random_state=seed,
            )
            for name in names
        ]


def _moved_most(effect: Dependence, positive: int | None) -> list[int]:
    if effect.classes is None or positive is not None:
        return [positive or 0]
    return sorted(np.argsort(-np.ptp(effect.average, axis=0), kind="stable")[: len(COLOURS)])


def _heights(effect: Dependence, codes: list[int]) -> np.ndarray:
    """Return (values, chosen outputs), and last a row for the blank if there is one."""
    average = effect.average.reshape(len(effect.values), -1)
    return (average if effect.missing is None else np.vstack([average, effect.missing]))[:, codes]


def _panel(effect: Dependence, codes: list[int], limits: tuple[float, float]) -> Figure | Table:
    heights = _heights(effect, codes)
    classes = effect.classes
    legend = [] if classes is None or len(codes) == 1 else [short(classes[c]) for c in codes]
    if effect.kind in ("category", "boolean") or len(effect.values) < 3:
        return _levels(effect, heights, legend, limits)
    x, unit = in_fitting_unit(effect.values) if effect.kind == "duration" else (effect.values, "")

    def paint(ax: Axes) -> None:
        ax.plot(x, heights[: len(x)])
        ax.plot(x, [0.02] * len(x), "|", color=GREY, transform=ax.get_xaxis_transform())
        if (room := 0.08 * (limits[1] - limits[0])) > 0:
            ax.set_ylim(limits[0] - room, limits[1] + room)
        if classes is not None:
            ax.yaxis.set_major_formatter(percent_tick)
        if effect.kind == "datetime":
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))

    caption = ""
    if effect.missing is not None:
        blank = ", ".join(map(amount if classes is None else percent, heights[-1]))
        caption = f"Left blank, as in {percent(effect.missing_share)} of the rows: {blank}."
    svg = draw(paint, unit, "mean prediction" if classes is None else "mean probability", 2.3)
    return Figure(short(effect.column), svg, caption, legend)


def _levels(
    effect: Dependence, heights: np.ndarray, legend: list[str], limits: tuple[float, float]
) -> Table:
    names = [*map(short, value_texts(effect.values)), "(blank)"][: len(heights)]
    shown = [i for i in range(len(heights)) if i < _MOST_LEVELS or i == len(effect.values)]
    places = (heights - limits[0]) / (limits[1] - limits[0] or 1)
    spelt = amount if effect.classes is None else percent
    rows: list[list[Cell]] = []
    for i in shown:
        if legend:
            rows.append([names[i], *(Shaded(percent(share), share) for share in heights[i])])
        else:
            rows.append([names[i], Dot(places[i, 0]), spelt(heights[i, 0])])
    caption = f"The {_MOST_LEVELS} commonest values." if len(shown) < len(heights) else ""
    header = legend or ["", "Prediction" if effect.classes is None else "Probability"]
    align = "<" + ">" * len(legend) if legend else "<=>"
    return Table(short(effect.column), ["Value", *header], rows, align, caption)
