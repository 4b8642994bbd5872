import numpy as np
import pytest

from covey.data.parameters import N_JOBS, integer, one_of, real


@pytest.mark.parametrize(
    ("rule", "allowed", "refused"),
    [
        (integer(1, 5), [1, np.int8(5)], [0, 6, 2.0, True, "2", None]),
        (real(0, 1, "right"), [1, 1e-300, np.float32(0.5)], [0, 1.1, np.nan, True]),
        (real(0), [0, 1e300], [-1, np.inf]),
        (one_of("auto", None) | integer(2), ["auto", None, 2], ["Auto", np.ones(2), 1]),
        (N_JOBS, [None, -1, 3], [0, 1.5]),
    ],
)
def test_rules(rule, allowed, refused):
    for value in allowed:
        rule.check("size", value)
    for value in refused:
        with pytest.raises(ValueError, match="size must be"):
            rule.check("size", value)
