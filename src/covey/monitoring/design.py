"""What rows that come in groups are worth, beside independent ones."""

from typing import NamedTuple

from covey.model.population import Population


class DesignEffects(NamedTuple):
    """How many rows are worth one independent row: ``before``, in the summary, and ``now``."""

    before: float = 1.0
    now: float = 1.0


def column_effects(population: Population, position: int, n_now: int) -> list[DesignEffects]:
    """Return the effects on a column's being missing, and on its values."""
    if (grouping := population.grouping) is None:
        return [DesignEffects()] * 2
    sizes = grouping.size_in_sample(population.n_rows), min(grouping.size, n_now)
    return [_kish(likeness, *sizes) for likeness in grouping.columns[position].tolist()]


def output_effects(population: Population, n_predicted: int, n_now: int) -> DesignEffects:
    """Return the effects on the mean output, if it is of a sample of the new rows."""
    grouping, usual = population.grouping, population.outputs
    if grouping is None or usual is None:
        return DesignEffects()
    # Groups are held out whole.
    before = grouping.size if usual.is_held_out else grouping.size_in_sample(usual.n_rows)
    now = 1 + (min(grouping.size, n_now) - 1) * n_predicted / n_now
    return _kish(grouping.outputs, before, now)


def _kish(likeness: float, size_before: float, size_now: float) -> DesignEffects:
    """Apply the design effect of Kish (1965) to each sample, given the size of its groups."""
    return DesignEffects(1 + (size_before - 1) * likeness, 1 + (size_now - 1) * likeness)
