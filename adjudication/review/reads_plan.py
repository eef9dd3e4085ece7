"""What the rows of a spreadsheet add to the answers and rulings on record. It writes nothing."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from django.db.models import Max
from django.db.models.functions import Coalesce

from adjudication.gold.agreement import confirms
from adjudication.gold.case_data import AnswerData, CaseData, QuestionKey
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.own_kinds import kinds_in
from adjudication.gold.placement import Placement
from adjudication.review.case_rows import CaseRows
from adjudication.review.loading import fetch_rows
from adjudication.review.models import (
    Answer,
    Ruling,
)
from adjudication.review.placing import blacked_out_boxes, placed
from adjudication.review.reads_outdated import imports_continued, outdated_rows
from adjudication.review.reads_sheet import SheetRow, Subjects, value_of
from adjudication.trajectories.runs import published_runs
from cases.formats.case_ids import number_in
from cases.models import Revision
from cases.revisions import published_cases
from projects.cores import in_parts
from projects.models import Member, Project
from projects.namesakes import goes_by, may_be_one_person
from projects.progress import Progress, silent
from projects.transactions import snapshot
from scoring.boxes import SIDES_OF_BOX
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.values import Value
from scoring.wording import count_of, some_of


class _Author(NamedTuple):
    # None for someone whom the project does not know yet.
    member: Member | None
    # A row is stored under the name that it gives, so that two people can be told apart again.
    account: str
    person: str


class _Meaning(NamedTuple):
    """What a row's cells say, whoever gave them."""

    key: QuestionKey
    value: Value | None
    flags: list[str]
    confirms: bool | None
    placement: Placement | None


class PlannedRow(NamedTuple):
    row: SheetRow
    case_id: int
    member: Member | None
    account: str
    person: str
    key: QuestionKey
    value: Value | None
    flags: list[str]
    confirms: bool | None
    placement: Placement | None
    # Among its case's rows.
    position: int

    def says(self, value: Value | None, flags: Sequence[str]) -> bool:
        if self.value is None or value is None:
            return self.value is value
        same = self.row.kind.value_type.identity
        return same(self.value) == same(value) and set(self.flags) == set(flags)


@dataclass
class _CasePlan:
    """It names rows by their position, so that it can come from another process."""

    case_id: int
    meanings: dict[int, _Meaning] = field(default_factory=dict)
    new: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_definition: list[int] = field(default_factory=list)
    # Old rows whose questions have been reopened.
    outdated: list[int] = field(default_factory=list)


class _Grounds(NamedTuple):
    """What a plan rests on: the protocol and the team, and each case with its runs and judgements."""

    shared: list[object]
    by_case: dict[int, list[object]]


