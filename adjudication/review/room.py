"""All that the reading room shows for one read. What is not built here never reaches a reader."""

import json
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cache
from string import ascii_uppercase
from typing import Any

from adjudication.gold.case_data import NOT_ASKED
from adjudication.gold.labels import CaseGold, Label
from adjudication.gold.questions import USABLE, QuestionKind, picture_of
from adjudication.review.blinding.identifiers import IdentifierMask, identifier_mask
from adjudication.review.blinding.later_turns import all_in_sight, in_sight, locked_questions, record_shown
from adjudication.review.blinding.masking import name_mask
from adjudication.review.box_words import has_boxes, how_boxes_differ, in_words
from adjudication.review.disputes import MarkedText, dispute_versions, marked_lines, sitting_version
from adjudication.review.linked_accounts import latest_by_person
from adjudication.review.marks import in_secret_order, marking, readers_marks
from adjudication.review.measurements import MEASURED, MOST_MEASUREMENTS, measured_part, measurements_in
from adjudication.review.models import Answer, Phase, Purpose, Question, Read, Ruling
from adjudication.review.panes import Mask, panes_of, titles_in, unit_titles
from adjudication.review.replies import Draft, merge_drafts, with_rivals
from adjudication.review.room_gold import gold_to_show
from adjudication.review.sittings import PlacedQuestion, usable_after_looking
from adjudication.trajectories.records import LesionPoint
from cases.models import Case
from cases.records import BaseCase
from projects.protocols import current_protocol
from scoring.gold import State
from scoring.highlights import Highlights, supported_by
from scoring.own_values import Several
from scoring.text import normalise
from scoring.values import Choice, Grade, Text, UnitOrChoice, Value

# After the digits come the letters that neither the room nor the viewer uses, and then Shift with a letter.
OPTION_KEYS = (*"1234567890o", *(f"⇧{letter}" for letter in ascii_uppercase))
# Wherever something is proposed, 1 confirms it and 2 begins a correction. Neither may choose anything else.
_YES_AND_NO = ("1", "2")
_READER = "Reader"
# Of a lead's options, more than this many are set in two columns.
_MOST_IN_A_COLUMN = 9
_LEADING_DIGIT = re.compile(r"[0-9](?![.,]?\w)")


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
    lines: list[list[MarkedText]]
    note: str
    flags: dict[str, str]


@dataclass(frozen=True)
class RoomStep:
    id: int
    basis: str
    kind: QuestionKind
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
    # The proposal's wording, where readers who never saw it may only have put it in other words.
    same_as_proposal: Value | None = None
    # Running text that goes with the subject.
    context: str = ""
    # What this reader chose before they saw the key.
    blind_answer: str = ""
    # Whole values that one key gives, as JSON, by key and label.
    shortcuts: Sequence[tuple[str, str, str]] = ()
    # For an adjudicator, the version of the answers and rulings that are shown.
    dispute: str = ""
    # The hash of the picture that it is about.
    image: str = ""
    # It has a pane of its own.
    point: LesionPoint | None = None
    # For a follow-up to another step: that one's id, and the answer that calls for it.
    only_if: tuple[int, str] | None = None

    @property
    def lists(self) -> str:
        """What its options are, where they may be many and so are set closer."""
        if self.kind.own and len(self.options) > _MOST_IN_A_COLUMN:
            return "many"
        return (
            "evidence"
            if isinstance(self.kind.value_type, UnitOrChoice)
            else "own"
            if self.kind.choices
            else ""
        )


def unaided_page(read: Read, questions: list[Question]) -> tuple[str, dict[str, Any]]:
    _, context = blind_page(read, questions[0])
    context["step"] = {"kind": {"name": "unaided"}}
    asked = {question.kind for question in questions}
    return panes_of(read.benchmark).first_look.unaided_template, context | {"asked": asked}


def blind_page(read: Read, question: Question) -> tuple[str, dict[str, Any]]:
    """The template and its context: never the record itself, so that no template can show too much."""
    case, kind, panes = (
        read.case.revision.record,
        read.kind(question.kind),
        panes_of(read.benchmark),
    )
    hide = identifier_mask(read.member, read.case)
    context = {
        "read": read,
        "panes": panes,
        "case": {"history": case.history},
        "blind": True,
        **panes.hanging(panes.first_look.evidence(case, question.subject)),
        "titles": unit_titles(case.evidence),
        "basis": question.basis,
        "subject": question.subject,
        "step": {"id": "", "kind": kind, "options": options_of(kind, case, question.subject, hide)},
        "marking": marking(read, read.questions_at_hand),
        "instructions": current_protocol(read.member.project).settings.instructions,
        **panes.first_look.context(case, question.subject),
    }
    return panes.first_look.template, hide.over(context) | _measuring(read, [])


