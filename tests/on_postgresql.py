"""Runs the database tests on a PostgreSQL server of their own. Arguments go to pytest."""

import os
import subprocess
import sys

import pytest

from bench.servers import NotInstalledError, postgresql

SERVER, EVERY_CASE = "WORKUP_TEST_POSTGRESQL", "WORKUP_TEST_EVERY_CASE"

if __name__ == "__main__":
    try:
        with postgresql(durable=False) as address:
            command = [sys.executable, "-m", "pytest", *sys.argv[1:]]
            status = subprocess.call(command, env=os.environ | {SERVER: address})
        # The arguments may have chosen only tests that need no database.
        sys.exit(0 if status == pytest.ExitCode.NO_TESTS_COLLECTED and not os.environ.get("CI") else status)
    except NotInstalledError:
        sys.stderr.write("PostgreSQL is not installed, so the database tests ran on SQLite alone.\n")
        sys.exit(1 if os.environ.get("CI") else 0)
