import pytest

from tests import databases


@pytest.fixture(scope="session")
def sqlite():
    return databases.in_sqlite


@pytest.fixture(scope="session")
def duckdb():
    with databases.duckdb_database() as database:
        yield database


@pytest.fixture(scope="session")
def postgres():
    if not databases.postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with databases.postgres_database() as database:
        yield database


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def run(request):
    """Runs a query in each database in turn."""
    return request.getfixturevalue(request.param)
