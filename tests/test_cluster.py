"""Under joblib's Dask backend. A method that is patched here is whole on the workers."""

import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Event
from distributed.comm import tcp
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

import covey
from covey import _cluster_task, _parallel
from covey._cluster import Shared, cluster_threads
from covey.auto import base, cross_validation, runners, schedule
from covey.data.warnings import DataWarning, warn
from covey.ensembles.boosting.rounds import Booster
from covey.members.fitting import _shares_a_generator
from covey.members.growing import BagTreeFitter
from tests.store import models

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.all_cores]

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(160, 4))
Y = 2 * X[:, 0] + np.sin(3 * X[:, 1]) + 0.3 * RANDOM.normal(size=160)
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [-1, 1])]
FRAME = pd.DataFrame(X, columns=list("abcd")).assign(e=RANDOM.choice(list("xyz"), 160))
FRAME.loc[::9, "c"] = np.nan
WEIGHTS = {"sample_weight": RANDOM.integers(0, 5, 160)}
GROUPS = {"groups": np.arange(160) // 2, **WEIGHTS}

BAG = {"n_estimators": 40, "oob_score": True, "random_state": 0}
FOREST = covey.RandomForestRegressor(10, random_state=0)
MEMBERS = [("forest", FOREST), ("ridge", Ridge())]
AUTO = {"effort": "fast", "cv": 2, "random_state": 0}


@pytest.fixture
def on_workers(client, monkeypatch):
    @contextmanager
    def only_there(backend=joblib.parallel_config):
        with monkeypatch.context() as patch, backend("dask"):
            patch.setattr(BagTreeFitter, "_growing", None)
            patch.setattr(Booster, "add_round", None)
            patch.setattr(Ridge, "fit", lambda self, X, y, sample_weight=None: 1 / 0)
            yield

    return only_there


@pytest.fixture
def dask_backend(client):
    with joblib.parallel_config(backend="dask"):
        yield


@pytest.fixture
def meet(tmp_path):
    """A function that holds a task until both workers have begun one, however slow either is."""

    def meet():
        (tmp_path / str(os.getpid())).touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.iterdir())) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return meet


def results_of(model, table):
    names = ["oob_curve_", "oob_prediction_", "oob_decision_function_", "oof_predictions_"]
    methods = ["predict", "predict_proba"]
    return [getattr(model, name) for name in names if hasattr(model, name)] + [
        getattr(model, name)(table) for name in methods if hasattr(model, name)
    ]


