from django.db import migrations


class Migration(migrations.Migration):
    """Each table gets the name that it has in its model's new app."""

    dependencies = [("releases", "0004_faces_and_credits")]

    operations = [
        migrations.AlterModelTable("oweddeletion", "purge_oweddeletion"),
        migrations.AlterModelTable("llmjudge", "judges_llmjudge"),
        migrations.AlterModelTable("llmcall", "judges_llmcall"),
        migrations.AlterModelTable("llmgrade", "judges_llmgrade"),
        migrations.AlterModelTable("trainingcutoff", "results_trainingcutoff"),
    ]
