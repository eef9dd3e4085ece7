from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0009_points_exposure"),
    ]

    operations = [
        migrations.AddField(
            model_name="readsimport",
            name="row_count",
            field=models.PositiveIntegerField(null=True),
        ),
    ]
