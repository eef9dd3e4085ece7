"""Runs the database tests on a PostgreSQL server of their own. Arguments go to pytest."""

import os
import subprocess
import sys

import pytest

from bench.servers import NotInstalledError, postgresql

SERVER, EVERY_CASE = "WORKUP_TEST_POSTGRESQL", "WORKUP_TEST_EVERY_CASE"
# Unless every case is asked for: every route, and what rests on locks, text search and stored JSON.
CORE = tuple(
    f"tests/{name}"
    for name in (
        *("projects/", "test_access.py", "test_fuzzing.py", "workup/test_web.py", "workup/test_migrating.py"),
        *("cases/test_import_cases.py", "cases/test_shared_pictures.py"),
        *(
            "trajectories/test_import_run.py",
            "trajectories/test_imports_at_once.py",
            "episodes/test_agent_api.py",
        ),
        *("review/test_queue.py", "review/test_submitting.py", "review/test_concurrent_claims.py"),
        *("cases/test_caching.py", "gold/test_stored.py::test_an_answer_is_loaded"),
        *("cases/checks/test_stored.py", "review/test_import_reads.py::test_rows_that_say_the_same"),
        *("review/test_catching_up.py", "curation/test_listing.py"),
        "results/test_prepared_by_import.py::test_gold_and_scores",
        *("releases/test_publishing.py", "purge/test_purge_text.py", "releases/test_overtaken.py"),
    )
)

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
