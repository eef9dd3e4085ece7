from typing import Any

from django.core.management.base import CommandParser

from adjudication.benchmarks.workup.metrics.trajectory import METRICS
from adjudication.judges.grades import JUDGE_NAMES
from adjudication.releases.scores import release_board
from adjudication.releases.stored import find_release
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.glossary import HEADLINE_TERMS, Term
from adjudication.results.leaderboard.cutoffs import cutoffs_of
from adjudication.results.leaderboard.listing import MOST_SLICES
from adjudication.results.leaderboard.slices import scores_document
from adjudication.results.project_scores import project_scores
from adjudication.results.ranks import how_ranked, in_rank_order, why_not_ranked
from adjudication.results.scores import check_judge
from projects.commands import Report, WorkupCommand
from projects.membership import find_project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import figure

_MEANINGS = {term.name: term.title + ", lower is better" * term.lower_is_better for term in HEADLINE_TERMS}


def _counts(term: Term, estimate: Report) -> str:
    if not estimate["out_of"]:
        return ""
    counted = (
        f"{estimate['count']}/{estimate['out_of']}" if term.is_share else f"{estimate['count']:g} in all"
    )
    return f"{counted}, {estimate['unjudged']} unjudged" if "unjudged" in estimate else counted


class Command(WorkupCommand):
    help = "Score every run against the current gold, or a release's."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("project")
        parser.add_argument("--judge", default="best", help=f"One of: {', '.join(JUDGE_NAMES)}.")
        parser.add_argument(
            "--release", metavar="VERSION", help="Score against its gold, with the runs played on it."
        )
        parser.add_argument("--held-out", action="store_true", help="Score that release's held-out part.")

    def run(self, progress: Progress, **options: Any) -> Report:
        project, judge = find_project(options["project"]), options["judge"]
        if not options["release"]:
            if options["held_out"]:
                raise InputError("A held-out part belongs to a release. Name it with --release.")
            return project_scores(project, judge)
        check_judge(judge)
        board = release_board(find_release(project, options["release"]), judge, held_out=options["held_out"])
        return {"synthetic": project.is_synthetic, **scores_document(board, cutoffs_of(project))}

    def show(self, report: Report) -> None:
        if not report["runs"]:
            self.stdout.write("The project has no runs. Add one with import_run.")
        else:
            self._show_ranks(report["runs"])
        for run in report["runs"]:
            notes = [
                note
                for note, applies in (
                    (f"{run['own_failures']} of those counted as wrong", run["own_failures"]),
                    (f"{run['missing']} missing", run["missing"]),
                    (f"{run.get('errors')} with an error, counted as wrong", run.get("errors")),
                    (f"{run['unfinished']} unfinished", run["unfinished"]),
                    ("provisional", run["provisional"]),
                    ("synthetic", report["synthetic"]),
                )
                if applies
            ]
            self.stdout.write(
                ", ".join([f"{run['name']}: judge {run['judge']}", f"{run['failed']} failed", *notes])
            )
            if not run["cases"] and "benchmark" not in run:
                self.stdout.write("No case has finished, so there is nothing to score.\n\n")
                continue
            for title, sources in (("Grades", run["grade_sources"]), ("Reference", run["reference_sources"])):
                self.stdout.write(
                    f"{title}: {', '.join(f'{count} {source}' for source, count in sources.items())}"
                )
            for judge, version in run["judge_versions"].items():
                self.stdout.write(f"Version of {judge}: {version}")
            (self._show_counts if "benchmark" in run else self._show_means)(run)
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

    def _show_means(self, run: Report) -> None:
        means = [(name, run["metrics"][name]) for name in METRICS]
        rows = (
            [name, figure(each["mean"], each["low"], each["high"]), str(each["n"]), _MEANINGS.get(name, "")]
            for name, each in means
        )
        self.table(("metric", "mean (95% interval)", "n", "headline"), rows)
        if sample := run.get("sample"):
            self._show_sample(sample)

    def _show_counts(self, run: Report) -> None:
        scheme = SCHEMES[run["benchmark"]]
        rows = (
            [
                name,
                figure(each["mean"], each["low"], each["high"]),
                _counts(scheme.term(name), each),
                str(each["n"]),
                str(each["ungraded"]),
                ", ".join(f"{count} {source}" for source, count in run["metric_sources"][name].items()),
            ]
            for name, each in run["metrics"].items()
        )
        self.table(("metric", "mean (95% interval)", "count", "cases", "not judged", "rests on"), rows)
        for facet, slices in run["slices"].items():
            if 1 < len(slices) <= MOST_SLICES:
                terms = [scheme.term(name) for name in scheme.metrics_by(facet) if scheme.term(name).is_share]
                rows = (
                    [value, *(f"{figure(each[t.name]['mean'])}  {_counts(t, each[t.name])}" for t in terms)]
                    for value, each in slices.items()
                )
                self.table((scheme.facets[facet], *(term.name for term in terms)), rows)
        for case_id, reasons in run["flagged"].items():
            self.stdout.write(f"Flagged, case {case_id}: {' '.join(reasons)}")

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
