"""Reading and changing a project's protocol."""

from projects import audit
from projects.models import Member, Project, Protocol
from projects.transactions import count_change, writing
from scoring.protocol import ProtocolSettings


def current_protocol(project: Project) -> Protocol:
    return project.protocols.latest("version")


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
        if latest:
            changed = [name for name, value in settings if getattr(latest.settings, name) != value]
            summary = f"Set protocol version {protocol.version}, changing: {', '.join(changed)}"
            audit.record(project, by, "protocol.changed", summary)
        return protocol
