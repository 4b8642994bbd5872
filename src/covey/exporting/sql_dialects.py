"""What differs between the engines: their types, their names, and how a row meets its answers.

The answers take several steps, each a common table expression. Their columns must not show in the
result, and the table's own columns, which are not all known, must.
"""

import math
import string
from collections.abc import Callable, Sequence
from typing import Any

from sqlglot import exp

from covey.exporting.sql_syntax import Sql, call, cast, infix, literal, name

SOURCE = "source"
SCORED = "scored"
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

Steps = Callable[[Sql], Sql]
"""Puts the steps before a query, which reads the last of them."""


class Dialect:
    """The base of the engines."""

    sqlglot_name: str
    title: str
    most_columns: int
    can_rename = False
    """Whether ``*`` can give a column another name."""
    carried: tuple[str, ...] = ()
    """The columns that every step hands on."""

    def text_of(self, expression: Sql) -> str:
        """Write an expression."""
        return expression.sql(self.sqlglot_name, copy=False)

    def key(self, column: str) -> str:
        """Return what is equal for names that the engine takes for the same."""
        return column.translate(_ASCII_LOWER)

    def number(self, value: float) -> Sql:
        """Write a number that is compared with a column, or shares a ``CASE`` with a `double`."""
        if math.isnan(value):
            return exp.Null()
        return self._infinity(value) if math.isinf(value) else literal(value)

    def double(self, value: float) -> Sql:
        """Write a number that is a double wherever it stands."""
        return cast(exp.Null(), "DOUBLE") if math.isnan(value) else self.number(value)

    def without_nan(self, value: Sql) -> Sql:
        """Turn NaN into NULL."""
        return call("NULLIF", value, cast("NaN", "DOUBLE"))

    def is_among(self, value: Sql, codes: Sequence[int]) -> Sql:
        """Test for some categories."""
        return exp.In(this=value, expressions=list(map(literal, codes)))

    def quotient(self, dividend: Sql, divisor: Sql) -> Sql:
        """Divide integers."""
        return infix(exp.Div, dividend, divisor)

    def read(self, column: Sql, kind: str) -> Sql:
        """Read a column of the table as a double, as 64-bit integer or, for a category, as text."""
        match kind:
            case "category":
                return cast(column, "TEXT")
            case "integer":
                return cast(column, "BIGINT")
            case "duration":
                return cast(exp.Extract(this=exp.var("EPOCH"), expression=column), "DOUBLE")
        return self.without_nan(cast(column, "DOUBLE"))

    def first_step(self, columns: list[Sql], table: Sql) -> Sql:
        """Return the step that reads the table's columns."""
        return exp.Select(expressions=columns)

    def fenced(self, step: Sql) -> Sql:
        """Keep the engine from copying a step's expressions into each place that reads them."""
        return step

    def own_columns(self, renamed: dict[str, str]) -> Sql:
        """Return all the table's columns."""
        return exp.Column(this=exp.Star(), table=exp.to_identifier(SOURCE))

    def answer(self, position: int, column: Sql) -> Sql:
        """Return one of the last step's columns, as the result reads it."""
        return column

    def query(self, result: Sql, table: Sql, steps: Steps, last: Sql, answers: list[Sql]) -> Sql:
        """Say where the ``result`` comes from. The ``last`` step has the ``answers``."""
        raise NotImplementedError

    def _infinity(self, value: float) -> Sql:
        return cast("Infinity" if value > 0 else "-Infinity", "DOUBLE")


class DuckDB(Dialect):
    """The steps run on whole columns, and hand on each row of the table as one struct."""

    sqlglot_name = "duckdb"
    title = "DuckDB"
    most_columns = 10_000
    can_rename = True
    carried = (SOURCE,)

    def is_among(self, value: Sql, codes: Sequence[int]) -> Sql:
        # Each longer IN would become a join.
        return call("list_contains", exp.Array(expressions=list(map(literal, codes))), value)

    def quotient(self, dividend: Sql, divisor: Sql) -> Sql:
        return infix(exp.IntDiv, dividend, divisor)

    def read(self, column: Sql, kind: str) -> Sql:
        return call("epoch_us", column) if kind == "datetime" else super().read(column, kind)

    def first_step(self, columns: list[Sql], table: Sql) -> Sql:
        row = call("struct_pack", exp.Columns(this=exp.Star(), unpack=True))
        return exp.Select(expressions=[row.as_(SOURCE), *columns]).from_(table, copy=False)

    def own_columns(self, renamed: dict[str, str]) -> Sql:
        changes = [exp.Alias(this=name(old), alias=name(new)) for old, new in renamed.items()]
        return exp.Column(this=exp.Star(rename=changes), table=exp.to_identifier(SOURCE))

    def query(self, result: Sql, table: Sql, steps: Steps, last: Sql, answers: list[Sql]) -> Sql:
        return steps(result.from_(last, copy=False))


