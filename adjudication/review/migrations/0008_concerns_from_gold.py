import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0008_plain_names_of_jobs"),
        ("review", "0007_placements"),
    ]

    operations = [
        migrations.AlterField(
            model_name="concern",
            name="raised_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
    ]
