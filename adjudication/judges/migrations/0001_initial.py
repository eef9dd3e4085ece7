from django.db import migrations, models


class Migration(migrations.Migration):
    """Takes over from `releases`, which made the tables."""

    dependencies = [("releases", "0005_rename_tables_that_move")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.CreateModel(
                    name="LlmJudge",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        ("model", models.CharField(max_length=200)),
                        ("prompt_version", models.PositiveSmallIntegerField()),
                        ("variant", models.CharField(blank=True, max_length=200)),
                        ("options", models.JSONField(default=dict)),
                        (
                            "project",
                            models.ForeignKey(
                                on_delete=models.PROTECT, related_name="llm_judges", to="projects.project"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="LlmCall",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        ("endpoint", models.CharField(max_length=200)),
                        ("model", models.CharField(max_length=200)),
                        ("prompt_version", models.PositiveSmallIntegerField()),
                        ("variant", models.CharField(blank=True, max_length=200)),
                        ("input_tokens", models.PositiveBigIntegerField()),
                        ("output_tokens", models.PositiveBigIntegerField()),
                        (
                            "case",
                            models.ForeignKey(on_delete=models.PROTECT, related_name="+", to="cases.case"),
                        ),
                        (
                            "job",
                            models.ForeignKey(
                                null=True, on_delete=models.PROTECT, related_name="+", to="projects.job"
                            ),
                        ),
                    ],
                ),
                migrations.CreateModel(
                    name="LlmGrade",
                    fields=[
                        (
                            "id",
                            models.BigAutoField(
                                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                            ),
                        ),
                        ("created_at", models.DateTimeField(auto_now_add=True)),
                        ("kind", models.CharField(max_length=40)),
                        ("subject", models.TextField()),
                        ("basis", models.CharField(max_length=32)),
                        ("score", models.PositiveSmallIntegerField()),
                        ("sure", models.BooleanField()),
                        ("reason", models.TextField()),
                        (
                            "call",
                            models.ForeignKey(
                                on_delete=models.PROTECT, related_name="grades", to="judges.llmcall"
                            ),
                        ),
                    ],
                    options={"verbose_name": "language-model grade"},
                ),
            ]
        )
    ]
