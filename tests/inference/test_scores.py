import pytest

from covey.inference.scores import Score


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.91234, 0.88, 0.9456, 0.5), "m 0.9123 (95% interval 0.8800 to 0.9456), baseline 0.5000"),
        ((31234.5, 29000.1, 34000.9), "m 31234 (95% interval 29000 to 34001)"),
        ((0.5, 0.3, 0.7, -1e-16), "m 0.500 (95% interval 0.300 to 0.700), baseline 0.000"),
        ((0, 0, 0), "m 0 (the same on every resample, so its uncertainty is unknown)"),
        ((1.234e-12, 1e-12, 3.456e-12), "m 1.23e-12 (95% interval 1e-12 to 3.46e-12)"),
    ],
)
def test_digits_follow_the_width_of_the_interval(numbers, text):
    assert str(Score("m", *numbers)) == text
