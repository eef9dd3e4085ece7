"""Importing answers and rulings from a spreadsheet: all or nothing, and once only.

It is planned in memory, and inserted in one transaction.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from django.db.models import Max, Model
from django.db.models.functions import Coalesce

from adjudication.gold.agreement import confirms
from adjudication.gold.case_data import AnswerData, CaseData, QuestionKey
from adjudication.gold.labels import CaseGold, derive
from adjudication.review.blinding.visibility import ANSWERS_OF, record_handling
from adjudication.review.loading import load_case_data
from adjudication.review.models import (
    Answer,
    Exposure,
    ExposureType,
    Phase,
    Purpose,
    Question,
    ReadsImport,
    Ruling,
)
from adjudication.review.reads_sheet import SheetRow, Subjects, read_sheet, value_of, with_known_ids
from adjudication.review.refreshing import new_question, refresh_stale
from adjudication.review.submitting import source_in
from adjudication.trajectories.runs import published_runs
from cases.formats.case_ids import CaseIds, number_in
from cases.formats.encodings import decoding
from cases.revisions import benchmark_of, mark_changed, published_cases
from projects import audit
from projects.bulk_rows import insert_copies
from projects.membership import add_member
from projects.models import Member, Project, Role
from projects.namesakes import goes_by, may_be_one_person
from projects.progress import Progress, in_batches, silent
from projects.protocols import current_protocol
from projects.purged_text import PurgedTexts, Renaming, purged_texts
from projects.transactions import snapshot, writing
from projects.versions import require_seen
from scoring.digests import digest
from scoring.errors import InputError
from scoring.gold import Provenance
from scoring.text import normalise
from scoring.values import Value
from scoring.wording import count_of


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
    is_by_definition: bool


class _PlannedRow(NamedTuple):
    row: SheetRow
    case_id: int
    member: Member | None
    account: str
    person: str
    key: QuestionKey
    value: Value | None
    flags: list[str]
    confirms: bool | None

    def says(self, value: Value | None, flags: Sequence[str]) -> bool:
        if self.value is None or value is None:
            return self.value is value
        same = self.row.kind.value_type.identity
        return same(self.value) == same(value) and set(self.flags) == set(flags)


def import_reads(
    project: Project, path: Path, *, encoding: str = "", by: Member | None = None, progress: Progress = silent
) -> dict[str, Any]:
    report = _import_sheet(project, path, encoding, by, progress)
    # Only now, so that the sheet's rows are no longer in memory.
    refresh_stale(project, progress)
    return report


def _import_sheet(
    project: Project, path: Path, encoding: str, by: Member | None, progress: Progress
) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a CSV, TSV or xlsx file.")
    purges = audit.purge_count(project)
    with decoding(encoding) as decodings:
        rows = read_sheet(path.read_bytes(), path.name, benchmark_of(project).questions_by_name)
    ids = CaseIds(set(published_cases(project).values_list("key", flat=True)))
    rows = with_known_ids(rows, ids)
    purged = purged_texts(project)
    # By the rows as they came, so that the sheet is still known after a purge.
    rows_digest, rows = _digest_of(rows), _cleaned(rows, project, purged)
    report = _import(project, path, rows, rows_digest, purges, by, progress)
    report["warnings"] = [*ids.warnings(path.name), *report["warnings"], *purged.warnings]
    texts = (text for row in rows for text in (row.person, row.subject, row.value, row.note))
    return decodings.added_to(report, texts, is_blind=bool(by and by.is_reader))


def _digest_of(rows: list[SheetRow]) -> str:
    return digest(
        [
            (row.case_id, row.kind.name, row.is_ruling, *map(normalise, (row.person, row.subject, row.value)))
            for row in rows
        ]
    )


def _cleaned(rows: list[SheetRow], project: Project, purged: PurgedTexts) -> list[SheetRow]:
    """A reader's name stays, as in a purge."""
    if not project.purged_texts.exists():
        return rows
    case_key = cache(Renaming(project, purged, set(project.cases.values_list("key", flat=True))))
    run_names = set(project.runs.values_list("name", flat=True))
    run_name, text = cache(Renaming(project, purged, run_names)), cache(purged.cleaned)

    def subject(cell: str) -> str:
        run, bar, turn = cell.partition("|")
        return f"{name} {bar}{turn}".strip() if (name := run_name(run.strip())) in run_names else text(cell)

    return [
        row._replace(
            case_id=case_key(row.case_id),
            subject=subject(row.subject),
            value=text(row.value),
            note=text(row.note),
        )
        for row in rows
    ]


