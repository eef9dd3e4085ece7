from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="llmcall",
            name="variant",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="llmjudge",
            name="options",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="llmjudge",
            name="variant",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
