from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("releases", "0005_rename_tables_that_move"),
        ("judges", "0001_initial"),
        ("purge", "0001_initial"),
        ("results", "0001_initial"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.DeleteModel("OwedDeletion"),
                migrations.DeleteModel("LlmJudge"),
                migrations.DeleteModel("LlmGrade"),
                migrations.DeleteModel("LlmCall"),
                migrations.DeleteModel("TrainingCutoff"),
            ]
        )
    ]
