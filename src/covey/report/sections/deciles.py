"""Rows in the order of their predictions: actual against predicted by decile, lift and gains."""

import math
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from covey.data.display import counted
from covey.report.blocks import Block, Cell, Figure, Grid, Noted, Section, Table, Text
from covey.report.drawing import COLOURS, GREY, draw, percent_tick
from covey.report.evidence import Evidence
from covey.report.sections.bands import Curve, thinned
from covey.report.sections.confusion import shown_classes
from covey.report.sections.outcomes import Mean, Outcomes
from covey.report.wording import percent, quoted, short

TENTH = 0.1
_TITLE = "From low to high"
_FEWEST_ROWS = 10  # in a band
_POINTS_IN_ALL = 1500
_MOST_POINTS = 200


class _Band(NamedTuple):
    n_rows: int
    predicted: float
    actual: Mean


def deciles_of(predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Number up to ten bands of equal weight, upwards from 0. Equal predictions share a band."""
    n_bands = int(np.clip(len(predicted) // _FEWEST_ROWS, 1, 10))
    ranks = np.unique(predicted, return_inverse=True)[1]
    totals = np.bincount(ranks, weights)
    middles = (np.cumsum(totals) - totals / 2) / totals.sum()
    bands = np.minimum(middles * n_bands, n_bands - 1).astype(int)
    return np.unique(bands, return_inverse=True)[1][ranks]


def gains_curve(actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Curve:
    """Return the shares of the weight and of the total that are reached, from the top down.

    Equal predictions are taken together, so the line between two points is their mean order.
    """
    ranks = np.unique(-predicted, return_inverse=True)[1]
    taken, found = (np.r_[0, np.cumsum(np.bincount(ranks, v))] for v in (weights, weights * actual))
    return taken / taken[-1], found / found[-1]


def own_gains(evidence: Evidence, outcomes: Outcomes) -> Curve | None:
    """Return the gains of an amount or of the positive class; None if there is no such total."""
    is_of_several = evidence.data.classes is not None and evidence.positive is None
    if is_of_several or not outcomes.has_total:
        return None
    return gains_curve(outcomes.actual, outcomes.predicted, outcomes.weights)


def deciles_section(evidence: Evidence, outcomes: Outcomes) -> Section:
    """Return the deciles as a figure and a table, and the curves of gains and lift."""
    if evidence.data.classes is not None and not evidence.has_probabilities:
        reason = "This model gives no probabilities, so it puts the rows in no order."
        return Section("deciles", _TITLE, [Text(reason, "note")])
    rows = outcomes.exposed
    codes = deciles_of(outcomes.predicted[rows], outcomes.weights[rows])
    judged = outcomes if evidence.quantile is None else outcomes.below(evidence.quantile)
    bands = [
        _Band(len(own), judged.average(judged.predicted, own), judged.actual_of(own))
        for own in (rows[codes == code] for code in range(codes.max() + 1))
    ]
    has_lift = judged is outcomes and own_gains(evidence, outcomes) is not None
    grid = Grid(
        [_figure(judged, bands), _table(judged, bands, has_lift), *_gains(evidence, outcomes)]
    )
    blocks: list[Block] = [Text(_introduction(evidence, len(bands))), grid]
    return Section("deciles", _TITLE, blocks)


def _introduction(evidence: Evidence, n_bands: int) -> str:
    exposure = evidence.offsets.exposure
    order = f"predicted rate per unit of {quoted(exposure.name)}" if exposure else "prediction"
    if evidence.positive is not None:
        order = f"probability of {quoted(evidence.class_names[evidence.positive])}"
    elif evidence.class_names:
        order = "likeliest class's probability"
    size = "exposure" if exposure else "size" if evidence.data.weights is None else "weight"
    text = f"The rows are sorted by their {order}, and cut into "
    text += f"{'deciles' if n_bands == 10 else counted(n_bands, 'band')} of about equal {size}."
    if evidence.quantile is not None:
        aim = percent(evidence.quantile)
        text += f" In each, {aim} of the values should be at or below their prediction."
    elif evidence.loss.quantile is not None:
        text += " The model aims at the median, so the means of a skewed target need not agree."
    return text


def _figure(outcomes: Outcomes, bands: list[_Band]) -> Figure:
    places = range(1, len(bands) + 1)
    actual, low, high = np.array([band.actual for band in bands]).T

    def paint(ax: Axes) -> None:
        ax.vlines(places, low, high, color=COLOURS[0], linewidth=1.2)
        ax.plot(places, actual, "o", markersize=5, zorder=3)
        ax.plot(places, [band.predicted for band in bands], ".-", linewidth=1.2)
        ax.set_xticks(places)
        if outcomes.is_share:
            ax.yaxis.set_major_formatter(percent_tick)

    return Figure(
        "Actual against predicted",
        draw(paint, "from the lowest predictions to the highest", outcomes.label, height=4.6),
        "Each dot has its 95% interval, through which the orange line should pass.",
        ["Actual", outcomes.predicted_name],
    )


def _table(outcomes: Outcomes, bands: list[_Band], has_lift: bool) -> Table:
    overall = outcomes.average(outcomes.actual)
    rows: list[list[Cell]] = []
    for number, (n_rows, predicted, (actual, low, high)) in enumerate(bands, 1):
        ends = "" if math.isnan(low) else f"{outcomes.spelt(low)} to {outcomes.spelt(high)}"
        name = Noted(str(number), counted(n_rows, "row"))
        rows.append([name, outcomes.spelt(predicted), Noted(outcomes.spelt(actual), ends)])
        rows[-1] += [f"{actual / overall:.2f}"] if has_lift else []
    header = ["Decile" if len(bands) == 10 else "Band", outcomes.predicted_name, "Actual"]
    header += ["Lift"] * has_lift
    caption = f"For all rows, the {outcomes.label} is {outcomes.spelt(overall)}{outcomes.unit}."
    caption += " Lift is the actual figure over that." * has_lift
    return Table("The same in figures", header, rows, "<".ljust(len(header), ">"), caption)


def _gains(evidence: Evidence, outcomes: Outcomes) -> list[Figure]:
    data = evidence.data
    taken = "exposure" if evidence.offsets.exposure else "rows"
    legend = []
    if evidence.class_names and evidence.positive is None:
        codes = shown_classes(data)
        chances = evidence.predictions
        curves = [gains_curve(data.y == k, chances[:, k], outcomes.weights) for k in codes]
        about = "Each line is one class, with the rows in the order of its probability."
        if len(codes) <= len(COLOURS):
            legend = [short(evidence.class_names[code]) for code in codes]
    elif (curve := own_gains(evidence, outcomes)) is not None:
        curves = [curve]
        top, half = map(percent, np.interp([TENTH, 0.5], *curve))
        whole = "class" if evidence.class_names else "total"
        about = f"The top tenth of the {taken} holds {top} of the {whole}, and the top half {half}."
    else:
        return []
    most = min(_MOST_POINTS, _POINTS_IN_ALL // len(curves))
    depths = np.linspace(TENTH / 2, 1, min(most, 96))

    def figure(lines: list[Curve], chance: list[int], label: str) -> Markup:
        def paint(ax: Axes) -> None:
            ax.plot([0, 1], chance, "--", color=GREY, linewidth=1)
            for points in lines:
                [line] = ax.plot(*points)
                if len(lines) > len(COLOURS):
                    line.set(color=COLOURS[0], linewidth=0.9, alpha=0.45)
            ax.xaxis.set_major_formatter(percent_tick)
            ax.yaxis.set_major_formatter("{x:g}×" if chance[0] else percent_tick)

        return draw(paint, f"share of the {taken}, from the top", label)

    gains = figure([thinned(*curve, most) for curve in curves], [0, 1], "share found")
    lift = figure([(depths, np.interp(depths, *one) / depths) for one in curves], [1, 1], "lift")
    meaning = "How many times as much is found as by picking at random, for the same effort."
    return [
        Figure("Gains", gains, f"{about} The dashed line is picking at random.", legend),
        Figure("Lift", lift, meaning, legend),
    ]
