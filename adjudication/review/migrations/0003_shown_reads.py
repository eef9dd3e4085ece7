from typing import Any

from django.db import migrations, models


def note_reads_held_ahead(apps: Any, schema_editor: Any) -> None:
    reads = apps.get_model("review", "Read").objects.using(schema_editor.connection.alias)
    reads.filter(state="ahead").update(was_shown=False)


class Migration(migrations.Migration):
    dependencies = [("review", "0002_vacancies")]

    operations = [
        migrations.AddField(
            model_name="read",
            name="on_request",
            field=models.BooleanField(default=False, help_text="Opened for a ruling from the case's page."),
        ),
        migrations.AddField(
            model_name="read",
            name="was_shown",
            field=models.BooleanField(default=True, help_text="False while it has only been fetched ahead."),
        ),
        migrations.RunPython(note_reads_held_ahead, migrations.RunPython.noop),
    ]
