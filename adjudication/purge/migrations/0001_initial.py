from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over from `releases`, which made the table."""

    dependencies = [("releases", "0005_rename_tables_that_move")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="OwedDeletion",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("blobs", models.JSONField(default=list)),
                        ("uploads", models.JSONField(default=list)),
                        ("stacks", models.JSONField(default=list)),
                        ("headers", models.JSONField(default=list)),
                    ],
                ),
            ]
        )
    ]
