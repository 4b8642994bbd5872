from covey.exporting.spelling import level_texts


def test_an_exponent_is_read_with_or_without_its_sign_and_padding():
    texts = level_texts([1e-7, 0.5, 10**22])
    assert [texts[text] for text in ("1e-07", "1e-7", "0.5", "1e+22", "1e22")] == [0, 0, 1, 2, 2]
