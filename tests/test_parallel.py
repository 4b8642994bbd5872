import itertools
import threading

import joblib
import numpy as np
import pytest

from covey import DecisionTreeRegressor, GradientBoostingRegressor, RandomForestRegressor
from covey._parallel import resolve_jobs, thread_map
from covey.trees.grower import TreeGrower

pytestmark = pytest.mark.all_cores

CORES = joblib.cpu_count()


@pytest.mark.parametrize(
    ("n_jobs", "n_threads"),
    [(None, CORES), (-1, CORES), (-2, max(1, CORES - 1)), (-9999, 1), (1, 1), (np.int8(50), 50)],
)
def test_n_jobs_counts_as_in_joblib(n_jobs, n_threads):
    assert resolve_jobs(n_jobs) == n_threads


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        resolve_jobs(n_jobs)


def test_parallel_work_does_not_multiply_its_threads_unless_asked():
    assert list(thread_map(resolve_jobs, [None, 3], 2)) == [1, 3]
    in_joblib = joblib.Parallel(2, backend="threading")
    assert in_joblib(joblib.delayed(resolve_jobs)(n_jobs) for n_jobs in [None, 3]) == [1, 3]
    assert resolve_jobs(None) == CORES


def test_results_keep_their_order_when_the_first_ends_last():
    last_has_run = threading.Event()

    def square(number):
        if number == 0:
            assert last_has_run.wait(60)
        if number == 9:
            last_has_run.set()
        return number**2

    assert list(thread_map(square, range(10), 2)) == [number**2 for number in range(10)]


@pytest.mark.parametrize("n_threads", [1, 3])
def test_an_endless_input_is_read_only_a_little_ahead(n_threads):
    items = itertools.count()
    assert list(itertools.islice(thread_map(abs, items, n_threads), 5)) == [0, 1, 2, 3, 4]
    assert next(items) < 50


@pytest.mark.parametrize("n_threads", [1, 3])
def test_an_error_reaches_the_caller_and_ends_the_threads(n_threads):
    used = set()

    def invert(number):
        used.add(threading.current_thread())
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        list(thread_map(invert, range(-5, 100), n_threads))
    assert used.intersection(threading.enumerate()) <= {threading.current_thread()}


def test_an_error_stops_the_kernel_on_the_other_threads():
    x = np.arange(40_000)  # Each split takes one row off, which makes seconds of work.
    template = DecisionTreeRegressor()
    grower = TreeGrower(template, template._prepare(x[:, None], x % 2), 1)
    has_started, finished = threading.Event(), []

    def work(should_fail):
        if should_fail:
            has_started.wait(60)
            raise KeyError
        has_started.set()
        finished.append(grower.grow(None, 0))

    with pytest.raises(KeyError):
        list(thread_map(work, [True, False], 2))
    assert not finished


@pytest.mark.parametrize("kind", [RandomForestRegressor, GradientBoostingRegressor])
def test_threads_may_share_a_fitted_model(kind):
    X = np.random.default_rng(0).normal(size=(6000, 3))
    model = kind(n_estimators=20, max_depth=6, n_jobs=2).fit(X, X[:, 0])
    expected = model.predict(X)
    for predictions in thread_map(model.predict, [X] * 12, 4):
        assert np.array_equal(predictions, expected)
