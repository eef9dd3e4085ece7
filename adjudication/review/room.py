"""All that the reading room shows for one read. What is not built here never reaches a reader."""

from dataclasses import dataclass
from itertools import chain, repeat
from string import ascii_uppercase
from typing import Any

from adjudication.review.derivation.kind import Kind
from adjudication.review.derivation.labels import LOCALIZED_DIAGNOSIS, CaseGold
from adjudication.review.differences import Part, marked_lines
from adjudication.review.dossiers import gold_for_room
from adjudication.review.masking import Mask, name_mask
from adjudication.review.models import Answer, Phase, Purpose, Question, Read
from adjudication.review.room_marks import in_secret_order, marking, readers_marks
from adjudication.review.sittings import Placed, arrange
from adjudication.review.timelines import timeline
from adjudication.review.unit_titles import unit_titles
from cases.records import CaseRecord
from scoring.gold import State
from scoring.text import normalise
from scoring.values import Choice, Grade, Text, UnitOrChoice, Value

# After the digits come the letters that neither the room nor the viewer uses, and then Shift with a letter.
# E escalates a dispute, with or without Shift.
OPTION_KEYS = (*"1234567890opqtyz", *(f"⇧{letter}" for letter in ascii_uppercase if letter != "E"))


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    hint: str = ""
    key: str = ""
    proposed: bool = False


@dataclass(frozen=True)
class ReadersAnswer:
    reader: str
    key: str
    value: Value | None
    lines: list[list[Part]]
    note: str
    flags: dict[str, str]


@dataclass(frozen=True)
class Step:
    id: int
    basis: str
    kind: Kind
    title: str
    subject: list[str]
    # The viewer's pane for this question, and the letter of its trajectory.
    pane: str
    letter: str
    options: list[Option]
    proposal: Value | None
    answers: list[ReadersAnswer]
    why_here: str
    # None unless it is a dispute before its adjudicator.
    moves_score: bool | None
    same_meaning: Value | None


def room_context(read: Read, only: list[Question] | None = None) -> dict[str, Any]:
    case = gold_for_room(read.case, with_trajectories=read.phase == Phase.TRAJECTORY)
    mask = name_mask(read.member.project)
    placed, attempts = arrange(case, only or list(read.questions.all()), seed=read.pk.hex)
    if read.is_ruling:
        placed.sort(key=lambda each: not each.question.moves_score)
    readers, answers = _readers_answers(read, case, placed) if read.is_ruling else ([], {})
    shown = _as_it_stands(case, placed) if read.phase == Phase.CASE else case.reference
    steps = [_step(each, case, mask, answers.get(each.question.pk, []), read.is_ruling) for each in placed]
    return {
        "read": read,
        "case": shown,
        "rubrics": {
            "Diagnosis rubric": shown.rubric("diagnosis"),
            "Location rubric": shown.rubric("location"),
        },
        "is_proposal": read.phase == Phase.CASE and shown == case.dossier.record,
        "units": shown.evidence,
        "titles": unit_titles(shown.evidence),
        "steps": steps,
        "timelines": [timeline(letter, attempt, mask) for letter, attempt in attempts.items()],
        "instructions": case.dossier.protocol.instructions,
        "marking": marking(read) if read.phase == Phase.CASE else None,
        "state": {
            "draft": read.draft,
            "side": shown.site.side,
            "marks": readers_marks(read, shown, readers),
            "answers": {
                id_: [{"value": a.value, "flags": list(a.flags)} for a in given]
                for id_, given in answers.items()
            },
        },
    }


def _as_it_stands(case: CaseGold, placed: list[Placed]) -> CaseRecord:
    """The proposal, with the settled parts of the localized diagnosis that this read does not ask.

    Need and order are judged for the diagnosis that stands, but no answer to come is given away.
    """
    record = case.dossier.record
    for name in set(LOCALIZED_DIAGNOSIS) - {each.question.kind for each in placed}:
        label = case.labels[name, ""]
        if label.gold.state.settled and label.gold.value != label.kind.proposal(record):
            record = label.kind.apply(record, "", label.gold.value)
    return record


