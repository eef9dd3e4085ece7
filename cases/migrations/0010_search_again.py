from django.apps.registry import Apps
from django.db import migrations


def forget_searches(apps: Apps, schema_editor: object) -> None:
    """They passed lone surnames and unread scripts. The worker searches whatever has no result."""
    apps.get_model("cases", "TextSearch").objects.filter(identifier=None, has_failed=False).delete()


class Migration(migrations.Migration):
    dependencies = [("cases", "0009_outdated_stacks")]

    operations = [migrations.RunPython(forget_searches, migrations.RunPython.noop)]
