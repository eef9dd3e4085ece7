import pytest

from projects.membership import create_project
from projects.models import Role
from tests import factories
from tests.browser.people import PASSWORD
from tests.clock import Clock


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def join(db):
    """Adds someone with a password to an empty project."""
    project = create_project(slug="bench", lead=None)

    def add(role=Role.READER):
        member = factories.member(project, role.label, role)
        member.user.set_password(PASSWORD)
        member.user.save()
        return member

    return add