def room_context(read: Read, only: list[Question] | None = None) -> dict[str, Any]:
    asked = read.questions_at_hand
    questions = only or asked
    disputes = dispute_versions(questions) if read.is_ruling else {}
    locked = locked_questions(read, asked)
    case = gold_to_show(read, [*questions, *locked])
    # A revision may have been published since the read was loaded.
    is_current = case.data.revision == read.case.revision.number
    hide = identifier_mask(read.member, read.case if is_current else Case.objects.get(pk=read.case_id))
    model_names = cache(lambda: name_mask(read.member.project))

    @cache
    def mask(text: str) -> str:
        """Before a timeline shortens the text, which could cut a name in two."""
        return text and model_names()(hide(text))

    sight = (all_in_sight if only else in_sight)(read, case, questions, locked)
    record_shown(read, case, sight)
    placed, in_order = sight.placed, sight.trajectories
    if read.is_ruling:
        placed.sort(key=lambda each: not each.question.moves_score)
    else:
        placed = usable_after_looking(placed)
    latest = _latest_answers(read) if read.is_ruling else {}
    readers, answers = _readers_answers(read, case, placed, latest, hide) if read.is_ruling else ([], {})
    # An adjudicator who changes a settled label must see what they are changing.
    open_here = [each.label for each in placed if not (read.is_ruling and each.label.gold.state.settled)]
    shown = _as_it_stands(case, open_here) if read.phase == Phase.CASE else case.reference
    titles = unit_titles(case.data.record.evidence)
    steps = [
        _step(each, case, titles, mask, hide, answers.get(each.question.pk, []), read.is_ruling)
        for each in placed
    ]
    steps = _with_conditions(case, placed, _with_blind_answers(read, placed, steps))
    if read.is_ruling:
        steps = [replace(step, dispute=disputes[step.id]) for step in steps]
    panes = panes_of(read.benchmark)
    timelines = (
        [panes.case_timeline(shown)]
        if panes.case_timeline and not in_order
        else sight.cut(panes.timelines(shown, in_order, mask))
    )
    side = read.benchmark.questions_by_name.get(panes.side_question)
    context: dict[str, Any] = {
        "read": read,
        "panes": panes,
        "case": shown,
        **panes.context(shown),
        "is_proposal": read.phase == Phase.CASE and shown == case.data.record,
        "is_partly_proposal": read.phase == Phase.CASE
        and any(label.kind.graded_against for label in open_here),
        **panes.hanging(shown.evidence),
        "titles": titles_in(shown),
        "steps": steps,
        "flag_keys": {
            flag[0]: label
            for step in steps
            if step.kind.widget == "grade"
            for flag, label in step.kind.flags.items()
        },
        "asks_usable": not read.is_ruling and any(step.kind is USABLE for step in steps),
        # Their captions may still say what physicians have overruled.
        "corrected_findings": {
            unit.id
            for unit, proposed in zip(shown.evidence, case.data.record.evidence, strict=False)
            if unit.findings != proposed.findings
        },
        "sitting_version": sitting_version(read.case.current_id, disputes),
        "timelines": timelines,
        "has_more": sight.has_more,
        "instructions": case.data.protocol.instructions,
        "marking": marking(read, asked) if read.phase == Phase.CASE else None,
        "state": {
            "draft": {},
            "reached": {letter: f"{letter}{turn}" for letter, turn in sight.reached.items()},
            "side": {"question": panes.side_question, "proposed": side.proposal(shown) if side else None},
            "marks": readers_marks(read, shown, readers),
            "answers": {
                id_: [{"value": a.value, "flags": list(a.flags)} for a in given]
                for id_, given in answers.items()
            },
        },
    }
    context = hide.over(context)
    context["state"]["draft"] = _shown_draft(read, placed, hide)
    return context | _measuring(read, _readers_measurements(readers, latest))


