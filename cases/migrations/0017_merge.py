from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("cases", "0016_draft_sources"), ("cases", "0016_queue_of_drafts")]
