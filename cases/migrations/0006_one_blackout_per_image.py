from django.db import migrations, models


# On its own, since PostgreSQL cannot alter a table in the transaction that changed its rows.
class Migration(migrations.Migration):
    dependencies = [("cases", "0005_pixels_of_blackouts")]

    operations = [
        migrations.AddConstraint(
            "blackout", models.UniqueConstraint(fields=("project", "original"), name="one_blackout_per_image")
        )
    ]
