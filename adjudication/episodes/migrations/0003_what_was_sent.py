from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("episodes", "0002_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="episode",
            name="has_failed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="changed_pictures",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="request_fields",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="runner",
            name="trouble",
            field=models.TextField(blank=True),
        ),
    ]
