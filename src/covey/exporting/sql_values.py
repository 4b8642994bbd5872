"""Values as SQL expressions, in which NULL is missing."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
from sqlglot import exp

from covey.data.columns import Column
from covey.exporting.refusals import Obstacle
from covey.exporting.spelling import are_numbers, level_texts
from covey.exporting.sql_cases import curve_case, lookup_case, search, tree_case
from covey.exporting.sql_dialects import SOURCE, Dialect
from covey.exporting.sql_steps import Steps
from covey.exporting.sql_syntax import Sql, call, case, cast, infix, is_null, literal, name
from covey.exporting.values import Value, in_order
from covey.model.heads import KernelHead

_MOST_NESTED = 6
_MOST_TERMS = 250  # DuckDB and SQLite allow an expression a depth of 1,000
_LEAST_EXPONENT = -500.0  # PostgreSQL takes an underflow for an error
_FLOAT32 = np.finfo(np.float32)
_INFIX = {
    "add": exp.Add,
    "subtract": exp.Sub,
    "multiply": exp.Mul,
    "less": exp.LT,
    "at_most": exp.LTE,
    "equal": exp.EQ,
}
_FUNCTIONS = {"floor": "FLOOR", "log": "LN", "absolute": "ABS"}


def sql_obstacles(roots: Sequence[Value]) -> Iterator[Obstacle]:
    """Name the parts that are far too much arithmetic for a query."""
    for value in in_order(roots):
        if value.operator == "head":
            is_kernel = isinstance(value.data, KernelHead)
            yield Obstacle("a kernel" if is_kernel else "a neural network", value.data)
        elif value.operator == "neighbours":
            yield Obstacle("nearest neighbours", value.data)


class Expressions:
    """Defines in some steps the columns that work out values."""

    def __init__(self, dialect: Dialect, steps: Steps) -> None:
        self._dialect = dialect
        self._steps = steps
        self._expressions: dict[Value, Sql] = {}
        self._depths: dict[Value, int] = {}

    def columns(self, roots: Sequence[Value]) -> list[Sql]:
        """Return a column for each of some values."""
        values = [value for value in in_order(roots) if value.kind != "block"]
        n_uses = Counter(operand for value in values for operand in value.operands)
        for value in values:
            expression = self._translated(value)
            depth = 1 + max((self._depths.get(one, 0) for one in value.operands), default=0)
            is_shared = n_uses[value] > 1 and value.operator != "constant"
            if is_shared or depth >= _MOST_NESTED:
                expression = self._steps.column(expression)
            self._expressions[value] = expression
            self._depths[value] = 0 if isinstance(expression, exp.Column) else depth
        return list(map(self._column, roots))

    def _column(self, value: Value) -> Sql:
        """Return a value under a name, for an expression that repeats it."""
        self._expressions[value] = self._steps.column(self._expressions[value])
        self._depths[value] = 0
        return self._expressions[value]

    def _translated(self, value: Value) -> Sql:
        dialect, operands = self._dialect, value.operands
        match value.operator:
            case "constant":
                return (
                    literal(value.data) if value.kind == "integer" else dialect.double(value.data)
                )
            case "read":
                return self._read(operands[0].data, value.data)
            case "part":
                return self._steps.column(self._part(operands[0], value.data))
            case "stairs":
                starts, heights = value.data
                steps = [dialect.double(height) for height in heights.tolist()]
                found = search(dialect, self._column(operands[0]), starts, steps.__getitem__)
                return self._steps.column(found)
            case "median":
                return self._median(list(map(self._column, operands)), value.data.tolist())
            case "divide" if operands[1].operator != "constant":
                return self._ratio(*map(self._column, operands))
            case "exp":
                return self._exp(self._column(operands[0]))
            case "power":
                return self._power(self._column(operands[0]), operands[1].data)
            case "round_to_single":
                return self._single(self._expressions[operands[0]])
        return self._plain(value.operator, [self._expressions[one] for one in operands])

    def _plain(self, operator: str, operands: list[Sql]) -> Sql:
        match operator:
            case "total":
                return self._total(operands)
            case "divide":
                return infix(exp.Div, *operands)
            case "quotient":
                return self._dialect.quotient(*operands)
            case "remainder":  # SQL's has the sign of the dividend
                divisor = operands[1]
                return infix(exp.Mod, infix(exp.Add, infix(exp.Mod, *operands), divisor), divisor)
            case "is_missing":
                return is_null(*operands)
            case "choose":
                return case([(operands[0], operands[1])], operands[2])
            case "first":
                return case([(condition, literal(at)) for at, condition in enumerate(operands)])
            case "to_float":
                return cast(operands[0], "DOUBLE")
            case "to_integer":
                return cast(operands[0], "BIGINT")
        if operator in _FUNCTIONS:
            return call(_FUNCTIONS[operator], *operands)
        return infix(_INFIX[operator], *operands)

    def _read(self, column_name: str, column: Column) -> Sql:
        dialect = self._dialect
        given = exp.Column(this=name(column_name), table=exp.to_identifier(SOURCE))
        if column.kind != "category":
            return self._steps.read(dialect.read(given, column.kind))
        if are_numbers(column.categories):
            number = self._steps.read(dialect.read(given, "number"))
            levels = np.array(column.categories, float)
            order = np.argsort(levels)
            codes = np.append(order, math.nan)
            return self._steps.column(lookup_case(dialect, number, levels[order], codes))
        text = self._steps.read(dialect.read(given, "category"))
        texts = level_texts(column.categories).items()
        branches = [(literal(level), literal(code)) for level, code in texts]
        return self._steps.column(cast(case(branches, subject=text), "DOUBLE"))

    def _part(self, block: Value, output: int) -> Sql:
        dialect = self._dialect
        columns = list(map(self._column, block.operands))
        if block.operator == "look_up":
            keys, values = block.data
            return lookup_case(dialect, columns[0], keys, values[:, output])
        if block.operator == "trees":
            trees, own = block.data.adding_to(output)
            terms = (tree_case(dialect, tree, own, columns) for tree in trees)
            # Each is a column, since DuckDB would read a term again for each later one of a sum.
            return self._total(map(self._steps.column, terms))
        curves = block.data
        heights = [curve_case(dialect, one, curves, at, output) for at, one in enumerate(columns)]
        intercept = dialect.double(float(curves.intercept[output]))
        return self._total([*map(self._steps.column, heights), intercept])

    def _total(self, terms: Iterable[Sql]) -> Sql:
        """Add from left to right, with a running total in each step."""
        terms = iter(terms)
        total = infix(exp.Add, *islice(terms, _MOST_TERMS))
        while more := list(islice(terms, _MOST_TERMS)):
            total = infix(exp.Add, self._steps.column(total), *more)
        return self._steps.column(total)

    def _median(self, members: list[Sql], weights: list[float]) -> Sql:
        """Take the member that has half the weight at or below it, and less than that below."""

        def weight(comparison: type, member: Sql) -> Sql:
            return self._total(
                case([(infix(comparison, other, member), literal(own))], self._dialect.double(0.0))
                for other, own in zip(members, weights, strict=True)
            )

        half = sum(weights) / 2
        branches = []
        for member in members:
            is_reached = infix(exp.GTE, weight(exp.LTE, member), half)
            is_first = infix(exp.LT, weight(exp.LT, member), half)
            branches.append((infix(exp.And, is_reached, is_first), member))
        return self._steps.column(case(branches))

    def _ratio(self, dividend: Sql, divisor: Sql) -> Sql:
        """Divide as floats do by zero, whose sign shows only in an angle."""
        infinity = self._dialect.double(math.inf)
        by_zero = infix(exp.Mul, dividend, infinity, call("ATAN2", divisor, -1.0))
        return case([(infix(exp.EQ, divisor, 0), by_zero)], infix(exp.Div, dividend, divisor))

    def _exp(self, value: Sql) -> Sql:
        is_tiny = infix(exp.LT, value, _LEAST_EXPONENT)
        return case([(is_tiny, self._dialect.double(0.0))], call("EXP", value))

    def _power(self, value: Sql, power: float) -> Sql:
        is_tiny = infix(exp.LTE, value, math.exp(_LEAST_EXPONENT / power))
        return case([(is_tiny, self._dialect.double(0.0))], call("POWER", value, power))

    def _single(self, expression: Sql) -> Sql:
        """Round to 24 bits by Veltkamp's splitting: SQLite has no such type, and casts can fail."""
        value = self._steps.column(self._dialect.without_nan(expression))
        size = call("ABS", value)
        is_huge = infix(exp.GTE, size, float(_FLOAT32.max) + 2.0**103)
        is_tiny = infix(exp.LT, size, float(_FLOAT32.smallest_normal))
        shift = 1.5 * 2**52 * float(_FLOAT32.smallest_subnormal)
        spread = infix(exp.Mul, value, 2.0**29 + 1)
        branches = [
            (is_huge, infix(exp.Mul, value, self._dialect.double(math.inf))),
            (is_tiny, infix(exp.Sub, infix(exp.Add, value, shift), shift)),
        ]
        return case(branches, infix(exp.Sub, spread, infix(exp.Sub, spread, value)))
