"""Trees, tables and curves as ``CASE`` expressions, which nest little: SQLite allows 15 levels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from sqlglot import exp

from covey.exporting.sql_dialects import Dialect
from covey.exporting.sql_syntax import Sql, case, infix, is_null
from covey.exporting.trees import PlainTree
from covey.model.additive import AdditiveModel

_BRANCHES = 8


@dataclass
class _Chain:
    """A ``CASE`` with its branches from the last to the first, and the levels nested in it."""

    default: float
    branches: list[tuple[Sql, Sql]] = field(default_factory=list)
    depth: int = 0

    def closed(self, dialect: Dialect) -> Sql:
        if not self.branches:
            return dialect.number(self.default)
        return case(self.branches[::-1], dialect.double(self.default))


def tree_case(dialect: Dialect, tree: PlainTree, output: int, columns: Sequence[Sql]) -> Sql:
    """Return one of a tree's values.

    Only a split's shallower side is nested, and the other continues its ``CASE``. So the levels
    are at most the logarithm of the number of leaves, however deep the tree is.
    """
    chains = {~leaf: _Chain(value) for leaf, value in enumerate(tree.values[:, output].tolist())}
    for split, children in reversed(list(enumerate(tree.children.tolist()))):
        left, right = map(chains.pop, children)
        is_left = left.depth <= right.depth
        nested, chain = (left, right) if is_left else (right, left)
        if chain.branches or nested.default != chain.default:
            question = _question(dialect, tree, split, columns[tree.columns[split]], is_left)
            chain.branches.append((question, nested.closed(dialect)))
            chain.depth = max(chain.depth, nested.depth + 1)
        chains[split] = chain
    root = chains[tree.root]
    return root.closed(dialect) if root.branches else dialect.double(root.default)


def lookup_case(dialect: Dialect, key: Sql, keys: np.ndarray, values: np.ndarray) -> Sql:
    """Return a key's entry of ``values``, or their last if it is not among the ``keys``."""

    def among_few(group: int) -> Sql:
        own = slice(group * _BRANCHES, (group + 1) * _BRANCHES)
        pairs = zip(keys[own].tolist(), values[own].tolist(), strict=False)
        branches = [(dialect.number(known), dialect.number(value)) for known, value in pairs]
        return case(branches, dialect.double(float(values[-1])), key)

    return search(dialect, key, keys[::_BRANCHES], among_few)


def curve_case(dialect: Dialect, value: Sql, curves: AdditiveModel, curve: int, output: int) -> Sql:
    """Return a curve's height."""
    own = slice(*curves.starts[curve : curve + 2])
    knots = curves.knots[own].astype(float)
    effects = curves.effects[own, output].tolist()

    def piece(number: int) -> Sql:
        if number in (0, len(knots)) or knots[number - 1] == knots[number]:
            return dialect.double(effects[max(number - 1, 0)])
        start, end = knots[number - 1 : number + 1].tolist()
        low, high = effects[number - 1 : number + 1]
        share = infix(exp.Div, infix(exp.Sub, value, start), end - start)
        return infix(exp.Add, low, infix(exp.Mul, share, high - low))

    if_missing = dialect.double(float(curves.missing_effects[curve, output]))
    height = search(dialect, value, np.append(-np.inf, knots), piece)
    return case([(is_null(value), if_missing)], height)


def search(dialect: Dialect, value: Sql, starts: np.ndarray, result: Callable[[int], Sql]) -> Sql:
    """Return the ``result`` for the last of the ascending ``starts`` that a value has reached."""

    def within(low: int, high: int) -> Sql:
        if high - low == 1:
            return result(low)
        cuts = np.linspace(low, high, min(_BRANCHES, high - low) + 1).round().astype(int).tolist()
        branches = [
            (infix(exp.LT, value, dialect.number(starts[end].item())), within(start, end))
            for start, end in pairwise(cuts[:-1])
        ]
        return case(branches, within(*cuts[-2:]))

    return within(0, len(starts))


def _question(dialect: Dialect, tree: PlainTree, split: int, column: Sql, is_left: bool) -> Sql:
    """Return what holds for the rows that go to one side of a split."""
    test = tree.tests[split]
    if isinstance(test, tuple):
        question = dialect.is_among(column, test)
        question = question if is_left else exp.Not(this=question)
    else:
        question = (exp.LTE if is_left else exp.GT)(this=column, expression=dialect.number(test))
    if tree.missing_goes_left[split] == is_left:
        return exp.Or(this=question, expression=is_null(column))
    return question
