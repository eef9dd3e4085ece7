from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over from `releases`, which made the table."""

    dependencies = [("releases", "0005_rename_tables_that_move")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="TrainingCutoff",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("model", models.CharField(max_length=200)),
                        ("date", models.DateField()),
                        (
                            "project",
                            models.ForeignKey(
                                on_delete=models.CASCADE,
                                related_name="training_cutoffs",
                                to="projects.project",
                            ),
                        ),
                    ],
                ),
            ]
        )
    ]