def _measuring(read: Read, readers: list[dict[str, Any]]) -> dict[str, Any]:
    draft = merge_drafts(measured_part(read.draft)).get(str(MEASURED))
    state = {"id": MEASURED, "read": str(read.pk), "draft": draft, "most": MOST_MEASUREMENTS}
    return {"measuring": state | {"readers": readers}}


def _shown_draft(read: Read, placed: list[PlacedQuestion], hide: IdentifierMask) -> Draft:
    """Its notes are the reader's own words, and come back as they are."""
    draft = deepcopy(merge_drafts(read.draft))
    kinds = {str(each.question.pk): each.label.kind for each in placed}
    for id_ in draft.keys() & kinds.keys():
        for reply in with_rivals(draft[id_]):
            reply["value"] = hide.value(kinds[id_], reply.get("value"))
    return draft


def _as_it_stands(case: CaseGold, open_here: list[Label]) -> BaseCase:
    """The proposal, with what has settled of the case as a whole, is graded against, and is not open here.

    The other questions are judged for the reference that stands, but no answer to come is given away.
    """
    record, asked = case.data.record, {label.kind.name for label in open_here}
    for label in case.labels.values():
        is_shown = label.kind.graded_against and label.subject.name is None and label.kind.name not in asked
        if is_shown and label.gold.state.settled and label.gold.value != label.kind.proposal(record):
            record = label.kind.apply(record, "", label.gold.value)
    return record


def _step(
    placed: PlacedQuestion,
    case: CaseGold,
    titles: dict[str, str],
    mask: Mask,
    hide: IdentifierMask,
    answers: list[ReadersAnswer],
    is_ruling: bool,
) -> RoomStep:
    kind, subject, gold = placed.label.kind, placed.subject, placed.label.gold
    record = case.data.record
    is_unit = kind.phase == "case" and subject.id in titles
    text = (
        titles[subject.id]
        if is_unit
        else mask(subject.text)
        if subject.trajectory or kind.free_subject
        else subject.text
    )
    parts = text.split("|") if kind.subject_parts else [text]
    proposal = hide.value(kind, kind.proposed(record, subject.id))
    title = f"{kind.title}: {text}" if is_unit or (text and kind.phase == "case") else text or kind.title
    context = ("" if is_ruling else kind.caution(record, subject.id)) or mask(subject.context)
    if is_ruling and subject.trajectory and (decide := panes_of(record.benchmark).deciding.get(kind.name)):
        context = decide(case.reference, subject.trajectory)
    pictured = picture_of(record, subject.id) if kind.about == "picture" else None
    if pictured:
        unit, picture = pictured
        place = f", image {unit.images.index(picture) + 1}" if len(unit.images) > 1 else ""
        # The viewer names it, and a dispute needs the room.
        title, parts = f"{kind.title}: {titles[unit.id]}{place}", []
    elif kind.about == "turn":
        parts = [f"Turn {subject.turn}"]
    elif subject.pane:
        # Its text is a paragraph, so its name stands for it.
        title, parts, context = f"{subject.name} · {kind.title}", [], f"{subject.name}. {text}"
    return RoomStep(
        id=placed.question.pk,
        basis=placed.question.basis,
        kind=kind,
        title=f"{placed.letter} · {kind.title}" if placed.letter else title,
        subject=[part.strip() for part in parts if part.strip()],
        point=subject.point,
        pane=f"point-{placed.question.pk}"
        if subject.point
        else f"{placed.letter}{subject.turn or 1}"
        if placed.letter
        else subject.id
        if is_unit
        else subject.pane,
        letter=placed.letter,
        options=options_of(
            kind, case.reference if kind.phase == "trajectory" else record, subject.id, hide, proposal
        ),
        proposal=proposal,
        answers=answers,
        why_here=_why_here(placed, case, answers) if is_ruling else "",
        moves_score=placed.question.moves_score if is_ruling and gold.state == State.DISPUTED else None,
        same_meaning=_common_wording(kind, answers, proposal),
        same_as_proposal=proposal if is_ruling and _may_be_reworded(placed.label) else None,
        context=context,
        image=pictured[1].sha256 if pictured else "",
        shortcuts=_highlight_shortcuts(answers, proposal) if isinstance(kind.value_type, Highlights) else (),
    )


