import sqlite3
from contextlib import closing

from tests.homes import empty_home
from tests.site import workup


def test_data_from_a_newer_workup_is_left_alone(tmp_path):
    with closing(sqlite3.connect((home := empty_home(tmp_path)) / "workup.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('review', '9999_later', '2030-01-01')"
        )
    result = workup(home, "gold", "bench")
    assert (result.returncode, "review.9999_later" in result.stderr) == (1, True)
