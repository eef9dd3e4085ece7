from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0006_work_items"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="placement",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="ruling",
            name="placement",
            field=models.JSONField(null=True),
        ),
    ]
