from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0006_purged_text")]

    operations = [
        migrations.AddField(
            model_name="project", name="kind", field=models.CharField(blank=True, default="", max_length=20)
        ),
    ]
