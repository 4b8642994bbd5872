"""Each operation, on its own and in each engine. A new one needs a case here."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import covey
from covey.model import operations as op
from covey.model.nodes import Output

POSITIONS = np.array([0, 2, 3])
CHAINS = [
    [op.Affine(-2.0, 1.5), op.Clip(-0.2, 1.0), op.Exp(0.5), op.Power(0.75), op.Float32()],
    [op.Temperature(1.7), op.CentredLog(), op.SortQuantiles((0.5, 0.9, 0.1)), op.Softmax(2.0)],
    [op.Log()],
    [op.Second(), op.Lead(), op.Logistic(2.0), op.AlignProbabilities(POSITIONS[:2], 3)],
    [op.Second(), op.Lead(), op.AlignMargins(POSITIONS[:2], 3), op.AlignMargins(POSITIONS, 4)],
    [op.Argmax(0.1), op.AlignLabels(POSITIONS), op.OneHot(4, 2.0, -1.0)],
    [op.Second(), op.Threshold(0, 0.5), op.OneHot(2), op.Lead(), op.IsPositive(), op.OneHot(2)],
]


def names_of(chain):
    return [type(operation).__name__ for operation in chain]


def test_every_operation_has_a_case():
    known = {kind.__name__ for kind in op.Operation.__subclasses__()} & vars(op).keys()
    assert {name for chain in CHAINS for name in names_of(chain)} == known


@pytest.mark.parametrize("chain", CHAINS, ids=lambda chain: " ".join(names_of(chain)))
def test_engines_agree_on_operations(engines, chain):
    class Operated(covey.DecisionTreeRegressor):
        def _describe(self):
            plain = super()._describe()
            node = plain.output
            for operation in chain:
                node = Output(node, operation)
            return replace(plain, output=node)

    X = pl.DataFrame({"x": np.arange(60.0)})
    eighths = np.random.default_rng(0).integers([0, 0, 1], 9, size=(60, 3)) / 8  # with ties
    engines.assert_agree(Operated().fit(X, eighths), X)