class ImportPlan:
    """Make it in a ``snapshot``, ``work_out`` what the rows add, and ``catch_up`` under the lock."""

    def __init__(self, project: Project, rows: list[SheetRow], repeated: Collection[str] = ()) -> None:
        self.project, self.rows, self.repeated = project, rows, repeated
        self.newcomers: list[str] = []
        self._warnings: list[str] = []
        self._cases: dict[int, _CasePlan] = {}
        ids = dict(published_cases(self.project).values_list("key", "pk"))
        folded = {normalise(key): pk for key, pk in ids.items()}
        members = list(self.project.members.select_related("user", "same_as"))
        self.people: dict[str, _Author] = {}
        self.rows_by_case: dict[int, list[SheetRow]] = defaultdict(list)
        for row in self.rows:
            case_id = ids.get(row.case_id) or (
                folded.get(normalise(row.case_id)) if len(folded) == len(ids) else None
            )
            if case_id is None:
                raise row.error(
                    "case_id", f"the project has no case “{row.case_id}”. Import the cases first."
                )
            self.rows_by_case[case_id].append(row)
            if normalise(row.person) not in self.people:
                self.people[normalise(row.person)] = self._author_of(row, members)
        self._continued = imports_continued(project, self.rows_by_case)
        self._grounds = self._present_grounds()

    def known_people(self) -> list[Member]:
        return [author.member for author in self.people.values() if author.member]

    def work_out(self, progress: Progress = silent, *, all_cores: bool = False) -> None:
        wanted = [pk for pk in self.rows_by_case if pk not in self._cases]
        written = self.project.cases.filter(authors__isnull=False)
        self.authors = set(written.values_list("pk", Coalesce("authors__same_as", "authors")))
        for part in in_parts(self._plan_cases, wanted, "Checking answers", progress, all_cores=all_cores):
            self._cases |= {case.case_id: case for case in part}

    def catch_up(self) -> "ImportPlan":
        """The plan as things now stand. Readers wait meanwhile, so only what has moved is planned again."""
        plan, now = self, self._present_grounds()
        if now.shared != self._grounds.shared:
            plan = ImportPlan(self.project, self.rows, self.repeated)
        else:
            for pk in (pk for pk, grounds in now.by_case.items() if grounds != self._grounds.by_case[pk]):
                del self._cases[pk]
        plan.work_out()
        return plan

    def new_rows(self) -> list[PlannedRow]:
        return [self._planned_row(case, position) for case in self._in_order() for position in case.new]

    def all_rows(self) -> list[PlannedRow]:
        """With those that are on record already, and without the outdated."""
        return [self._planned_row(case, at) for case in self._in_order() for at in sorted(case.meanings)]

    def warnings(self) -> list[str]:
        cases = self._in_order()
        warnings = [*self._warnings, *(warning for case in cases for warning in case.warnings)]
        if old := [self.rows_by_case[case.case_id][each] for case in cases for each in sorted(case.outdated)]:
            keys = list(dict.fromkeys(row.case_id for row in old))
            warnings.append(
                f"{old[0].place} was imported before, and a change has since reopened its question. "
                f"Left out: {count_of(len(old), 'such row')}, "
                f"in {count_of(len(keys), 'case')} ({some_of(keys)}). "
                "The old answers stay on record. Add each new answer as a new row, even if it says the same."
            )
        if defined := [
            self.rows_by_case[case.case_id][each] for case in cases for each in case.by_definition
        ]:
            warnings.append(
                f"{defined[0].place}: the reference itself and padding are graded by definition. "
                f"Kept, but not counted: {count_of(len(defined), 'such row')}."
            )
        return warnings

    def _in_order(self) -> list[_CasePlan]:
        return [self._cases[pk] for pk in self.rows_by_case]

    def _present_grounds(self) -> _Grounds:
        cases = [
            row
            for row in self.project.cases.values_list("pk", "key", "change_count")
            if row[0] in self.rows_by_case
        ]
        judged = [
            dict(
                model.objects.filter(question__case__project=self.project)
                .values_list("question__case")
                .annotate(Max("pk"))
            )
            for model in (Answer, Ruling)
        ]
        members = list(self.project.members.values_list("pk", "name", "user", "same_as"))
        return _Grounds(
            [{pk: key for pk, key, _ in cases}, self.project.protocols.count(), members],
            {pk: [changes, *(each.get(pk) for each in judged)] for pk, _, changes in cases},
        )

    def _plan_cases(self, case_ids: Sequence[int]) -> list[_CasePlan]:
        with snapshot():
            fetched = fetch_rows(self.project, case_ids, with_verdicts=False)
            run_names = dict(published_runs(self.project).values_list("number", "name"))
        return [self._plan_case(pk, fetched[pk], run_names) for pk in case_ids]

    def _plan_case(self, case_id: int, stored: CaseRows, run_names: dict[int, str]) -> _CasePlan:
        """Case questions go first, so that grades attach to the reference as it then stands."""
        case, rows = _CasePlan(case_id), self.rows_by_case[case_id]
        if all(row.kind.phase == "case" for row in rows):
            stored = replace(stored, trajectories=())
        case_data = stored.case_data()
        new: list[PlannedRow] = []
        for phase in ("case", "trajectory"):
            if chosen := {position: row for position, row in enumerate(rows) if row.kind.phase == phase}:
                case_data = _with_rows(case_data, new)
                new = self._new_rows(case, case_data, chosen, run_names)
                self._check_independence(case_data, new)
                self._check_blackouts(case_id, case_data, new)
                case.new += [each.position for each in new]
        return case

    def _planned_row(self, case: _CasePlan, position: int) -> PlannedRow:
        row = self.rows_by_case[case.case_id][position]
        member, account, person = self.people[normalise(row.person)]
        return PlannedRow(row, case.case_id, member, account, person, *case.meanings[position], position)

    def _author_of(self, row: SheetRow, members: list[Member]) -> _Author:
        member = self._member_named(row, members)
        account = member.pseudonym if member else f"new:{normalise(row.person)}"
        return _Author(member, account, member.same_as.pseudonym if member and member.same_as else account)

    def _member_named(self, row: SheetRow, members: list[Member]) -> Member | None:
        name = normalise(row.person)
        found = [m for m in members if m.user and normalise(m.user.username) == name]
        found = found or [member for member in members if normalise(member.name) == name]
        found.sort(key=lambda member: bool(member.same_as))
        if len({member.same_as or member for member in found}) > 1:
            raise row.error(
                "reader", f"several members are called “{row.person}”. Give the username instead."
            )
        if not found:
            self._refuse_variant(row, members)
            self._warnings.append(f"“{row.person}” is new, and becomes a member who cannot sign in.")
        return found[0] if found else None

    def _refuse_variant(self, row: SheetRow, members: list[Member]) -> None:
        """Under a second spelling, a reader could agree with themselves."""
        alike = [each.name for each in members if goes_by(each, [row.person], numbers_differ=True)]
        alike += [each for each in self.newcomers if may_be_one_person(each, row.person, numbers_differ=True)]
        if number := number_in(row.person):
            names = [*(each.name for each in members), *self.newcomers]
            alike += [name for name in names if number_in(name) == number]
        if alike:
            raise row.error(
                "reader",
                f"“{row.person}” may be {alike[0]}. If so, write “{alike[0]}” throughout, so that they "
                f"do not count as two readers. If not, add a number, as in “{row.person} 2”.",
            )
        self.newcomers.append(row.person)

    def _new_rows(
        self, case: _CasePlan, case_data: CaseData, rows: dict[int, SheetRow], run_names: dict[int, str]
    ) -> list[PlannedRow]:
        gold = _gold_for(case_data, {row.kind.name for row in rows.values()})
        subjects = Subjects(gold, run_names)
        people = {name: author.person for name, author in self.people.items()}
        if outdated := outdated_rows(
            case.case_id,
            gold,
            rows,
            people=people,
            run_names=run_names,
            gold_of=lambda earlier: _gold_for(earlier, {row.kind.name for row in rows.values()}),
            repeated=self.repeated,
            continued=self._continued,
        ):
            case.outdated += [position for position, is_reopened in outdated.items() if is_reopened]
            rows = {position: row for position, row in rows.items() if position not in outdated}
        meanings: dict[tuple[str, str, str, bool, bool], tuple[_Meaning, bool]] = {}
        # A reader's rows on a question, or all the rulings on it, in the order of the file.
        chains: dict[tuple[QuestionKey, str | None], list[PlannedRow]] = defaultdict(list)
        for position, row in rows.items():
            if (
                cells := (row.kind.name, row.subject, row.value, row.is_ruling, row.proposal_hidden)
            ) not in meanings:
                meanings[cells] = _meaning_of(self.project, row, gold, subjects)
            case.meanings[position], is_by_definition = meanings[cells]
            if is_by_definition:
                case.by_definition.append(position)
            each = self._planned_row(case, position)
            chains[each.key, None if row.is_ruling else each.person].append(each)

        stored: dict[tuple[QuestionKey, str | None], list[AnswerData]] = defaultdict(list)
        for entry in (entry for entry in case_data.answers if entry.purpose == "primary"):
            stored[entry.question, entry.person].append(entry)
        for entry in case_data.rulings:
            stored[entry.question, None].append(entry)
        return [
            each
            for link, chained in chains.items()
            for each in _news(chained, stored.get(link, ()), case.warnings)
        ]

    def _check_blackouts(self, case_id: int, case_data: CaseData, new: list[PlannedRow]) -> None:
        """A sheet does not say which revision its readers saw."""
        seen = Revision.objects.filter(case=case_id)
        for each in new:
            given = each.key.subject, each.value, each.placement
            if hidden := blacked_out_boxes(self.project, case_data.record, *given, seen):
                box = ",".join(f"{hidden[0][side]:g}" for side in SIDES_OF_BOX)
                raise each.row.error(
                    "value",
                    f"the box {box} lies where a curator has blacked the image out. "
                    f"Remove the row, or ask {each.row.person} to box what the image shows now.",
                )

    def _check_independence(self, case_data: CaseData, new: list[PlannedRow]) -> None:
        protocol = case_data.protocol
        ruled = {(entry.question, entry.person) for entry in case_data.rulings}
        ruled.update((each.key, each.person) for each in new if each.row.is_ruling)
        answered = chain(
            ((entry.question, entry.person) for entry in case_data.answers),
            ((each.key, each.person) for each in new if not each.row.is_ruling),
        )
        both = ruled.intersection(answered) if ruled else set()
        for each in sorted(new, key=lambda each: not each.row.is_ruling):
            remedy = "Remove the row, or allow it in the protocol."
            if (each.key, each.person) in both and not protocol.readers_may_rule:
                raise each.row.error(
                    "reader", f"{each.row.person} both answers this question and rules on it. {remedy}"
                )
            wrote = each.member and (each.case_id, each.member.same_as_id or each.member.pk) in self.authors
            if wrote and not each.row.is_ruling and not protocol.authors_may_read:
                raise each.row.error(
                    "reader", f"{each.row.person} wrote this case, and so cannot read it. {remedy}"
                )


