from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module", autouse=True)
def _stopped_clocks():
    """On a slow machine a report fits fewer copies and predicts fewer rows. Here it never does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("covey.report.refit_budget.time", SimpleNamespace(process_time=float))
        patch.setattr("covey.report.work.time", SimpleNamespace(perf_counter=float))
        yield