@pytest.mark.parametrize(
    ("model", "table", "target", "extras"),
    [
        (covey.RandomForestRegressor(**BAG), FRAME, Y, GROUPS),
        (covey.RandomForestClassifier(**BAG, class_weight="balanced_subsample"), X, LABELS, {}),
        (covey.BaggingClassifier(**BAG, voting="hard"), sparse.csr_array(X * (X > 0)), LABELS, {}),
        (covey.BaggingRegressor(Ridge(), **BAG, max_features=3), pl.DataFrame(X), Y, GROUPS),
        (covey.VotingRegressor(MEMBERS), X, Y, WEIGHTS),
        (covey.StackingRegressor(MEMBERS, Lasso(0.01), cv=3), X, Y, GROUPS),
        (covey.AutoClassifier(**AUTO), FRAME, Y > 0, GROUPS),
        (covey.AutoRegressor(**AUTO, extra_estimators=[("own", Ridge())]), X, Y, {}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_members_are_fitted_on_the_workers_to_the_same_bits(
    on_workers, model, table, target, extras
):
    expected = results_of(clone(model).fit(table, target, **extras), table)
    with on_workers():
        found = results_of(clone(model).fit(table, target, **extras), table)
    for one, other in zip(found, expected, strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize("name", ["AutoClassifier_guided", "AutoRegressor_residual"])
def test_so_are_the_members_that_a_fast_fit_lacks(on_workers, name):
    new = models.table(50, seed=1)[0]
    with on_workers():
        found = models.fitted(name)
    np.testing.assert_equal(models.answers(found, new), models.answers(models.fitted(name), new))


def test_a_warm_start_keeps_its_bins_under_the_older_call_and_shows_progress(on_workers, capsys):
    def grown():
        forest = clone(FOREST).set_params(warm_start=True, verbose=1).fit(X, Y)
        return forest.set_params(n_estimators=15).fit(X + 0.01, Y).predict(X)

    with on_workers(joblib.parallel_backend):
        found = grown()
    assert "100%" in capsys.readouterr().err
    assert_array_equal(found, grown())


def test_resamples_and_deletions_run_on_the_workers_to_the_same_bits(client):
    calls_here = []

    def spread(frame):
        calls_here.append(1)
        return frame["a"].std()

    def worst(y, guesses):
        calls_here.append(1)
        return np.quantile(np.abs(y - guesses), 0.8)

    def results():
        options = {"n_resamples": 200, "random_state": 0}
        one = covey.bootstrap(FRAME, spread, groups=np.arange(160) // 3, **options)
        two = covey.bootstrap((X[:, 0], Y[:50]), lambda a, b, axis: a.mean(axis) - b.mean(axis))
        score = covey.evaluate(Y, 2 * X[:, 0], worst, **options)
        assert len(two.replicates) == 9999
        return [*one.replicates, *one.confidence_interval, score.low, score.high]

    with joblib.parallel_config(backend="dask"):
        found = results()
    assert len(calls_here) < 5
    assert found == results()


@pytest.mark.parametrize(
    "work",
    [
        lambda: clone(FOREST).fit(FRAME, Y),
        lambda: covey.BaggingRegressor(Ridge(), 20).fit(X, Y),
        lambda: covey.StackingRegressor(MEMBERS, cv=3).fit(X, Y),
        lambda: covey.AutoRegressor(**AUTO, time_limit=600).fit(FRAME, Y),
        lambda: covey.bootstrap(
            X[:, 3], np.std, n_resamples=999, method="studentized", standard_error=np.std
        ).interval(method="bca"),
    ],
    ids=["forest", "bag", "stack", "auto", "bootstrap"],
)
def test_the_data_is_sent_once_and_then_dropped(client, dask_backend, monkeypatch, work):
    """One cell of the table is looked for in every byte that this process writes to a socket."""
    cell, seen = np.sort(X[:, 3])[40].tobytes(), []

    async def to_frames(*arguments, whole=tcp.to_frames, **keywords):
        frames = await whole(*arguments, **keywords)
        seen.append(b"".join(frames).count(cell))
        return frames

    monkeypatch.setattr(tcp, "to_frames", to_frames)
    client.scatter(X, broadcast=True, hash=False)
    once = sum(seen)
    work()
    assert sum(seen) == 2 * once > 0
    deadline = time.monotonic() + 60
    while client.who_has():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_both_workers_work_in_order_and_unpickle_once(client, dask_backend, meet):
    def note(number, table=X):
        meet()
        return number, os.getpid(), id(table)

    numbers, processes, copies = zip(*Shared(X).map(note, range(40)), strict=True)
    assert numbers == tuple(range(40))
    assert set(processes) == set(client.run(os.getpid).values())
    assert len(set(zip(processes, copies, strict=True))) == 2


def test_a_task_has_the_clients_settings_and_leaves_none_behind(client, dask_backend, meet):
    def state(*_):
        blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        return blas, get_config()["assume_finite"], np.geterr()["over"], len(warnings.filters)

    list(Shared().map(lambda _: state(meet()), range(16)))
    before = client.run(state)
    with (
        threadpool_limits(3, "blas"),
        config_context(assume_finite=True),
        np.errstate(over="raise"),
    ):
        assert next(Shared().map(state, [0]))[:3] == state()[:3]
    assert client.run(state) == before


def test_warnings_arrive_as_from_their_own_module_or_the_callers_line(dask_backend):
    vote = covey.VotingRegressor([("lasso", Lasso(1e-9, max_iter=1, tol=0))])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)  # of whatever is collected meanwhile
        vote.fit(X, Y)
        warnings.filterwarnings("ignore", module=r"sklearn\.linear_model")
        vote.fit(X, Y)
        list(Shared().map(warn, ["odd"]))
    assert [one.category for one in caught] == [ConvergenceWarning, DataWarning]
    assert caught[1].filename == __file__


def test_an_error_arrives_and_the_other_tasks_are_dropped(dask_backend, tmp_path):
    def work(number):
        (tmp_path / str(1 / number)).touch()
        Event("error arrived").wait(10)
        time.sleep(0.2)

    with pytest.raises(ZeroDivisionError):
        list(Shared().map(work, range(16)))
    Event("error arrived").set()
    list(Shared().map(abs, range(16)))  # these would wait for the others
    assert len(list(tmp_path.iterdir())) < 15
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        covey.BaggingRegressor(Ridge(-1), 4).fit(X, Y)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="must be pickled to reach Dask's workers"):
        covey.bootstrap(Y, lambda sample: sample.mean() + lock.locked())


def test_data_that_the_cluster_loses_is_sent_again(client, dask_backend):
    def slow(number, table=X):
        if number == 15:  # The work must not be over before its data is lost.
            Event("data lost").wait(60)
        return table[number, 0]

    shared = Shared(X)
    results = shared.map(slow, range(16))
    first, lost = next(results), shared._sent.key
    client.cancel(shared._sent)  # as when the last worker that holds it dies
    Event("data lost").set()
    assert [first, *results] == list(X[:16, 0])
    assert shared._sent.key != lost


def test_a_fit_within_a_search_stays_on_its_worker(client):
    def score(model, X, y):
        return 10 * cluster_threads() + _parallel.resolve_jobs(None)

    with joblib.parallel_config(backend="dask"):
        assert cluster_threads() == 2
        scores = cross_val_score(covey.VotingRegressor(MEMBERS), X, Y, cv=2, scoring=score)
    assert list(scores) == [1, 1]


def test_a_time_limit_is_kept_by_the_clients_clock(on_workers, monkeypatch):
    free = covey.AutoRegressor(**AUTO).fit(X, Y)
    slow = SimpleNamespace(monotonic=lambda: time.monotonic() - 1e6, time=time.time)
    monkeypatch.setattr(base, "clock", slow)
    for module in (cross_validation, runners, schedule, _cluster_task):
        monkeypatch.setattr(module, "time", slow)
    monkeypatch.setattr(runners, "cluster_threads", lambda: 4)  # two members at a time
    with on_workers():
        long, short = (covey.AutoRegressor(**AUTO, time_limit=t).fit(X, Y) for t in (600, 1e-9))
    assert_array_equal(long.predict(X), free.predict(X))
    assert short.member_names_ == ("splines",)
    assert np.isnan(short.oof_predictions_).any()  # a worker saw that the second fold was late


def test_left_out_rows_are_predicted_where_the_member_is(dask_backend, monkeypatch):
    monkeypatch.setattr(Ridge, "predict", None)
    assert covey.BaggingRegressor(Ridge(), **BAG).fit(X, Y).oob_score_ > 0.7


def test_solvers_with_one_generator_take_turns_on_a_workers_threads(monkeypatch):
    def coefficients(seed):
        member = LinearSVC(dual=True, tol=0.01, C=30, max_iter=100_000, random_state=seed)
        return covey.VotingClassifier([("svm", member)]).fit(X, LABELS).estimators_[0].coef_

    expected = [coefficients(seed) for seed in range(4)]
    monkeypatch.setattr("distributed.get_worker", object)
    with ThreadPoolExecutor(4) as threads:
        assert_array_equal(list(threads.map(coefficients, range(4))), expected)
    assert _shares_a_generator(make_pipeline(LogisticRegression(solver="liblinear")))
    assert not _shares_a_generator(make_pipeline(LogisticRegression()))


def test_a_statistic_that_keeps_state_takes_turns_on_a_workers_threads(monkeypatch):
    state = {}

    def first(sample):
        state["first"] = sample[0]
        time.sleep(1e-4)
        return state["first"]

    def replicates(seed):
        return covey.bootstrap(Y[:10], first, n_resamples=99, random_state=seed).replicates

    monkeypatch.setattr("distributed.get_worker", object)
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(2) as threads:
        assert_array_equal(list(threads.map(replicates, [0, 1])), [replicates(0), replicates(1)])


def test_a_strided_view_keeps_its_layout():
    view = np.asfortranarray(X)[:100]
    sent = _cluster_task.Parcel.of(view).open()
    assert_array_equal(sent, view)
    assert sent.flags.f_contiguous


def test_few_tasks_share_out_their_workers_threads(client, dask_backend, monkeypatch):
    monkeypatch.setattr(client, "nthreads", lambda: {"one": 4, "other": 6})
    monkeypatch.setattr("covey._cluster.cluster_threads", lambda: 10)
    threads = [next(Shared().map(_parallel.resolve_jobs, [None] * n)) for n in (1, 3, 11)]
    assert threads == [4, 3, 1]


def test_workers_may_be_named_by_host_address_or_name(client):
    bag = covey.BaggingRegressor(Ridge(), 3, random_state=0)
    expected = bag.fit(X, Y).predict(X)
    address, worker = next(iter(client.scheduler_info()["workers"].items()))
    for workers in ([worker["host"]], worker["host"], [address], [worker["name"]]):
        with joblib.parallel_config("dask", workers=workers):
            assert_array_equal(bag.fit(X, Y).predict(X), expected)
    with joblib.parallel_config("dask", workers=[99]), pytest.raises(ValueError, match="no worker"):
        bag.fit(X, Y)


def test_a_forest_reads_the_parts_of_dates_on_the_workers(on_workers):
    table = FRAME.assign(when=pd.date_range("2024-03-29", periods=160, freq="h", tz="Europe/Paris"))
    y = table["when"].dt.hour
    forest = clone(FOREST).set_params(categorical_features=["e"])
    with on_workers():
        found = clone(forest).fit(table, y).predict(table)
    assert_array_equal(found, forest.fit(table, y).predict(table))
