import uuid
from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def rebuild_caches(apps: Any, schema_editor: Any) -> None:
    """The next look at a project then refreshes all of its cases, which counts their vacancies."""
    apps.get_model("review", "CaughtUp").objects.using(schema_editor.connection.alias).update(change_count=0)


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0002_initial"),
        ("projects", "0003_chain_the_audit_trail"),
        ("review", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="casestanding", name="stamp", field=models.UUIDField(default=uuid.uuid4)
        ),
        migrations.AddField(
            model_name="question",
            name="sitting_rank",
            field=models.CharField(blank=True, help_text="Where its first trajectory comes.", max_length=13),
        ),
        migrations.AddField(
            model_name="casestanding", name="change_count", field=models.PositiveBigIntegerField(default=0)
        ),
        migrations.CreateModel(
            name="Vacancy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "phase",
                    models.CharField(choices=[("case", "Case"), ("trajectory", "Trajectory")], max_length=12),
                ),
                ("wanted", models.PositiveSmallIntegerField()),
                ("answered_by", models.TextField()),
                ("questions", models.PositiveIntegerField()),
            ],
        ),
        migrations.AlterField(
            model_name="caughtup",
            name="project",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="caught_up",
                serialize=False,
                to="projects.project",
            ),
        ),
        migrations.AddIndex(
            model_name="read",
            index=models.Index(fields=["state", "lease_until"], name="review_read_state_1f314f_idx"),
        ),
        migrations.AddField(
            model_name="vacancy",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="cases.case"
            ),
        ),
        migrations.AddField(
            model_name="vacancy",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="projects.project"
            ),
        ),
        migrations.RunPython(rebuild_caches),
    ]
