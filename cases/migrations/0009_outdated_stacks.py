from django.db import migrations, models

CHOICES = [("unchecked", "Unchecked"), ("orientation", "Orientation"), ("shutter", "Shutter")]


class Migration(migrations.Migration):
    dependencies = [("cases", "0008_plain_copies_and_series")]

    operations = [
        migrations.AddField("stack", "axes", models.JSONField(null=True)),
        # The stacks that are stored already get the first default.
        migrations.AddField(
            "stack",
            "outdated",
            models.CharField(blank=True, choices=CHOICES, default="unchecked", max_length=12),
        ),
        migrations.AlterField(
            "stack", "outdated", models.CharField(blank=True, choices=CHOICES, default="", max_length=12)
        ),
    ]