def _import(
    project: Project,
    path: Path,
    rows: list[SheetRow],
    rows_digest: str,
    purges: int,
    by: Member | None,
    progress: Progress,
) -> dict[str, Any]:
    earlier = ReadsImport.objects.filter(project=project, rows_digest=rows_digest)
    # Without this, an old sheet would undo later amendments, or grade against a later reference.
    if earlier.exists():
        return _report([], [f"{path.name} has been imported before."])

    with snapshot():
        plan = _planned(project, rows, progress)
        people = plan.known_people()
        own_work, grounds = _last_ids(member__in=people), plan.grounds()

    with writing(project):
        if earlier.exists():
            return _report([], [f"{path.name} has been imported before."])
        purged = "An identifier was purged meanwhile, so nothing was imported. Import again."
        require_seen(purges, audit.purge_count(project), purged)
        submitted = f"Someone named in {path.name} submitted a read during the import. Import again."
        require_seen(own_work, _last_ids(member__in=people), submitted)
        if plan.grounds() != grounds:
            # Under the lock this time, or a busy project could overtake it for ever.
            plan = _planned(project, rows, silent)
        report = _report(plan.planned, plan.warnings)
        if plan.planned:
            _store_reads(
                ReadsImport.objects.create(project=project, rows_digest=rows_digest, imported_by=by),
                plan.planned,
            )
            audit.record(project, by, "reads.imported", f"Imported a spreadsheet: {report['summary']}")
    return report


def _report(planned: list[_PlannedRow], warnings: list[str]) -> dict[str, Any]:
    rulings = sum(each.row.is_ruling for each in planned)
    answers = len(planned) - rulings
    summary = f"{count_of(answers, 'new answer')} and {count_of(rulings, 'new ruling')}."
    return {"answers": answers, "rulings": rulings, "warnings": warnings, "summary": summary}


def _last_ids(**chosen: object) -> list[object]:
    return [model.objects.filter(**chosen).aggregate(Max("pk")) for model in (Answer, Ruling)]


# Planning.


@dataclass
class _ImportPlan:
    """Works out what the rows add, touching nothing."""

    project: Project
    rows: list[SheetRow]
    planned: list[_PlannedRow] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    by_definition: list[SheetRow] = field(default_factory=list)
    newcomers: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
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
        self.run_names = dict(published_runs(self.project).values_list("number", "name"))
        written = self.project.cases.filter(authors__isnull=False)
        self.authors = set(written.values_list("pk", Coalesce("authors__same_as", "authors")))

    def known_people(self) -> list[Member]:
        return [author.member for author in self.people.values() if author.member]

    def grounds(self) -> list[object]:
        """What it rests on: the cases, runs and protocol, the team, and the judgements that make gold."""
        cases = self.project.cases.values_list("pk", "change_count")
        judged = [
            model.objects.filter(question__case__project=self.project)
            .values_list("question__case")
            .annotate(Max("pk"))
            for model in (Answer, Ruling)
        ]
        return [
            *({pk: last for pk, last in rows if pk in self.rows_by_case} for rows in (cases, *judged)),
            self.project.protocols.count(),
            list(self.project.members.values_list("pk", "name", "user", "same_as")),
        ]

    def add_case(self, case_id: int, case_data: CaseData) -> None:
        """Case questions go first, so that grades attach to the reference as it then stands."""
        new: list[_PlannedRow] = []
        for phase in ("case", "trajectory"):
            if rows := [row for row in self.rows_by_case[case_id] if row.kind.phase == phase]:
                case_data = _with_rows(case_data, new)
                new = self._new_rows(case_id, case_data, rows)
                self._check_independence(case_data, new)
                self.planned += new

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
            self.warnings.append(f"“{row.person}” is new, and becomes a member who cannot sign in.")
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

    def _new_rows(self, case_id: int, case_data: CaseData, rows: list[SheetRow]) -> list[_PlannedRow]:
        gold = _gold_for(case_data, {row.kind.name for row in rows})
        subjects = Subjects(gold, self.run_names)
        meanings: dict[tuple[str, str, str, bool], _Meaning] = {}
        # A reader's rows on a question, or all the rulings on it, in the order of the file.
        chains: dict[tuple[QuestionKey, str | None], list[_PlannedRow]] = defaultdict(list)
        for row in rows:
            cells = row.kind.name, row.subject, row.value, row.is_ruling
            if (meant := meanings.get(cells)) is None:
                meant = meanings[cells] = _meaning_of(row, gold, subjects)
            if meant.is_by_definition:
                self.by_definition.append(row)
            author = self.people[normalise(row.person)]
            each = _PlannedRow(row, case_id, *author, meant.key, meant.value, meant.flags, meant.confirms)
            chains[meant.key, None if row.is_ruling else author.person].append(each)

        stored: dict[tuple[QuestionKey, str | None], list[AnswerData]] = defaultdict(list)
        for entry in (entry for entry in case_data.answers if entry.purpose == "primary"):
            stored[entry.question, entry.person].append(entry)
        for entry in case_data.rulings:
            stored[entry.question, None].append(entry)
        return [
            each for link, chained in chains.items() for each in self._news(chained, stored.get(link, ()))
        ]

    def _news(self, rows: list[_PlannedRow], stored: Sequence[AnswerData]) -> list[_PlannedRow]:
        """The rows that come after what is stored. A sheet that has grown still holds its old rows."""
        if len(rows) == 1 and not stored:
            return rows
        last = rows[-1]
        current = [*stored[-1:]]
        if stored and not stored[-1].imported_by:
            # What was changed in the reading room outlives the row that it replaced.
            current += [entry for entry in stored if entry.imported_by][-1:]
        news: list[_PlannedRow] = []
        for each in rows:
            if any(each.says(entry.value, entry.flags) for entry in current):
                news = []
            elif not (news and each.says(news[-1].value, news[-1].flags)):
                news.append(each)
        if news and (stored or len(news) > 1):
            self.warnings.append(
                f"{last.row.place} supersedes an earlier {'ruling' if last.row.is_ruling else 'answer'}."
            )
        return news

    def _check_independence(self, case_data: CaseData, new: list[_PlannedRow]) -> None:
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


