from typing import Any

from django.core.management.base import CommandParser

from adjudication.judges.panel import check_judge
from adjudication.judges.verdicts import JUDGE_HELP
from adjudication.results.cutoffs import cutoffs_of
from adjudication.results.impressions import comparisons, setting_in_words
from adjudication.results.leaderboard import how_ranked, in_rank_order, missing_in_words, why_not_ranked
from adjudication.results.pages import pages_of
from adjudication.results.project_scores import board_of_release, project_scores, score_ahead
from adjudication.results.slices import scores_document
from cases.revisions import benchmark_of
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import figure


class Command(WorkupCommand):
    help = "Score every run against the current gold, or a release's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument(
            "--judge",
            default="best",
            help=JUDGE_HELP,
        )
        parser.add_argument(
            "--release", metavar="VERSION", help="Score against its gold, with the runs played on it."
        )
        parser.add_argument("--held-out", action="store_true", help="Score that release's held-out part.")

    def run(self, progress: Progress, **options: Any) -> Report:
        project, judge = find_project(options["project"]), options["judge"]
        self._benchmark, self._is_whole = benchmark_of(project), not options["release"]
        check_judge(project, judge)
        if not options["release"]:
            if options["held_out"]:
                raise InputError("A held-out part belongs to a release. Name it with --release.")
            score_ahead(project, judge)
            return project_scores(project, judge)
        board = board_of_release(project, options["release"], judge, held_out=options["held_out"])
        return {"synthetic": project.is_synthetic, **scores_document(board, cutoffs_of(project))}

    def show(self, report: Report) -> None:
        if not report["runs"]:
            self.stdout.write("The project has no runs. Add one with import_run.")
        else:
            self._show_ranks(report["runs"])
        if readers := report.get("first_impressions"):
            self._show_readers(readers, {run["number"]: run["name"] for run in report["runs"]})
        for run in report["runs"]:
            missing = missing_in_words(run, is_whole=self._is_whole)
            # The endpoint's faults are among the missing.
            failed = f"{run['own_failures']} failed" + " (counted as wrong)" * bool(run["own_failures"])
            notes = [
                note
                for note, applies in (
                    (missing, missing),
                    (f"{run.get('errors')} with an error, counted as wrong", run.get("errors")),
                    ("provisional", run["provisional"]),
                    ("synthetic", report["synthetic"]),
                )
                if applies
            ]
            self.stdout.write(", ".join([f"{run['name']}: judge {run['judge']}", failed, *notes]))
            if not run["cases"]:
                self.stdout.write("No case has finished, so there is nothing to score.\n\n")
                continue
            for title, sources in (("Grades", run["grade_sources"]), ("Reference", run["reference_sources"])):
                self.stdout.write(
                    f"{title}: {', '.join(f'{count} {source}' for source, count in sources.items())}"
                )
            for judge, version in run["judge_versions"].items():
                self.stdout.write(f"Version of {judge}: {version}")
            for header, rows in pages_of(self._benchmark).printed(self._benchmark.metrics, run):
                self.table(header, rows)
            if "questions" in run:
                self._show_own(run["questions"])
            if run.get("sample", {}).get("metrics"):
                self._show_sample(run["sample"])
            for case_id, reasons in run.get("flagged", {}).items():
                self.stdout.write(f"Flagged, case {case_id}: {' '.join(reasons)}")
            self.stdout.write("")

    def _show_ranks(self, runs: list[Report]) -> None:
        ordered = in_rank_order(runs)
        if ranked := [run for run in ordered if run["rank"]]:
            self.stdout.write(how_ranked(ranked))
            rows = ([str(run["rank"]), run["name"], figure(run["ranked_on"]["mean"])] for run in ranked)
            self.table(("rank", "run", "on those cases"), rows)
        for run in ordered[len(ranked) :]:
            self.stdout.write(f"Not ranked: {run['name']} ({why_not_ranked(run)})")
        self.stdout.write("")

    def _show_readers(self, row: Report, names: dict[int, str]) -> None:
        self.stdout.write(f"{row['name']}, not ranked. {setting_in_words(row)}")
        self.stdout.write(
            f"Grades: {', '.join(f'{n} {source}' for source, n in row['grade_sources'].items())}"
        )
        for name, each in row["metrics"].items():
            self.stdout.write(f"{name}: {figure(each['mean'], each['low'], each['high'])}")
        if compared := comparisons(row, names):
            self.table(("on the same cases", "cases", "run", "readers", "run less readers"), compared)
        self.stdout.write("")

    def _show_own(self, questions: Report) -> None:
        rows = (
            [
                column,
                figure(each["mean"], each["low"], each["high"]),
                f"{each['n']} {'shared' if question['on_shared_cases'] else 'of its own'}",
                f"{question['settled']} of {question['of']}",
                ", ".join(f"{count} {source}" for source, count in question["sources"].items()),
            ]
            for question in questions.values()
            for column, each in question["columns"].items()
        )
        self.table(("own question", "mean (95% interval)", "cases", "settled", "rests on"), rows)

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
