from typing import Any

from django.core.management.base import CommandParser

from adjudication.review.stored_gold import project_agreement, store_gold_ahead
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from projects.protocols import protocols_of
from scoring.wording import figure


class Command(WorkupCommand):
    help = "Show the readers' agreement for each kind of question."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")

    def run(self, progress: Progress, **options: Any) -> Report:
        project = find_project(options["project"])
        store_gold_ahead(project)
        self._own = {each.name for protocol in protocols_of(project) for each in protocol.settings.questions}
        return {"questions": project_agreement(project)}

    def show(self, report: Report) -> None:
        if not report["questions"]:
            self.stdout.write("No question has two independent answers yet.")
            return
        questions = report["questions"]
        self._coefficients(questions, ("percent", "alpha", "fleiss", "ac1"))
        if confirming := {kind: row for kind, row in questions.items() if row["confirmed"] is not None}:
            self.stdout.write("\nAbove, any two corrections agree. “identical” needs the very same answer.")
            self._coefficients(confirming, ("confirmed", "identical"))
        if drawn := {kind: row for kind, row in questions.items() if "mean_overlap" in row}:
            self.stdout.write("\nThe overlap is intersection over union, of boxes that agree or do not.")
            self._coefficients(drawn, ("mean_overlap",))
        pairs = [
            [name, " and ".join(pair["readers"]), str(pair["n"]), figure(*pair["kappa"].values())]
            for name in questions
            if name in self._own
            for pair in questions[name]["pairs"]
        ]
        if pairs:
            self.stdout.write(
                "\nCohen's kappa on your own questions. For a scale or a number it is quadratic."
            )
            self.table(("question", "readers", "n", "kappa"), pairs)

    def _coefficients(self, questions: dict[str, Any], names: tuple[str, ...]) -> None:
        rows = (
            [
                kind,
                str(row["n"]),
                *(figure(row[name], *row["intervals"][name]) for name in names),
                ", ".join(row["sources"]),
            ]
            for kind, row in questions.items()
        )
        self.table(("question", "n", *names, "answers from"), rows)
