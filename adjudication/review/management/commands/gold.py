import json
from typing import Any

from django.core.management.base import CommandParser
from pydantic_core import to_json

from adjudication.review.stored_gold import each_gold_row, store_gold_ahead
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress


class Command(WorkupCommand):
    help = "List every current question with its gold, answered or not."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        store_gold_ahead(project)
        return {"labels": each_gold_row(project)}

    def as_json(self, report: Report) -> str:
        # With an indent, the standard library's encoder runs in Python, and is many times slower.
        return to_json(report, indent=2, ensure_ascii=True).decode()

    def show(self, report: Report) -> None:
        columns = ("case_id", "question", "subject", "state", "value", "provenance")
        self.table(columns, ([_cell(label[column]) for column in columns] for label in report["labels"]))


def _cell(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