def options_of(
    kind: QuestionKind, case: BaseCase, subject: str, hide: IdentifierMask, proposal: Value | None = None
) -> list[Option]:
    if kind.own:
        return _own_options(kind)
    scale = kind.scale(case)
    if isinstance(kind.value_type, Grade):
        return [Option(grade, scale[grade], key=grade) for grade in "3210"]
    labels = dict(kind.value_type.labels) if isinstance(kind.value_type, Choice) else {}
    labels |= kind.choices(case, subject) if kind.choices else {}
    hints = dict(scale)
    if isinstance(kind.value_type, UnitOrChoice):
        titles = unit_titles(case.evidence)
        labels |= {unit.id: titles[unit.id] for unit in case.requestable}
        hints |= {unit.id: f"{unit.key} · {unit.region}".rstrip(" ·") for unit in case.requestable}
    taken = {*kind.option_keys.values(), *(() if proposal is None else _YES_AND_NO)}
    free = (key for key in OPTION_KEYS if key not in taken)
    return [
        Option(
            hide.value(kind, value),
            label,
            hints.get(value, ""),
            kind.option_keys.get(value) or next(free, ""),
            hide.value(kind, value) == proposal,
        )
        for value, label in labels.items()
    ]


def _own_options(kind: QuestionKind) -> list[Option]:
    """An option that begins with a digit has that key, so that pressing 1 never answers 0."""
    labels = kind.value_type.labels if isinstance(kind.value_type, Choice | Several) else {}
    # There, 0 is "None of these".
    taken: dict[str, str | None] = {"0": None} if isinstance(kind.value_type, Several) else {}
    for value in filter(_LEADING_DIGIT.match, labels):
        taken.setdefault(value[0], value)
    keys, free = {value: key for key, value in taken.items()}, (k for k in OPTION_KEYS if k not in taken)
    keys |= {value: next(free, "") for value in labels if value not in keys}
    # Beside the key 2, "2 - Limited" need only say "Limited".
    return [Option(v, label.removeprefix(f"{keys[v]} - "), key=keys[v]) for v, label in labels.items()]


def preview_step(kind: QuestionKind, number: int) -> RoomStep:
    """One of the lead's own questions, without a case."""
    return RoomStep(number, "", kind, kind.title, [], "", "", _own_options(kind), None, [], "", None, None)


def _with_conditions(case: CaseGold, placed: list[PlacedQuestion], steps: list[RoomStep]) -> list[RoomStep]:
    ids = {(each.question.kind, each.question.subject): each.question.pk for each in placed}
    return [
        replace(step, only_if=(ids[parent], step.kind.only_if.value))
        if step.kind.only_if and (parent := each.label.parent) and parent in ids
        else replace(step, context=_follows_from(case, each.label) or step.context)
        for each, step in zip(placed, steps, strict=True)
    ]


def _follows_from(case: CaseGold, label: Label) -> str:
    """A follow-up makes little sense without the question before it. Being asked it says no less."""
    if not (label.applies and (condition := label.kind.only_if)):
        return ""
    parent = case.kinds[condition.question]
    answer = parent.value_type.describe(condition.value, {}) if parent.own else condition.value
    return f"The answer to “{parent.prompt}” stands as “{answer}”."


def _highlight_shortcuts(answers: list[ReadersAnswer], proposal: Value | None) -> list[tuple[str, str, str]]:
    given = [answer.value for answer in answers if answer.value is not None]
    offered: list[tuple[str, str, Value]] = [("1", "Just what is proposed", proposal)] if proposal else []
    if len(given) > 1:
        offered.append(("2", "What the readers have in common", supported_by(given, len(given), proposal)))
        offered.append(("3", "All that any reader marked", supported_by(given, 1, proposal)))
    offered.append(("0", "Nothing", []))
    return [(key, label, json.dumps(value)) for key, label, value in offered]


def _with_blind_answers(read: Read, placed: list[PlacedQuestion], steps: list[RoomStep]) -> list[RoomStep]:
    blind = {step.kind.asked_blind_as for step in steps} - {""}
    if not blind:
        return steps
    own = read.answers.filter(question__kind__in=blind)
    chosen = {
        (kind, subject): value
        for kind, subject, value in own.values_list("question__kind", "question__subject", "value")
    }
    return [
        replace(step, blind_answer=chosen.get((step.kind.asked_blind_as, each.subject.id)) or "")
        for each, step in zip(placed, steps, strict=True)
    ]


