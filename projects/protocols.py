"""Reading and changing a project's protocol."""

from typing import cast

from projects import audit
from projects.models import Member, Project, Protocol
from projects.transactions import count_change, while_locked, writing
from scoring.protocol import ProtocolSettings


def current_protocol(project: Project) -> Protocol:
    if (known := while_locked(project)) is None:
        known = {}
    if "protocol" not in known:
        known["protocol"] = project.protocols.latest("version")
    return cast(Protocol, known["protocol"])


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
        (while_locked(project) or {}).clear()
        if latest:
            changed = [name for name, value in settings if getattr(latest.settings, name) != value]
            summary = f"Set protocol version {protocol.version}, changing: {', '.join(changed)}"
            audit.record(project, by, "protocol.changed", summary)
        return protocol
