from typing import Any

from django.db import migrations


def store_kinds(apps: Any, schema_editor: Any) -> None:
    """A case that an import has only staged does not count."""
    for project in apps.get_model("projects", "Project").objects.using(schema_editor.connection.alias):
        published = project.cases.filter(current__isnull=False).order_by("pk")
        project.kind = published.values_list("current__kind", flat=True).first() or ""
        project.save(update_fields=["kind"])


class Migration(migrations.Migration):
    dependencies = [("cases", "0010_search_again"), ("projects", "0007_kind_of_a_project")]

    operations = [migrations.RunPython(store_kinds, migrations.RunPython.noop)]
