from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("review", "0005_reads_of_a_member")]

    operations = [
        migrations.RenameModel("Vacancy", "WorkItem"),
        migrations.RenameField("CaseStanding", "stamp", "version"),
    ]