# What only an adjudicator is shown.


_Latest = dict[tuple[int, int], Answer]


def _latest_answers(read: Read) -> _Latest:
    latest = latest_by_person(read.case, Answer.objects.filter(question__reads=read).select_related("read"))
    return {key: answer for key, answer in latest.items() if NOT_ASKED not in answer.flags}


def _readers_measurements(readers: list[int], latest: _Latest) -> list[dict[str, Any]]:
    """Of just the reads whose answers are shown. An id could follow a person from one dispute to the next."""
    reads = {answer.read: person for (_, person), answer in latest.items() if answer.read}
    return [
        measurement | {"id": None, "reader": number}
        for number, reader in enumerate(readers, 1)
        for read, person in reads.items()
        if person == reader
        for measurement in measurements_in(read.draft)
    ]


def _readers_answers(
    read: Read, case: CaseGold, placed: list[PlacedQuestion], latest: _Latest, hide: IdentifierMask
) -> tuple[list[int], dict[int, list[ReadersAnswer]]]:
    """The readers in the order of their numbers, and their answers by question."""
    readers = in_secret_order(read, {member for _, member in latest})
    blind = read.member.answers.filter(question__reads=read, purpose=Purpose.PRE_RULING)
    has_blind = any(each.purpose == Purpose.PRE_RULING for each in case.data.answers)
    own = {answer.question_id: answer for answer in blind.order_by("pk")} if has_blind else {}
    by_question = {}
    for each in placed:
        kind = each.label.kind
        record = case.reference if kind.choices else case.data.record
        given = [
            (f"{_READER} {n}", latest[each.question.pk, m])
            for n, m in enumerate(readers, 1)
            if (each.question.pk, m) in latest
        ]
        if mine := own.get(each.question.pk):
            given.append(("You, blind" if mine.independent else "You, beforehand", mine))
        values = [answer.value for _, answer in given if answer.value is not None]
        by_question[each.question.pk] = [
            ReadersAnswer(
                reader=name,
                key=_key_to_take(kind, answer.value, index),
                value=hide.value(kind, answer.value),
                lines=[]
                if answer.value is None
                else marked_lines(kind, answer.value, values, record, each.subject.id, hide),
                note=answer.note,
                flags={flag: kind.flags[flag] for flag in answer.flags if flag != NOT_ASKED},
            )
            for index, (name, answer) in enumerate(given)
        ]
    return readers, by_question


def _key_to_take(kind: QuestionKind, value: Value | None, place: int) -> str:
    """Beside lettered options, b would be pressed for option B, and give whatever the second reader said."""
    if kind.option_keys.get("A"):
        return kind.option_keys.get(str(value), "")
    return "abcdefg"[place : place + 1]


def _may_be_reworded(label: Label) -> bool:
    return label.kind.confirmed_or_corrected and label.mode in ("proposal_hidden", "mixed")


def _common_wording(kind: QuestionKind, answers: list[ReadersAnswer], proposal: str | None) -> str | None:
    """What gold is if the adjudicator finds that the readers' wordings mean the same."""
    wordings = [answer.value for answer in answers if answer.value]
    if not isinstance(kind.value_type, Text) or len(set(map(normalise, wordings))) < 2:
        return None
    return proposal if proposal and normalise(proposal) in map(normalise, wordings) else min(wordings)


_WHY_HERE = {
    State.DISPUTED: "",
    State.OPEN: "No eligible reader is left for this question.",
    State.AGREED: "The readers agree. A ruling overrides them.",
}


def _why_here(placed: PlacedQuestion, case: CaseGold, answers: list[ReadersAnswer]) -> str:
    label = placed.label
    if ruling := label.gold.ruling:
        # The page on which Rule was pressed may be older than this ruling.
        value = in_words(label.kind, case.reference, label.subject.id, ruling.value, case.reference.keys)
        reason = Ruling.objects.get(pk=ruling.id).reason
        because = f", because: “{reason}”" if reason else "."
        return f"Yours replaces the present ruling, which is “{value}”{because}"
    if has_boxes(label.kind) and label.gold.state == State.DISPUTED and not label.gold.objection:
        given = (each.value for each in answers if each.reader.startswith(_READER))
        return how_boxes_differ([value for value in given if value is not None])
    return label.gold.objection or (_WHY_HERE[label.gold.state] if label.asked else "")
