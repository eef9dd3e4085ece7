import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cases", "0003_carried_drafts")]

    operations = [
        migrations.AddField("blackout", "pixels", models.CharField(blank=True, max_length=32)),
        migrations.AddField("blackout", "boxes", models.JSONField(default=list)),
        migrations.AddField("blackout", "frames", models.JSONField(default=list)),
        migrations.AddField("blackout", "identifies", models.BooleanField(default=True)),
        migrations.AddField("blackout", "keeps_answers", models.BooleanField(default=False)),
        migrations.AddField(
            "blackout",
            "part_of",
            models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parts",
                to="cases.blackout",
            ),
        ),
        migrations.AlterField("blackout", "replacement", models.CharField(blank=True, max_length=64)),
        migrations.AlterField(
            "blackout",
            "member",
            models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
    ]
