from typing import Any

from django.core.management.base import CommandParser

from adjudication.releases.judges import JUDGES
from adjudication.releases.results import project_scores
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.metrics import METRICS
from scoring.wording import figure


class Command(WorkupCommand):
    help = "Score every run against the current gold."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--judge", default="best", help=f"One of: {', '.join(JUDGES)}.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return project_scores(find_project(options["project"]), options["judge"])

    def show(self, report: Report) -> None:
        if not report["runs"]:
            self.stdout.write("The project has no runs. Add one with import_run.")
        for run in report["runs"]:
            notes = [
                note
                for note, applies in (
                    (f"{run['unfinished']} unfinished", run["unfinished"]),
                    ("provisional", run["provisional"]),
                    ("synthetic", report["synthetic"]),
                )
                if applies
            ]
            self.stdout.write(
                ", ".join([f"{run['name']}: judge {run['judge']}", f"{run['failed']} failed", *notes])
            )
            for title, sources in (("Grades", run["grade_sources"]), ("Reference", run["reference_sources"])):
                self.stdout.write(
                    f"{title}: {', '.join(f'{count} {source}' for source, count in sources.items())}"
                )
            for judge, version in run["judge_versions"].items():
                self.stdout.write(f"Version of {judge}: {version}")
            means = [(name, run["metrics"][name]) for name in METRICS]
            rows = (
                [name, figure(each["mean"], each["low"], each["high"]), str(each["n"])]
                for name, each in means
            )
            self.table(("metric", "mean (95% interval)", "n"), rows)
            if sample := run.get("sample"):
                self._show_sample(sample)
            self.stdout.write("")

    def _show_sample(self, sample: Report) -> None:
        self.stdout.write(f"{sample['judge']}, corrected by physicians' grades of a random sample:")
        rows = (
            [
                name,
                figure(each["mean"], each["low"], each["high"]),
                f"{each['n']} of {each['of']}",
                figure(each["uncorrected"]),
            ]
            for name, each in sample["metrics"].items()
        )
        self.table(("metric", "corrected (95% interval)", "n", "uncorrected"), rows)
