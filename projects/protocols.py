"""Reading and changing a project's protocol."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from django.db.models import QuerySet

from projects import audit
from projects.models import Member, Project, Protocol
from projects.prepared import prepared
from projects.transactions import count_change, while_locked, writing
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings

_remembered: ContextVar[dict[str, Any]] = ContextVar("remembered")


@contextmanager
def remembering_protocols() -> Iterator[None]:
    """For one request. A writer still reads them afresh, once it has the lock."""
    earlier = _remembered.set({})
    try:
        yield
    finally:
        _remembered.reset(earlier)


def forget_protocols() -> None:
    """After a version was added, or undone."""
    _remembered.get({}).clear()


def protocols_of(project: Project) -> list[Protocol]:
    """Oldest first."""
    key, in_request, locked = f"protocols of {project.pk}", _remembered.get({}), while_locked(project)
    known = in_request if locked is None else locked
    if key not in known:
        known[key] = in_request[key] = _protocols(project.pk)
        for each in known[key]:
            each.project = project
    return cast(list[Protocol], known[key])


@prepared
def _protocols(project_id: int) -> QuerySet[Protocol]:
    return Protocol.objects.filter(project=project_id).order_by("version")


def current_protocol(project: Project) -> Protocol:
    return protocols_of(project)[-1]


def set_protocol(
    project: Project, settings: ProtocolSettings, *, by: Member | None, reason: str = ""
) -> Protocol:
    """Add a version, unless nothing differs from the current one."""
    with writing(project):
        latest = project.protocols.order_by("version").last()
        if latest and latest.settings == settings:
            return latest
        protocol = Protocol.objects.create(
            project=project,
            version=latest.version + 1 if latest else 1,
            values=settings.model_dump(mode="json"),
            reason=reason,
            created_by=by,
            change_count=count_change(project),
        )
        _check_questions_intact(protocol, settings)
        (while_locked(project) or {}).clear()
        forget_protocols()
        if latest:
            changed = [name for name, value in settings if getattr(latest.settings, name) != value]
            summary = f"Set protocol version {protocol.version}, changing: {', '.join(changed)}"
            audit.record(project, by, "protocol.changed", summary)
        return protocol


def _check_questions_intact(protocol: Protocol, given: ProtocolSettings) -> None:
    """Purged text is taken out of whatever is stored, which could leave a protocol that cannot be read."""
    if protocol.values.get("questions") != given.model_dump(mode="json").get("questions"):
        raise InputError("A question holds text that was purged from this project. Reword it.")
