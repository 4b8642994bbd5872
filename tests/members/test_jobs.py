import os
import signal

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.parallel import Parallel

from covey import BaggingRegressor, StackingRegressor, VotingRegressor
from covey.members import jobs


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.long
def test_processes_give_the_same_bits_and_a_fork_does_not_wait_for_them():
    X = np.random.default_rng(0).normal(size=(100, 3))

    def predictions(n_jobs):
        bag = BaggingRegressor(SGDRegressor(), 4, n_jobs=n_jobs, random_state=0)
        return bag.fit(X, X[:, 0]).predict(X).tolist()

    try:
        assert predictions(1) == predictions(2)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            try:
                os._exit(0 if predictions(1) == predictions(2) else 1)
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
    finally:
        get_reusable_executor(reuse=True).shutdown()


@pytest.mark.all_cores
def test_short_work_stays_in_this_process():
    assert set(jobs.run_jobs(os.getpid, [()] * 5, None)) == {os.getpid()}


def test_long_work_is_handed_on_in_order(monkeypatch):
    handed = []

    def parallel(n_workers, **options):
        handed.append(n_workers)
        return Parallel(1, **options)

    monkeypatch.setattr(jobs, "Parallel", parallel)
    monkeypatch.setattr(jobs, "resolve_jobs", lambda n_jobs: 3)
    monkeypatch.setattr(jobs, "_SECONDS_WORTH_PROCESSES", -1)
    assert list(jobs.run_jobs(pow, [(n, 2) for n in range(5)], None)) == [0, 1, 4, 9, 16]
    with joblib.parallel_config(backend="threading", n_jobs=5):
        assert list(jobs.run_jobs(pow, [(3, 2)], None)) == [9]
    assert handed == [3, 5]


def test_members_on_other_threads_keep_scikit_learns_settings():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 2)), columns=["a", "b"])
    by_name = make_column_transformer(("passthrough", ["a"]))
    member = make_pipeline(StandardScaler(), by_name, Ridge())
    with config_context(transform_output="pandas"), joblib.parallel_config(backend="threading"):
        vote = VotingRegressor([("one", member), ("two", member)], n_jobs=2).fit(table, table["a"])
        np.testing.assert_allclose(
            vote.predict(table), member.fit(table, table["a"]).predict(table)
        )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("table", [np.asarray, pl.DataFrame])
@pytest.mark.long
def test_the_multiprocessing_backend_gives_the_same_model(table):
    values = np.random.default_rng(0).normal(size=(40, 2))
    X = table(values)
    members = [("bag", BaggingRegressor(Ridge(), 2, random_state=0)), ("ridge", Ridge(30))]
    for model in (members[0][1], StackingRegressor(members, cv=2)):
        expected = model.fit(X, values[:, 0]).predict(X)
        with joblib.parallel_config("multiprocessing", n_jobs=2):
            np.testing.assert_allclose(model.fit(X, values[:, 0]).predict(X), expected)
