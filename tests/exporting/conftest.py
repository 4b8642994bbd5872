import pytest

from tests.exporting import postgres
from tests.exporting.engines import Engines


@pytest.fixture(scope="session")
def postgres_connection():
    if postgres.programs() is None:
        pytest.skip("PostgreSQL is not installed; on Debian, install postgresql.")
    with postgres.connection() as connection:
        yield connection


@pytest.fixture
def engines(tmp_path, request):
    return Engines(tmp_path, lambda: request.getfixturevalue("postgres_connection"))
