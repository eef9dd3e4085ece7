from datetime import datetime, timedelta
from typing import Any

from django.db import migrations, models
from django.utils import timezone

from projects.secrets import encrypt


def in_a_year() -> datetime:
    return timezone.now() + timedelta(days=365)


def encrypt_keys(apps: Any, schema_editor: Any) -> None:
    users = apps.get_model("projects", "User").objects.using(schema_editor.connection.alias)
    for pk, key in list(users.exclude(totp_secret="").values_list("pk", "totp_secret")):
        users.filter(pk=pk).update(totp_secret=encrypt(key))


class Migration(migrations.Migration):
    dependencies = [("projects", "0004_resets_and_declarations")]

    operations = [
        migrations.AlterField(
            "apitoken", "expires_at", models.DateTimeField(default=in_a_year), preserve_default=False
        ),
        migrations.AlterField("user", "totp_secret", models.CharField(blank=True, max_length=200)),
        migrations.RunPython(encrypt_keys),
    ]
