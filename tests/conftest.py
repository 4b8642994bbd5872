import os
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tests import sweeps

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "covey",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("covey")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="what random_state=None comes from")


@pytest.hookimpl(tryfirst=True)  # xdist reads the groups in a hook of its own.
def pytest_collection_modifyitems(config, items):
    if not sweeps.IS_LONG:
        config.hook.pytest_deselected(items=[item for item in items if is_long(item)])
        items[:] = [item for item in items if not is_long(item)]
    # A file stays with one worker, so that the models which its tests share are fitted once.
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))


def is_long(item):
    return item.get_closest_marker("long") is not None


def seed_numpy(config):
    np.random.seed(config.getoption("seed"))  # noqa: NPY002


def pytest_collectstart(collector):
    """A module may draw as it is imported."""
    seed_numpy(collector.config)


@pytest.hookimpl(tryfirst=True)
def pytest_fixture_setup(fixturedef, request):
    """A shared fixture is set up before `global_seed`, and after whichever test ran last."""
    if fixturedef.scope != "function":
        seed_numpy(request.config)


@pytest.fixture(autouse=True)
def global_seed(request):
    """``random_state=None`` draws from NumPy's global generator, which is seeded for each test."""
    seed_numpy(request.config)


@pytest.fixture(autouse=True)
def one_core(request, monkeypatch):
    """Each core has a worker, so in the short run ``n_jobs=None`` is one thread."""
    if not sweeps.IS_LONG and not request.node.get_closest_marker("all_cores"):
        monkeypatch.setattr("covey._parallel._usable_cores", lambda: 1)


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback. They are slow to start, so all tests share them."""
    import dask
    from distributed import LocalCluster
    from distributed.utils import get_mp_context

    if sys.platform == "linux":  # One process imports for all the workers.
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"})
        get_mp_context().set_forkserver_preload(["covey.dask.fitting"])
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its page of health checks
        memory_limit=None,
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    """A client of the shared cluster, which is Dask's default for the length of one test."""
    from distributed import Client

    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client
