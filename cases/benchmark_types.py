"""What a kind of benchmark is, and the registry, which is the only way from the core to a kind."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from scoring.errors import InputError
from scoring.protocol import DEPTHS, Depth, ProtocolSettings
from scoring.terms.synonyms import NO_THESAURUS, Synonyms

# A kind has a part for each layer above this one. Only their types are named here.
if TYPE_CHECKING:
    from django.http import HttpRequest, HttpResponse

    from adjudication.curation.forms import CaseForm
    from adjudication.drafting.report import Extract
    from adjudication.episodes.player import Player
    from adjudication.gold.case_data import TrajectoryData
    from adjudication.gold.labels import CaseGold, Label
    from adjudication.gold.questions import QuestionKind
    from adjudication.judges.spec import Judges
    from adjudication.releases.contents.spec import ReleaseSpec
    from adjudication.results.metrics import MetricSet
    from adjudication.results.pages import ResultPages
    from adjudication.review.panes import Panes
    from adjudication.trajectories.formats import AnswerSheet, RunFormat
    from adjudication.trajectories.records import BaseTrajectory
    from cases.checks.findings import Check
    from cases.formats.case_format import CaseFormat, CaseSheet
    from cases.models import Case
    from cases.records import BaseCase
    from projects.models import Member

# Each folder has a module `benchmark`, which exports BENCHMARK.
# It may have `web`, which exports PAGES, and `urls`.
REGISTRY = {
    "workup": "adjudication.benchmarks.workup",
    "staged": "adjudication.benchmarks.staged",
    "explained": "adjudication.benchmarks.explained",
    "tools": "adjudication.benchmarks.tools",
}
# What a project counts as until it has a case.
DEFAULT_KIND = "workup"
_Part = TypeVar("_Part")


@dataclass(frozen=True, kw_only=True)
class ProposalContext:
    """What proposals take from the project."""

    # The texts by their names. Without any, the kind's own.
    rubric_template: Mapping[str, str] = field(default_factory=dict)
    # Of diseases, so that no other name of the right answer is taken for a wrong one.
    synonyms: Synonyms = field(default_factory=lambda: NO_THESAURUS.diseases)


class Candidate(NamedTuple):
    """A value for an empty field, of which the rules are not sure enough to fill it in."""

    label: str
    # What choosing it types into the editor's fields, by their names. A site fills several.
    values: Mapping[str, str]
    # The source's words that suggest it.
    passage: str


@dataclass(frozen=True, eq=False, kw_only=True)
class BenchmarkType:
    """It needs no Django, so that a release is verified without a database."""

    name: str
    # In the plural, as in "This project holds ...".
    title: str
    case_record: type[BaseCase]
    trajectory_record: type[BaseTrajectory]
    # Exports and releases write the first.
    case_formats: Sequence[CaseFormat]
    run_formats: Sequence[RunFormat] = ()
    # For a kind that takes a team's own spreadsheets, whose columns are mapped in a preview.
    case_sheet: CaseSheet | None = None
    answer_sheet: AnswerSheet | None = None
    # For a kind that takes folders of cases and slide decks: a record from texts by their headings.
    teaching_case: Callable[[Mapping[str, str]], BaseCase] | None = None
    # Besides those of `checks.common`, or in place of one that has the same name.
    checks: Sequence[Check] = ()
    # Fills in what is empty, by rules and offline, and marks it as proposed.
    propose: Callable[[Any, ProposalContext], Any] = lambda record, context: record
    # Given a record before and after an edit, brings along the proposals that rest on what was edited.
    follow: Callable[[Any, Any, ProposalContext], Any] = lambda before, record, context: record
    # By place: up to three choices for a field that is empty, and the source's words behind a proposal.
    candidates: Callable[[Any], Mapping[str, Sequence[Candidate]]] = lambda record: {}
    passages: Callable[[Any], Mapping[str, str]] = lambda record: {}
    # For a kind whose cases can be drafted from a pasted report.
    from_report: Callable[[Extract], BaseCase] | None = None
    # Each comes after those that it rests on. One of them must be `gold.questions.USABLE`.
    questions: Sequence[QuestionKind]
    # Whether a dispute could change a score, for the questions whose `enters_scores` does not say so.
    # It must not rest on the answers to a question about trajectories that is still open.
    moves_score: Callable[[CaseGold[Any], Label], bool] = lambda case, label: False
    # Whether questions about trajectories have no `objection` or `apply`, and no other rests on their gold.
    # A submission that settles some then need not derive its case.
    grades_stand_alone: bool = False
    # A hash of what a case's rubrics were written for. Once gold changes it, grading waits for a curator.
    rubrics_rest_on: Callable[[Any], str] = lambda case: ""
    metrics: MetricSet
    # None for a kind that is marked without an automatic judge.
    judges: Judges | None = None
    # None for a kind whose runs are only imported. Whoever tries to start one is then told why.
    player: Player | None = None
    why_no_player: str = "Workup cannot run a model on these cases. Run it yourself, and import its answers."
    # The default gives internal releases, with the plain tables and card. Its package lies above this one.
    release: ReleaseSpec = field(
        default_factory=lambda: resolve_name("adjudication.releases.contents.spec:ReleaseSpec")()
    )

    @cached_property
    def pages(self) -> Pages:
        """Those of its module `web`, if it has one. They need Django, and so are loaded late."""
        web = f"{REGISTRY[self.name]}.web"
        return cast(Pages, resolve_name(f"{web}:PAGES")) if find_spec(web) else Pages()

    @property
    def takes_reports(self) -> bool:
        """For templates, which would call `from_report`."""
        return self.from_report is not None

    @property
    def case_format(self) -> CaseFormat:
        return self.case_formats[0]

    @property
    def all_run_formats(self) -> list[RunFormat]:
        return [each for each in (*self.run_formats, self.answer_sheet) if each]

    @property
    def run_writer(self) -> RunFormat | None:
        """The format in which a run is exported, if it has one."""
        return next((each for each in self.run_formats if each.write), None)

    @property
    def imported_settings(self) -> list[str]:
        return list(dict.fromkeys(setting for each in self.all_run_formats for setting in each.settings))

    @cached_property
    def questions_by_name(self) -> dict[str, QuestionKind]:
        return {kind.name: kind for kind in self.questions}

    def question(self, name: str) -> QuestionKind:
        return self.questions_by_name[name]

    @cached_property
    def blind_questions(self) -> tuple[str, ...]:
        """The names of those that are asked before the proposal is shown."""
        return tuple(kind.name for kind in self.questions if not kind.makes_gold)

    @cached_property
    def graded_against(self) -> tuple[str, ...]:
        """The names of the questions whose gold trajectories are graded against."""
        return tuple(kind.name for kind in self.questions if kind.graded_against)

    @cached_property
    def depths(self) -> tuple[Depth, ...]:
        """Those at which its runs can be read. It has none if nobody is asked about its trajectories."""
        least = [DEPTHS.index(kind.least_depth) for kind in self.questions if kind.phase == "trajectory"]
        return DEPTHS[min(least) :] if least else ()

    def depth_under(self, protocol: ProtocolSettings) -> Depth:
        """A protocol can be older than the project's kind, and so name a depth that it lacks."""
        return "final" if protocol.depth == "diagnosis" and "diagnosis" not in self.depths else protocol.depth

    def require(self, what: str, part_of: Callable[[BenchmarkType], _Part | None]) -> _Part:
        """The part that ``what`` needs. Where this kind lacks it, the refusal names those that have it."""
        if part := part_of(self):
            return part
        *others, last = (each.title.lower() for each in benchmark_types() if part_of(each))
        allowed = f"{', '.join(others)} and {last}" if others else last
        raise InputError(f"{what} is for {allowed}, and this project holds {self.title.lower()}.")


