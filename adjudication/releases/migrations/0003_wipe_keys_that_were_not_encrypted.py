from typing import Any

from django.db import migrations


def owe_a_compaction(apps: Any, schema_editor: Any) -> None:
    """Free pages still hold the apps' keys as they were. Whatever is owed has the tables written anew."""
    alias = schema_editor.connection.alias
    if apps.get_model("projects", "User").objects.using(alias).exclude(totp_secret="").exists():
        apps.get_model("releases", "OwedDeletion").objects.using(alias).create()


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0005_encrypted_keys_and_expiring_tokens"),
        ("releases", "0002_options_of_the_judge"),
    ]

    operations = [migrations.RunPython(owe_a_compaction)]
