"""The benchmark of size is too slow for the suite, but its rows must keep up with routes and commands."""

from bench.scale import commands, routes
from bench.scale.rows import NOT_TIMED, ROWS


def test_every_command_has_a_row():
    assert commands.without_a_row() == set()


def test_rows_name_routes_that_exist_and_each_has_its_own_title():
    assert {row.route for row in ROWS} | NOT_TIMED.keys() <= routes.routes().keys()
    titles = [row.title for row in routes.every_row()]
    assert len(titles) == len(set(titles))
