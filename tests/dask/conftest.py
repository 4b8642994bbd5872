import dask
import pytest


@pytest.fixture(autouse=True)
def _without_a_cluster(request):
    """Run in this thread, which is quickest, unless the test asks for the cluster."""
    with dask.config.set({} if "client" in request.fixturenames else {"scheduler": "sync"}):
        yield
