import pytest

from covey.data.warnings import collecting, counts_ignored, holding_out, warn, warn_of_counts


@pytest.mark.parametrize(
    ("quiet", "expected"),
    [(counts_ignored, ["before", "doubt", "other"]), (holding_out, ["before", "other"])],
)
def test_a_worker_collects_just_what_would_be_issued(quiet, expected):
    def work():
        warn("before")
        with quiet():
            warn_of_counts("New", {"a": 1})
            warn("doubt")
            warn("other", UserWarning)

    with pytest.warns(UserWarning, match=r"before|doubt|other") as issued:
        work()
    with collecting() as collected:
        work()
    assert [str(one.message) for one in issued] == list(map(str, collected)) == expected