def _step(placed: Placed, case: CaseGold, mask: Mask, answers: list[ReadersAnswer], is_ruling: bool) -> Step:
    kind, subject, gold = placed.label.kind, placed.subject, placed.label.gold
    record = case.dossier.record
    titles = unit_titles(record.evidence)
    is_unit = kind.phase == "case" and subject.id in titles
    text = titles[subject.id] if is_unit else mask(subject.text)
    parts = text.split("|") if kind.name in ("location_grade", "differential_grade") else [text]
    proposal = kind.proposal(record)
    title = f"{kind.title}: {text}" if is_unit else text or kind.title
    return Step(
        id=placed.question.pk,
        basis=placed.question.basis,
        kind=kind,
        title=f"{placed.letter} · {kind.title}" if placed.letter else title,
        subject=[part.strip() for part in parts if part.strip()],
        pane=f"{placed.letter}{subject.turn}" if placed.letter else subject.id if is_unit else "",
        letter=placed.letter,
        options=_options(kind, case.reference if kind.phase == "trajectory" else record, proposal),
        proposal=proposal,
        answers=answers,
        why_here=(gold.objection or _WHY_HERE[gold.state]) if is_ruling and placed.label.asked else "",
        moves_score=placed.question.moves_score if is_ruling and gold.state == State.DISPUTED else None,
        same_meaning=_common_wording(kind, answers, proposal),
    )


def _common_wording(kind: Kind, answers: list[ReadersAnswer], proposal: str | None) -> str | None:
    """What gold is if the adjudicator finds that the readers' wordings mean the same."""
    wordings = [answer.value for answer in answers if answer.value]
    if not isinstance(kind.value_type, Text) or len(set(map(normalise, wordings))) < 2:
        return None
    return proposal if proposal and normalise(proposal) in map(normalise, wordings) else min(wordings)


_WHY_HERE = {
    State.DISPUTED: "",
    State.OPEN: "No eligible reader is left for this question.",
    State.AGREED: "The readers agree. A ruling overrides them.",
    State.RULED: "There is a ruling already. Yours supersedes it.",
}


def _options(kind: Kind, case: CaseRecord, proposal: Value | None) -> list[Option]:
    scale = kind.scale(case)
    if isinstance(kind.value_type, Grade):
        return [Option(grade, scale[grade], key=grade) for grade in "3210"]
    labels = dict(kind.value_type.labels) if isinstance(kind.value_type, Choice) else {}
    hints = dict(scale)
    if isinstance(kind.value_type, UnitOrChoice):
        titles = unit_titles(case.evidence)
        labels |= {unit.id: titles[unit.id] for unit in case.requestable}
        hints |= {unit.id: f"{unit.key} · {unit.region}".rstrip(" ·") for unit in case.requestable}
    return [
        Option(value, label, hints.get(value, ""), key, value == proposal)
        for key, (value, label) in zip(chain(OPTION_KEYS, repeat("")), labels.items(), strict=False)
    ]


def _readers_answers(
    read: Read, case: CaseGold, placed: list[Placed]
) -> tuple[list[int], dict[int, list[ReadersAnswer]]]:
    """The readers in the order of their numbers, and their answers by question."""
    found = Answer.objects.filter(question__reads=read, purpose=Purpose.PRIMARY).order_by("pk")
    latest = {(answer.question_id, answer.member_id): answer for answer in found}
    readers = in_secret_order(read, {member for _, member in latest})
    blind = read.member.answers.filter(question__reads=read, purpose=Purpose.PRE_RULING)
    own = {answer.question_id: answer for answer in blind.order_by("pk")}
    by_question = {}
    for each in placed:
        kind = each.label.kind
        given = [
            (f"Reader {n}", latest[each.question.pk, m])
            for n, m in enumerate(readers, 1)
            if (each.question.pk, m) in latest
        ]
        if mine := own.get(each.question.pk):
            given.append(("You, blind" if mine.independent else "You, beforehand", mine))
        values = [answer.value for _, answer in given if answer.value is not None]
        by_question[each.question.pk] = [
            ReadersAnswer(
                reader=name,
                key="abcdefg"[index : index + 1],
                value=answer.value,
                lines=[]
                if answer.value is None
                else marked_lines(kind, answer.value, values, case.dossier.record),
                note=answer.note,
                flags={flag: kind.flags[flag] for flag in answer.flags},
            )
            for index, (name, answer) in enumerate(given)
        ]
    return readers, by_question