def _news(rows: list[PlannedRow], stored: Sequence[AnswerData], warnings: list[str]) -> list[PlannedRow]:
    """The rows that come after what is stored. A sheet that has grown still holds its old rows."""
    if len(rows) == 1 and not stored:
        return rows
    last = rows[-1]
    current = [*stored[-1:]]
    if stored and not stored[-1].imported_by:
        # What was changed in the reading room outlives the row that it replaced.
        current += [entry for entry in stored if entry.imported_by][-1:]
    news: list[PlannedRow] = []
    for each in rows:
        if any(each.says(entry.value, entry.flags) for entry in current):
            news = []
        elif not (news and each.says(news[-1].value, news[-1].flags)):
            news.append(each)
    if news and (stored or len(news) > 1):
        warnings.append(
            f"{last.row.place} supersedes an earlier {'ruling' if last.row.is_ruling else 'answer'}."
        )
    return news


def _gold_for(case_data: CaseData, named: set[str]) -> CaseGold:
    """Without listing subjects that neither these kinds of row nor any stored answer need to be found."""
    needed = named | {entry.kind for entry in (*case_data.answers, *case_data.rulings)}
    unlisted = {
        kind.name
        for kind in kinds_in(case_data).values()
        if kind.phase == "trajectory" and (kind.free_subject or kind.name not in needed)
    }
    return derive(case_data, known=dict.fromkeys(unlisted, ()))


