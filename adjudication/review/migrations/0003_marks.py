from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0002_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="marks",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="ruling",
            name="marks",
            field=models.JSONField(default=list),
        ),
    ]