@dataclass(frozen=True, kw_only=True)
class Pages:
    """What a kind adds to the site. Its templates are in its folder, under templates/NAME/.

    One under templates/NAME/curation/ takes the place of that page of curation, and can extend it.
    """

    # Its charts and tables. Without any, it has the defaults for metrics that are counts.
    results: ResultPages | None = None
    # Without one, the editor has the plain texts and the evidence of a case.
    case_form: type[CaseForm[Any]] | None = None
    # Heads the list's column of each case's `headline` and `lead_in`.
    headline_title: str = "Title and history"
    # The page on which a curator fits a case's rubrics to gold. It goes with `rubrics_rest_on`.
    reconfirm: Callable[[HttpRequest, Member, Case], HttpResponse] | None = None
    # What the reading room shows of it. Without any, the room has plain ones.
    panes: Panes | None = None
    # Which of `budget` and `fallback_judge` its protocol's form offers, and what each `depth` asks.
    protocol_settings: Sequence[str] = ()
    depths: Sequence[tuple[str, str]] = ()
    # How a trajectory was marked, for its page. By default, what is settled about it.
    markings: Callable[[CaseGold[Any], TrajectoryData[Any, Any]], Iterable[object]] | None = None
    # The default shows `judges.markings.Marking`s.
    markings_template: str = "judges/_markings.html"


@cache
def benchmark_type(name: str) -> BenchmarkType:
    return cast(BenchmarkType, resolve_name(f"{REGISTRY[name]}.benchmark:BENCHMARK"))


def benchmark_types() -> list[BenchmarkType]:
    return [benchmark_type(name) for name in REGISTRY]
