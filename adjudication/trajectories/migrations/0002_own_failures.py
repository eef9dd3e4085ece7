from typing import Any

from django.db import migrations, models


def classify_imported(apps: Any, schema_editor: Any) -> None:
    """A sheet's only failures are its empty or unreadable answers. Those of any other file are missing."""
    runs = apps.get_model("trajectories", "Run").objects.using(schema_editor.connection.alias)
    for pk, values, failures in list(runs.values_list("pk", "values", "failures")):
        if not values.get("player") and values.get("setting") in ("final-answer", "explained"):
            runs.filter(pk=pk).update(own_failures=list(failures))


def mark_omitted_replies(apps: Any, schema_editor: Any) -> None:
    """A case is missing if a results file left out one of its questions, and gave no error for it."""
    alias, omitted = schema_editor.connection.alias, "The file has no reply to this question."
    runs = apps.get_model("trajectories", "Run").objects.using(alias)
    staged = apps.get_model("trajectories", "Trajectory").objects.using(alias).filter(kind="staged")
    partial: dict[int, dict[str, str]] = {}
    for run, key, data in staged.values_list("run", "case__key", "data").iterator(200):
        if any(reply.get("error") == omitted for reply in data["replies"]):
            partial.setdefault(run, {})[key] = "The file lacks a reply to some of its questions."
    for pk, failures in partial.items():
        runs.filter(pk=pk).update(failures=runs.get(pk=pk).failures | failures)


class Migration(migrations.Migration):
    dependencies = [("trajectories", "0001_initial")]

    operations = [
        migrations.AddField(model_name="run", name="own_failures", field=models.JSONField(default=list)),
        migrations.RunPython(classify_imported, migrations.RunPython.noop),
        migrations.RunPython(mark_omitted_replies, migrations.RunPython.noop),
    ]
