import os
from contextlib import ExitStack

import pytest

from bench import servers


def needing(make):
    try:
        return make()
    except servers.NotInstalledError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.fixture(scope="session")
def running_servers():
    with ExitStack() as held:
        database = needing(lambda: held.enter_context(servers.postgresql(durable=False)))
        yield database, held.enter_context(servers.s3())


@pytest.fixture
def new_site(running_servers):
    """Gives the variables that name an empty database and an empty bucket."""
    database, s3 = running_servers
    return lambda: {
        "DATABASE_URL": servers.new_database(database),
        "WORKUP_STORAGE_URL": servers.new_bucket(s3),
    }


@pytest.fixture
def redis():
    with ExitStack() as held:
        yield needing(lambda: held.enter_context(servers.redis()))


@pytest.fixture
def nginx():
    return needing(lambda: servers.program("nginx"))
