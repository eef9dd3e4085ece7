from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from adjudication.judges.trials import grade_answers
from cases.formats.json_file import load_entries
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "Grade answers with the rule judge, against current gold. It stores nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("file", type=Path, help="JSON Lines of case_id, and diagnosis or location.")

    def run(self, progress: Progress, **options: Any) -> Report:
        return grade_answers(find_project(options["project"]), load_entries(options["file"]))

    def show(self, report: Report) -> None:
        self.stdout.write(f"Judge: rules, version {report['judge_version']}")
        rows = (
            [
                each["case_id"],
                each["answer"],
                str(each["score"]),
                "yes" if each["sure"] else "no",
                each["reason"],
            ]
            for each in report["results"]
        )
        self.table(("case", "answer", "grade", "sure", "reason"), rows)
