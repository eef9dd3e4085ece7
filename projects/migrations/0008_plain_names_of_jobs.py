from typing import Any

from django.db import migrations
from django.utils import timezone

NAMES = {
    "adjudication.episodes.runner.jobs.run_model_job": "run_model",
    "adjudication.releases.tasks.freeze_job": "freeze",
    "adjudication.releases.tasks.import_release_job": "import_release",
    "adjudication.releases.tasks.judge_work": "judge",
    "adjudication.review.bulk_job.change_cases_job": "change_cases",
    "adjudication.review.tasks.import_cases_job": "import_cases",
    "adjudication.review.tasks.import_reads_job": "import_reads",
    "adjudication.review.tasks.import_runs_job": "import_runs",
    "cases.tasks.import_images_job": "import_images",
}


def rename_jobs(apps: Any, schema_editor: Any) -> None:
    jobs = apps.get_model("projects", "Job").objects.using(schema_editor.connection.alias)
    for path, name in NAMES.items():
        jobs.filter(task=path).update(task=name)
    # A worker drops their messages, which have the old names. The first sweep then sends new ones.
    jobs.filter(state="queued").update(lease_until=timezone.now())


class Migration(migrations.Migration):
    dependencies = [("projects", "0007_kind_of_a_project")]

    operations = [migrations.RunPython(rename_jobs)]
