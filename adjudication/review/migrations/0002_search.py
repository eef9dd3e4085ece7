import django.db.models.deletion
from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def catch_up_again(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """The next catch-up then refreshes every case, which fills the new tables."""
    apps.get_model("review", "CaughtUp").objects.using(editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0003_curation"),
        ("projects", "0001_initial"),
        ("review", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CaseWords",
            fields=[
                (
                    "case",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="words",
                        serialize=False,
                        to="cases.case",
                    ),
                ),
                ("plain", models.TextField(help_text="The id and the history, which a blind reader sees.")),
                ("revealing", models.TextField(help_text="The title, the diagnosis and the tags.")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CaseFacet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("of", models.CharField(choices=[("section", "Section"), ("tag", "Tag")], max_length=10)),
                ("value", models.CharField(max_length=200)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="facets", to="cases.case"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["project", "of", "value", "case"], name="review_case_project_79786a_idx"
                    )
                ],
            },
        ),
        migrations.RunPython(catch_up_again, migrations.RunPython.noop),
    ]
