from typing import Any

from django.db import migrations, models


def classify_imported(apps: Any, schema_editor: Any) -> None:
    """A sheet's only failures are its empty or unreadable answers. Those of any other file are missing."""
    runs = apps.get_model("trajectories", "Run").objects.using(schema_editor.connection.alias)
    for pk, values, failures in list(runs.values_list("pk", "values", "failures")):
        if not values.get("player") and values.get("setting") in ("final-answer", "explained"):
            runs.filter(pk=pk).update(own_failures=list(failures))


class Migration(migrations.Migration):
    dependencies = [("trajectories", "0001_initial")]

    operations = [
        migrations.AddField(model_name="run", name="own_failures", field=models.JSONField(default=list)),
        migrations.RunPython(classify_imported, migrations.RunPython.noop),
    ]
