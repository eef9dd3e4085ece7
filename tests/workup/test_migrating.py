import sqlite3
from contextlib import closing

from django.db import connection
from django.db.utils import ConnectionHandler

from tests.homes import empty_home
from tests.site import workup


def schema(database):
    """Without the columns' order, which a migration that adds one cannot choose."""
    found, tables = {}, database.introspection
    with database.cursor() as cursor:
        for table in tables.table_names(cursor):
            columns = {(c.name, c.type_code, c.null_ok) for c in tables.get_table_description(cursor, table)}
            rules = (
                rule | {"columns": tuple(rule["columns"])}
                for rule in tables.get_constraints(cursor, table).values()
            )
            found[table] = columns, sorted(map(str, rules))
    return found


def test_tables_made_from_the_models_are_those_that_the_migrations_make(db, tmp_path):
    home = empty_home(tmp_path)
    given = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "workup.sqlite3"}
    with closing(ConnectionHandler({"default": given})["default"]) as created:
        made = schema(created)
    if connection.vendor == "sqlite":
        assert made == schema(connection)
    assert made.keys() == schema(connection).keys()
    assert workup(home, "migrate", "--check", "--skip-checks").returncode == 0


def test_data_from_a_newer_workup_is_left_alone(tmp_path):
    with closing(sqlite3.connect((home := empty_home(tmp_path)) / "workup.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('review', '9999_later', '2030-01-01')"
        )
    result = workup(home, "gold", "bench")
    assert (result.returncode, "review.9999_later" in result.stderr) == (1, True)
