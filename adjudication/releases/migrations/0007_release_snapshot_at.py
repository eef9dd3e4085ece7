from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0006_models_have_moved"),
    ]

    operations = [
        migrations.AddField(
            model_name="release",
            name="snapshot_at",
            field=models.DateTimeField(null=True),
        ),
    ]
