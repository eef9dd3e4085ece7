from contextlib import suppress

import pytest
from django.db import transaction

from projects.models import Role
from projects.protocols import current_protocol, set_protocol
from projects.transactions import count_change, writing
from scoring.protocol import ProtocolSettings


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


def test_the_protocol_that_is_remembered_under_the_lock_follows_changes_and_their_undoing(join):
    project = join(Role.LEAD).project
    with writing(project):
        assert current_protocol(project).version == 1
        with suppress(ZeroDivisionError), writing(project):
            set_protocol(project, ProtocolSettings(readers=3), by=None)
            assert current_protocol(project).version == 2
            raise ZeroDivisionError
        assert current_protocol(project).version == 1
