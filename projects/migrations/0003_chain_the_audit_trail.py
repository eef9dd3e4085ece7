import secrets
from typing import Any

from django.db import migrations, models

from projects.audit_chain import Entry, hash_of, salted_hash, timestamp

_FILLED = ["number", "actor_name", "salt", "summary_hash", "previous", "hash"]


def chain_existing_events(apps: Any, schema_editor: Any) -> None:
    projects, events, heads = (
        apps.get_model("projects", name).objects.using(schema_editor.connection.alias)
        for name in ("Project", "AuditEvent", "AuditHead")
    )
    for project in projects.all():
        chained, previous = list(events.filter(project=project).select_related("actor").order_by("pk")), ""
        for number, event in enumerate(chained, 1):
            event.number, event.previous, event.salt = number, previous, secrets.token_hex(16)
            event.actor_name = event.actor.name if event.actor else ""
            event.summary_hash = salted_hash(event.salt, event.summary)
            entry = Entry(
                project=project.slug,
                at=timestamp(event.created_at),
                actor=event.actor.number if event.actor else None,
                **{name: getattr(event, name) for name in (*_FILLED, "action", "summary", "rewrites")},
            )
            event.hash = previous = hash_of(entry)
            event.save(update_fields=_FILLED)
        heads.create(project=project, number=len(chained), hash=previous)


class Migration(migrations.Migration):
    dependencies = [("projects", "0002_signing_in_and_audit_chain")]

    operations = [
        migrations.RunPython(chain_existing_events),
        migrations.AddConstraint(
            model_name="auditevent",
            constraint=models.UniqueConstraint(fields=("project", "number"), name="one_event_per_number"),
        ),
    ]