class Postgres(Dialect):
    """The steps run for each row, in a lateral join."""

    sqlglot_name = "postgres"
    title = "PostgreSQL"
    most_columns = 1600

    def key(self, column: str) -> str:
        return column.encode()[:63].decode(errors="ignore")

    def double(self, value: float) -> Sql:
        return cast(literal(value), "DOUBLE") if math.isfinite(value) else super().double(value)

    def read(self, column: Sql, kind: str) -> Sql:
        if kind == "datetime":
            seconds = exp.Extract(this=exp.var("EPOCH"), expression=column)
            return cast(infix(exp.Mul, seconds, 10**6), "BIGINT")
        return super().read(cast(column, "INT") if kind == "boolean" else column, kind)

    def fenced(self, step: Sql) -> Sql:
        return step.offset(0, copy=False)

    def answer(self, position: int, column: Sql) -> Sql:
        return exp.column(column.name, SCORED)

    def query(self, result: Sql, table: Sql, steps: Steps, last: Sql, answers: list[Sql]) -> Sql:
        # The planner takes the first of so many rows for cheap; the others are never made. Else it
        # would start its JIT compiler for even a small table, and that is slow on many branches.
        many = exp.Table(this=call("generate_series", 1, 10**9))
        names = dict.fromkeys(answer.name for answer in answers)
        padding = exp.Select(expressions=[exp.Null() for _ in names]).from_(many)
        one_row = exp.select(*names).from_(last).union(padding, distinct=False).limit(1)
        scored = exp.Lateral(this=exp.Subquery(this=steps(one_row)), alias=_alias(SCORED))
        return result.from_(table, copy=False).join(scored, join_type="CROSS", copy=False)


class SQLite(Dialect):
    """The steps run for each row. There is no lateral join, so the answers pass through JSON."""

    sqlglot_name = "sqlite"
    title = "SQLite"
    most_columns = 2000

    def without_nan(self, value: Sql) -> Sql:
        return value

    def read(self, column: Sql, kind: str) -> Sql:
        if kind == "category":
            return infix(exp.Collate, cast(column, "TEXT"), exp.var("BINARY"))
        if kind != "datetime":  # An imported CSV file has empty texts for missing values.
            return cast(call("NULLIF", column, ""), "BIGINT" if kind == "integer" else "DOUBLE")
        # Its own functions would round the second's fraction, so that is read apart.
        rest = call("substr", column, 20)
        whole = infix(exp.DPipe, call("substr", column, 1, 19), call("ltrim", rest, ".0123456789"))
        seconds = cast(call("strftime", "%s", whole), "BIGINT")
        fraction = cast(infix(exp.DPipe, "0", rest), "DOUBLE")
        microseconds = cast(call("round", infix(exp.Mul, fraction, 10**6)), "BIGINT")
        return infix(exp.Add, infix(exp.Mul, seconds, 10**6), microseconds)

    def fenced(self, step: Sql) -> Sql:
        return step.limit(1, copy=False).offset(0, copy=False)

    def answer(self, position: int, column: Sql) -> Sql:
        return call("json_extract", exp.column("value", SCORED), f"$[{position}]")

    def query(self, result: Sql, table: Sql, steps: Steps, last: Sql, answers: list[Sql]) -> Sql:
        # JSON's own functions keep only 15 digits.
        texts = [call("quote", answer) for answer in answers]
        listed = call("replace", call("lower", _with_commas(texts)), "inf", "9e999")
        one_row = exp.Select(expressions=[infix(exp.DPipe, "[[", listed, "]]")]).from_(last)
        scored = exp.Table(this=call("json_each", exp.Subquery(this=steps(one_row))))
        scored.set("alias", _alias(SCORED))
        return result.from_(table, copy=False).join(scored, join_type="CROSS", copy=False)

    def _infinity(self, value: float) -> Sql:
        return exp.Literal(this="9e999" if value > 0 else "-9e999", is_string=False)


DIALECTS = {one.sqlglot_name: one for one in (DuckDB(), Postgres(), SQLite())}


def _alias(text: str) -> Any:
    return exp.TableAlias(this=exp.to_identifier(text))


def _with_commas(texts: list[Sql]) -> Sql:
    """Join by halves, which keeps the expression shallow."""
    if len(texts) == 1:
        return texts[0]
    half = len(texts) // 2
    return infix(exp.DPipe, _with_commas(texts[:half]), ",", _with_commas(texts[half:]))
