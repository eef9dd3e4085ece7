from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import OperationalError, connection, transaction

from projects.models import Project, Role
from projects.protocols import current_protocol, set_protocol
from projects.transactions import (
    GaveWayError,
    count_change,
    giving_way,
    lock,
    write_if_free,
    writing,
    writing_part,
)
from scoring.protocol import ProtocolSettings
from tests.site import wait_until


@pytest.mark.django_db(transaction=True)
def test_what_follows_a_commit_can_write_too(join):
    project, counts = join(Role.LEAD).project, []

    def write():
        with writing(project):
            counts.append(count_change(project))

    with writing(project):
        transaction.on_commit(write)
        write()
    assert counts == [2, 3]


@pytest.mark.django_db(transaction=True)
def test_work_that_gives_way_is_undone_for_a_writer_who_waits(join):
    project = join(Role.LEAD).project

    def write():
        try:
            with writing(project):
                return count_change(Project.objects.get())
        finally:
            connection.close()

    def rehearse(pool):
        with writing(project), giving_way():
            count_change(project)
            waiting.append(pool.submit(write))
            wait_until(lambda: not count_change(project), 20)

    waiting = []
    with ThreadPoolExecutor() as pool, pytest.raises(GaveWayError):
        rehearse(pool)
    assert waiting[0].result() == 2


def test_the_protocol_that_is_remembered_under_the_lock_follows_changes_and_their_undoing(join):
    project = join(Role.LEAD).project
    with writing(project):
        assert current_protocol(project).version == 1
        with suppress(ZeroDivisionError), writing(project):
            set_protocol(project, ProtocolSettings(readers=3), by=None)
            assert current_protocol(project).version == 2
            raise ZeroDivisionError
        assert current_protocol(project).version == 1


def test_an_order_of_locks_that_could_deadlock_is_refused_on_either_database(join):
    one, other = join(Role.LEAD), join(Role.READER)
    project = one.project
    with writing_part(project, member=one), writing_part(project, cases=[1, 2]):
        with writing_part(project, member=one, cases=[2]):
            pass
        for inner in (
            writing(project),
            writing_part(project, member=other),
            writing_part(project, cases=[3]),
        ):
            with pytest.raises(RuntimeError, match="deadlock"), inner:
                pass
        with pytest.raises(RuntimeError, match="deadlock"):
            lock(project)
    with writing(project), writing_part(project, cases=[2]), writing_part(project, member=one, cases=[1]):
        pass


@pytest.mark.skipif(connection.vendor == "sqlite", reason="It has one writer at a time.")
@pytest.mark.django_db(transaction=True)
def test_only_writers_for_the_same_member_or_case_wait_for_each_other(join):
    one, other = join(Role.LEAD), join(Role.READER)
    project, cached = one.project, []

    def waits(block):
        try:
            write_if_free(project, lambda: cached.append(True))
            connection.cursor().execute("SET lock_timeout = 20")
            with block:
                return False
        except OperationalError:
            return True
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        with writing_part(project, member=one, cases=[1]):
            blocks = [
                writing_part(project, member=other, cases=[2]),
                writing_part(project, member=other, cases=[1]),
                writing_part(project, member=one),
                writing(project),
            ]
            assert list(pool.map(waits, blocks)) == [False, True, True, True]
        with writing(project):
            assert pool.submit(waits, writing_part(project, member=other)).result()
    assert len(cached) == 4