def _meaning_of(project: Project, row: SheetRow, gold: CaseGold, subjects: Subjects) -> tuple[_Meaning, bool]:
    """And whether its subject has a value by definition."""
    kind, subject = row.kind, subjects.named_in(row)
    value, flags = value_of(row, gold, subject)
    key = QuestionKey(kind.name, subject, gold.bases[kind.name])
    try:
        placement = placed(project, gold.data.record, kind, subject, value)
    except InputError as error:
        raise row.error("value", error) from None
    meaning = _Meaning(key, value, flags, confirms(kind, gold.data.record, subject, value), placement)
    return meaning, kind.by_definition(gold.reference, subject) is not None


def _with_rows(case_data: CaseData, new: list[PlannedRow]) -> CaseData:
    """As far as gold goes, the case's data once the rows are stored."""
    if not new:
        return case_data
    answers, rulings = list(case_data.answers), list(case_data.rulings)
    next_id = max((entry.id for entry in (*answers, *rulings)), default=0) + 1
    for id_, each in enumerate(new, next_id):
        entry = AnswerData(
            id=id_,
            **each.key._asdict(),
            person=each.person,
            value=each.value,
            source=Provenance.IMPORTED,
            protocol=max(case_data.protocols),
            placement=each.placement,
        )
        (rulings if each.row.is_ruling else answers).append(entry)
    return replace(case_data, answers=tuple(answers), rulings=tuple(rulings))
