"""Short ways to make sqlglot's expressions, which copy nothing."""

import math
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

from sqlglot import exp

Sql = Any
"""An expression of sqlglot, whose base class differs between its releases."""


def literal(value: bool | float | str) -> Sql:
    """Write a constant. A float is finite, and is written so that each engine reads it exactly."""
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    if not isinstance(value, float):
        return exp.Literal(this=str(value), is_string=isinstance(value, str))
    assert math.isfinite(value)
    # SQLite may misround the shortest digits, and without an exponent DuckDB reads a decimal.
    digits = repr(value) if Decimal(repr(value)) == Decimal(value) else f"{value:.19g}"
    return exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)


def name(text: str) -> Sql:
    """Quote a name."""
    return exp.Identifier(this=text, quoted=True)


def named(expression: Sql, text: str) -> Sql:
    """Give an expression a quoted name."""
    return exp.Alias(this=expression, alias=name(text))


def call(function: str, *arguments: Any) -> Sql:
    """Call one of the engine's own functions. Plain numbers and texts become constants."""
    return exp.Anonymous(this=function, expressions=list(map(_expression, arguments)))


def cast(expression: Any, type_name: str) -> Sql:
    """Convert to one of sqlglot's types."""
    return exp.Cast(
        this=_expression(expression), to=exp.DataType(this=exp.DataType.Type[type_name])
    )


def infix(operator: Any, *operands: Any) -> Sql:
    """Join some operands by an operator, from left to right."""
    # Both sides of a division have one type already, and zero is seen to.
    options = {"typed": True, "safe": False} if operator is exp.Div else {}
    each = (_enclosed(_expression(operand)) for operand in operands)
    return reduce(lambda left, right: operator(this=left, expression=right, **options), each)


def is_null(expression: Sql) -> Sql:
    """Test for a missing value."""
    return infix(exp.Is, expression, exp.Null())


def case(branches: Sequence[tuple[Sql, Sql]], default: Sql = None, subject: Sql = None) -> Sql:
    """Take the first branch whose condition holds or, given a ``subject``, whose key equals it."""
    if not branches:
        return default
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=subject, ifs=ifs, default=default)


def _expression(value: Any) -> Sql:
    return literal(value) if isinstance(value, int | float | str) else value


def _enclosed(expression: Sql) -> Sql:
    is_compound = isinstance(expression, exp.Binary | exp.Not | exp.In)
    return exp.Paren(this=expression) if is_compound else expression
