"""Named expressions, dealt into as few ``SELECT`` steps as an engine's limit on columns allows."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from sqlglot import exp

from covey.exporting.refusals import DISTILL
from covey.exporting.sql_dialects import Dialect
from covey.exporting.sql_syntax import Sql


class _Definition(NamedTuple):
    text: str
    reads: Collection[str] | None  # None if it reads the table


class Steps:
    """Keeps expressions under names. One that reads another goes in a later step."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._definitions: dict[str, _Definition] = {}

    def read(self, expression: Sql) -> Sql:
        """Return a column for an expression of the table's columns."""
        return self._define(expression, None)

    def column(self, expression: Sql) -> Sql:
        """Return a column for an expression of such columns."""
        if isinstance(expression, exp.Column):
            return expression
        return self._define(expression, {one.name for one in expression.find_all(exp.Column)})

    def select_lists(self, answers: list[Sql]) -> list[list[Sql]]:
        """Return the columns of each step. The last has the ``answers``."""
        batch_size = len(self._definitions)
        while batch_size:
            lists = self._select_lists(self._levels(batch_size), {one.name for one in answers})
            if max(map(len, lists)) + 1 < self._dialect.most_columns:
                return lists
            batch_size //= 4
        raise ValueError(
            f"The model needs more than {self._dialect.title}'s {self._dialect.most_columns:,} "
            f"columns at once. Export it as ONNX, or fit it on fewer columns. {DISTILL}"
        )

    def _define(self, expression: Sql, reads: Collection[str] | None) -> Sql:
        name = f"v{len(self._definitions)}"
        self._definitions[name] = _Definition(self._dialect.text_of(expression), reads)
        return exp.column(name)

    def _levels(self, batch_size: int) -> dict[str, int]:
        """Give each its earliest step, but start no batch until the one before is finished."""
        levels: dict[str, int] = {}
        floor = 1
        for number, (name, (_, reads)) in enumerate(self._definitions.items()):
            if number % batch_size == 0:
                floor = max([floor, *levels.values()])
            levels[name] = 0 if reads is None else max([floor, *(levels[r] + 1 for r in reads)])
        return levels

    def _select_lists(self, levels: dict[str, int], needed: set[str]) -> list[list[Sql]]:
        names_at = defaultdict(set)
        for name, level in levels.items():
            names_at[level].add(name)
        lists = []
        for level in reversed(range(max(levels.values()) + 1)):
            new = sorted(needed & names_at[level], key=_number)
            needed = needed - names_at[level]
            handed_on = map(exp.column, sorted(needed, key=_number))
            lists.append([*handed_on, *map(self._defined, new)])
            needed |= {read for name in new for read in self._definitions[name].reads or ()}
        return lists[::-1]

    def _defined(self, name: str) -> Sql:
        # sqlglot's own layout would give each branch of each tree a line.
        return exp.Alias(this=exp.Var(this=f"\n  {self._definitions[name].text}"), alias=name)


def _number(name: str) -> int:
    return int(name[1:])
