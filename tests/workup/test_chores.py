"""When the embedded worker may end."""

from contextlib import closing

import pytest
from django.db import connection

from adjudication.review import queue
from projects.models import Role
from workup import chores


def test_a_worker_beside_which_somebody_has_read_lingers(team, monkeypatch):
    if connection.vendor != "sqlite":
        pytest.skip("Only the embedded worker rests.")
    queue.next_read(team.first, Role.READER)
    rest = chores._Rest(quiet_seconds=0)
    with closing(rest._writes):
        assert rest._is_due()
        queue.next_read(team.second, Role.READER)
        assert not rest._is_due()
        monkeypatch.setattr(chores, "LINGERING_SECONDS", 0)
        assert rest._is_due()