def _gold_for(case_data: CaseData, named: set[str]) -> CaseGold:
    """Without listing subjects that neither these kinds of row nor any stored answer need to be found."""
    needed = named | {entry.kind for entry in (*case_data.answers, *case_data.rulings)}
    unlisted = {
        kind.name
        for kind in case_data.record.benchmark.questions
        if kind.phase == "trajectory" and (kind.free_subject or kind.name not in needed)
    }
    return derive(case_data, known=dict.fromkeys(unlisted, ()))


def _meaning_of(row: SheetRow, gold: CaseGold, subjects: Subjects) -> _Meaning:
    kind, subject = row.kind, subjects.named_in(row)
    value, flags = value_of(row, gold, subject)
    return _Meaning(
        QuestionKey(kind.name, subject, gold.bases[kind.name]),
        value,
        flags,
        confirms(kind, gold.data.record, subject, value),
        kind.by_definition(gold.reference, subject) is not None,
    )


def _with_rows(case_data: CaseData, new: list[_PlannedRow]) -> CaseData:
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
        )
        (rulings if each.row.is_ruling else answers).append(entry)
    return replace(case_data, answers=tuple(answers), rulings=tuple(rulings))


def _planned(project: Project, rows: list[SheetRow], progress: Progress) -> _ImportPlan:
    plan = _ImportPlan(project, rows)
    for some in in_batches(list(plan.rows_by_case), 5, "Checking answers", progress):
        cases_data = load_case_data(project, some, with_verdicts=False)
        for case_id in some:
            plan.add_case(case_id, cases_data[case_id])
    if plan.by_definition:
        plan.warnings.append(
            f"{plan.by_definition[0].place}: the reference itself and padding are graded by definition. "
            f"Kept, but not counted: {count_of(len(plan.by_definition), 'such row')}."
        )
    return plan


# Storing.


def _store_reads(sheet: ReadsImport, planned: list[_PlannedRow]) -> None:
    """Call this inside ``writing``. The questions' cached states catch up afterwards."""
    members = _members(sheet.project, planned)
    by_case = [list(rows) for _, rows in groupby(planned, key=lambda each: each.case_id)]
    # A few cases at a time, which bounds the memory.
    for some in in_batches(by_case, 50, "", silent):
        _store(sheet, list(chain.from_iterable(some)), members)
    if uploader := sheet.imported_by:
        others = {(each.case_id, Phase(each.row.kind.phase)) for each in planned if each.member != uploader}
        record_handling(uploader, others)
    mark_changed(sheet.project, {each.case_id for each in planned})


