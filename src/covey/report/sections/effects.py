"""Which columns matter, and how the prediction follows the first few."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from covey.data.cells import as_categories
from covey.data.warnings import holding_out
from covey.explain.dependence import Dependence, partial_dependence
from covey.explain.text import in_fitting_unit, value_texts
from covey.report.blocks import Block, Cell, Dot, Figure, Grid, Section, Shaded, Table, Text
from covey.report.drawing import COLOURS, GREY, date_ticks, draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.importance import Ranking, importance_table
from covey.report.wording import amount, percent, quoted, short
from covey.resampling.schemes import sample_of

_TITLE = "What it relies on"
_FEWEST_EFFECTS = 2
_MOST_EFFECTS = 6
_N_POINTS = 16
_MOST_LEVELS = 8
_COMMON_SHARE = 0.25  # of the rows, that so many texts must have to stand for their column
_STEADY = 0.75  # of a curve's ups and downs, that its net change must be to count as a direction
_FEWEST_ROWS = 30
_MOST_ROWS = 500
_GRID_ROWS = 20_000
_GRID_CELLS = 1_000_000


class Effect(NamedTuple):
    """A partial dependence, the outputs that are shown, and whether its values are sample texts."""

    dependence: Dependence
    codes: list[int]
    is_of_texts: bool

    @property
    def heights(self) -> np.ndarray:
        """The outputs as (values, codes), and last a row for the blank if there is one."""
        effect = self.dependence
        average = effect.average.reshape(len(effect.values), -1)
        heights = average if effect.missing is None else np.vstack([average, effect.missing])
        return heights[:, self.codes]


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

    def measure(name: str) -> Effect:
        n_rows = evidence.work.predictions("effects") // (len(names) * _N_POINTS)
        texts = _sample_texts(evidence, name, rows)
        effect = partial_dependence(
            evidence.model,
            data.X,
            name,
            grid=texts or _N_POINTS,
            max_rows=int(np.clip(n_rows, _FEWEST_ROWS, _MOST_ROWS)),
            sample_weight=data.weights,
            random_state=evidence.seed,
        )
        return Effect(effect, _moved_most(effect, evidence.positive), bool(texts))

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


def effect_in_words(evidence: Evidence, effect: Effect) -> str:
    """Say in one plain sentence how a column moves the prediction, or the class that moves most."""
    dependence = effect.dependence
    if effect.is_of_texts or dependence.kind == "text":
        return "What the text says moves the prediction."
    if dependence.kind == "datetime":  # Single moments would mix up a trend and a time of day.
        return "The prediction changes with the date."
    values = dependence.values
    moved = int(np.ptp(effect.heights, axis=0).argmax())
    heights = effect.heights[:, moved]
    subject = "The prediction"
    spelt = list(map(amount, heights))
    if evidence.class_names:
        noun = "chance" if evidence.has_probabilities else "share"
        subject = f"The {noun} of {quoted(evidence.class_names[effect.codes[moved]])}"
        spelt = list(map(percent, heights))
    places = [f"when it is {text}" for text in (*_spelt(values), "blank")]
    curve = heights[: len(values)]
    rise = curve[-1] - curve[0]
    is_steady = abs(rise) > _STEADY * max(np.abs(np.diff(curve)).sum(), np.ptp(heights))
    if values.dtype.kind in "fim" and len(values) > 2 and is_steady:
        last = len(values) - 1
        return (
            f"{subject} {'rises' if rise > 0 else 'falls'} with it, from {spelt[0]} {places[0]} to "
            f"{spelt[last]} {places[last]}."
        )
    top = heights.argmax()
    bottom = heights.argmin()
    if spelt[top] == spelt[bottom]:
        return "It matters only together with other columns."
    return (
        f"{subject} is lowest ({spelt[bottom]}) {places[bottom]}, and highest ({spelt[top]}) "
        f"{places[top]}."
    )


def _spelt(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "m":
        lengths, unit = in_fitting_unit(values)
        return [f"{amount(length)} {unit}" for length in lengths]
    if values.dtype.kind in "fi":  # A year has no comma.
        return [f"{value:.0f}" if 1000 <= value < 10_000 else amount(value) for value in values]
    return list(map(quoted, value_texts(values)))


def _moved_most(effect: Dependence, positive: int | None) -> list[int]:
    if effect.classes is None or positive is not None:
        return [positive or 0]
    return sorted(np.argsort(-np.ptp(effect.average, axis=0), kind="stable")[: len(COLOURS)])


def _panel(shown: Effect, limits: tuple[float, float]) -> Figure | Table:
    effect, codes, _ = shown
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

    caption = "Each point is one moment, with its weekday and hour. " * (effect.kind == "datetime")
    if effect.missing is not None:
        blank = ", ".join(map(amount if classes is None else percent, heights[-1]))
        caption += f"Left blank, as in {percent(effect.missing_share)} of the rows: {blank}."
    svg = draw(paint, unit, "mean prediction" if classes is None else "mean probability", 2.3)
    return Figure(short(effect.column), svg, caption, legend)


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
    names = [*map(short, value_texts(effect.values)), "(blank)"]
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
    return Table(short(effect.column), ["Value", *header], rows, align, caption)