def _store(sheet: ReadsImport, planned: list[_PlannedRow], members: dict[str, Member]) -> None:
    project, case_ids = sheet.project, {each.case_id for each in planned}
    questions = _questions(planned, case_ids)
    common = {
        "imported_in": sheet,
        "source": source_in(project, Provenance.IMPORTED),
        "protocol_version": current_protocol(project).version,
    }
    exposed = set(Exposure.objects.filter(case__in=case_ids).values_list("member", "case", "of"))
    # Rows that say the same share one instance.
    instances: dict[tuple[object, ...], Answer | Ruling] = {}

    def judgement(each: _PlannedRow, member: Member, *, corrects: bool) -> Answer | Ruling:
        row = each.row
        saw_others = corrects and (member.pk, each.case_id, ANSWERS_OF[Phase(row.kind.phase)]) in exposed
        said = (repr(each.value), row.note, row.is_ruling, each.confirms, *each.flags)
        if (made := instances.get(same := (each.account, corrects, saw_others, *said))) is None:
            fields: dict[str, Any] = {"member": member, "value": each.value, "flags": each.flags, **common}
            if row.is_ruling:
                made = Ruling(reason=row.note or "The spreadsheet gives no reason.", **fields)
            else:
                fields |= {"reason": "Corrected in a spreadsheet." if corrects else ""}
                made = Answer(note=row.note, confirms=each.confirms, independent=not saw_others, **fields)
            instances[same] = made
        return made

    # Each round takes one link of every chain, since a correction needs the id of what it supersedes.
    waiting = planned
    while waiting:
        latest, later = _latest({each.case_id for each in waiting}), []
        taken: set[tuple[int, int | None]] = set()
        rows: dict[type[Model], list[tuple[Model, tuple[int, int | None]]]] = {Answer: [], Ruling: []}
        for each in waiting:
            question, member = questions[each.case_id, each.key], members[each.account]
            link = (question, None if each.row.is_ruling else member.pk)
            if link in taken:
                later.append(each)
                continue
            taken.add(link)
            made = judgement(each, member, corrects=link in latest)
            rows[type(made)].append((made, (question, latest.get(link))))
        for model, copies in rows.items():
            insert_copies(model, ("question", "supersedes"), copies)
        waiting = later

    # Whoever gave more than a first impression has seen the reference.
    read = {(each.account, each.case_id) for each in planned if each.row.kind.makes_gold}
    saw = {(members[account].pk, case) for account, case in read}
    exposures = [
        Exposure(member_id=member, case_id=case, of=ExposureType.REFERENCE) for member, case in sorted(saw)
    ]
    Exposure.objects.bulk_create(exposures, ignore_conflicts=True)


def _latest(case_ids: set[int]) -> dict[tuple[int, int | None], int]:
    """The ids of each member's last answer on a question, and of its last ruling."""
    answers = Answer.objects.filter(question__case__in=case_ids, purpose=Purpose.PRIMARY).order_by("pk")
    rulings = Ruling.objects.filter(question__case__in=case_ids).order_by("pk")
    latest: dict[tuple[int, int | None], int] = {
        (q, m): pk for q, m, pk in answers.values_list("question", "member", "pk")
    }
    return latest | {(question, None): pk for question, pk in rulings.values_list("question", "pk")}


def _members(project: Project, planned: list[_PlannedRow]) -> dict[str, Member]:
    members = {each.account: each.member for each in planned if each.member}
    for account in dict.fromkeys(each.account for each in planned if not each.member):
        rows = [each.row for each in planned if each.account == account]
        roles = {Role.ADJUDICATOR if row.is_ruling else Role.READER for row in rows}
        members[account] = add_member(project, name=rows[0].person, roles=roles)
    return members


def _questions(planned: list[_PlannedRow], case_ids: set[int]) -> dict[tuple[int, QuestionKey], int]:
    stored = Question.objects.filter(case__in=case_ids).values_list("pk", "case", "kind", "subject", "basis")
    known = {(case, QuestionKey(kind, subject, basis)): pk for pk, case, kind, subject, basis in stored}
    missing = {
        (each.case_id, each.key): each.row.kind.phase
        for each in planned
        if (each.case_id, each.key) not in known
    }
    created = Question.objects.bulk_create(new_question(*place, phase) for place, phase in missing.items())
    return known | {(question.case_id, question.key): question.pk for question in created}
