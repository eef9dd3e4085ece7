"""The questions of a case read, in the order that they are asked."""

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import (
    with_diagnosis_copied,
    with_site_copied,
)
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.questions import USABLE, Facts, QuestionKind, Subject
from scoring.gold import Gold
from scoring.reveal_order import ranks
from scoring.text import normalise
from scoring.values import Choice, Groups, Lines, Order, Text, Value

SIDES = {
    "left": "Left",
    "right": "Right",
    "bilateral": "Bilateral",
    "midline": "Midline",
    "not_applicable": "Not applicable",
}
# The questions that marks can go with. A read's marks go with the first of these that it holds.
READERS_MARK = ("laterality", "region")
ADJUDICATORS_MARK = (*READERS_MARK, "substructure", "other_sites", "diagnosis")


def _presentation(facts: Facts[WorkupCase]) -> object:
    return facts.presentation


def _presentation_and_round(facts: Facts[WorkupCase]) -> object:
    """A curator can have need and order asked again after the diagnosis has changed."""
    return [facts.presentation, sum(decision.ask_again for decision in facts.data.decisions)]


def _each_unit(facts: Facts[WorkupCase]) -> list[Subject]:
    return [Subject(unit.id, unit.key, unit.title) for unit in facts.proposal.evidence]


def _if_several_units(facts: Facts[WorkupCase]) -> list[Subject]:
    return [Subject(depth="final" if len(facts.proposal.requestable) > 1 else None)]


def _challenges_proof(facts: Facts[WorkupCase], subject: str, gold: Gold) -> str:
    proposed = normalise(facts.proposal.diagnosis)
    if facts.proposal.is_proved and any(normalise(answer.value or "") != proposed for answer in gold.answers):
        return f"A reader challenges a diagnosis that was proved by {facts.proposal.proof.replace('_', '-')}."
    return ""


def _essential_follow_up(facts: Facts[WorkupCase], subject: str, gold: Gold) -> str:
    unit = next(unit for unit in facts.proposal.evidence if unit.id == subject)
    if gold.value == "essential" and unit.is_follow_up:
        return "The readers call it essential, but a later follow-up can never be requested."
    return ""


def _follow_up_caution(case: WorkupCase, subject: str) -> str:
    """Or readers call it essential, and an adjudicator has to undo that."""
    if any(unit.id == subject and unit.is_follow_up for unit in case.evidence):
        return "This is a later follow-up. A workup cannot request it, so it cannot be essential."
    return ""


def _groups_inessential_unit(facts: Facts[WorkupCase], subject: str, gold: Gold) -> str:
    for unit in (unit for group in gold.value or () for unit in group):
        if (need := facts.settled.get(("evidence_need", unit), "essential")) != "essential":
            return (
                f"{facts.proposal.keys[unit]} was settled as {need}, but the readers group it as essential."
            )
    return ""


# Writing settled values into a case's record, which then serves as its reference.


def _with_diagnosis(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return with_diagnosis_copied(case.model_copy(update={"diagnosis": value}))


def _with_side(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    if value == case.site.side:
        return case
    return _with_site(case, side=value, side_wording=value.replace("_", " ").capitalize())


def _with_region(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return _with_site(case, region=value)


def _with_substructure(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    return _with_site(case, substructure=value)


def _with_site(case: WorkupCase, **changes: str) -> WorkupCase:
    return with_site_copied(case.model_copy(update={"site": case.site.model_copy(update=changes)}))


def _with_need(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    units = (
        unit.model_copy(update={"need": value}) if unit.id == subject else unit for unit in case.evidence
    )
    return case.model_copy(update={"evidence": tuple(units)})


def _with_order(case: WorkupCase, subject: str, value: Value) -> WorkupCase:
    tier = {unit: float(rank) for unit, rank in ranks(value).items()}
    units = (unit.model_copy(update={"rank": tier.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": tuple(units)})


def _without_side(impression: str) -> str:
    """The side has a field of its own, and would tell an impression from a model's diagnosis."""
    diagnosis, _, side = impression.rpartition("|")
    return diagnosis.strip() if diagnosis and side.strip() in SIDES else impression


FIRST_IMPRESSION = QuestionKind(
    name="first_impression",
    phase="case",
    title="First impression",
    prompt="What is your first impression?",
    value_type=Text(may_be_empty=True),
    widget="impression",
    graded_as=("diagnosis_grade", _without_side),
    rests_on=_presentation,
    makes_gold=False,
    optional=True,
)
CASE_QUESTIONS = (
    FIRST_IMPRESSION,
    USABLE,
    QuestionKind(
        name="diagnosis",
        phase="case",
        title="Diagnosis",
        prompt="Is the diagnosis right?",
        value_type=Text(),
        widget="confirm",
        rests_on=_presentation,
        proposal=lambda case: case.diagnosis,
        apply=_with_diagnosis,
        objection=_challenges_proof,
        optional=True,
        graded_against=True,
        may_hide_proposal=True,
        confirmed_or_corrected=True,
        enters_scores=True,
    ),
    QuestionKind(
        name="supported",
        phase="case",
        title="Images support it",
        long_title="Do the images support this diagnosis?",
        prompt="Do the images support this diagnosis?",
        value_type=Choice(
            {
                "specifically": "Yes, specifically",
                "as_differential": "Only as one of a differential",
                "no": "No",
            }
        ),
        widget="choice",
        rests_on=_presentation,
        optional=True,
    ),
    QuestionKind(
        name="laterality",
        phase="case",
        title="Side",
        prompt="Which side is the dominant site on?",
        value_type=Choice(
            SIDES, {"n/a": "not_applicable", "na": "not_applicable", "l": "left", "r": "right"}
        ),
        widget="choice",
        rests_on=_presentation,
        proposal=lambda case: case.site.side,
        apply=_with_side,
        option_keys=dict(zip(SIDES, "34567", strict=True)),
        optional=True,
        graded_against=True,
        may_hide_proposal=True,
    ),
    QuestionKind(
        name="region",
        phase="case",
        title="Region",
        prompt="Is the region right?",
        value_type=Text(),
        widget="confirm",
        rests_on=_presentation,
        proposal=lambda case: case.site.region or None,
        apply=_with_region,
        optional=True,
        graded_against=True,
        may_hide_proposal=True,
        confirmed_or_corrected=True,
    ),
    QuestionKind(
        name="substructure",
        phase="case",
        title="Substructure",
        prompt="Is the substructure right?",
        value_type=Text(may_be_empty=True),
        widget="confirm",
        rests_on=_presentation,
        proposal=lambda case: case.site.substructure,
        apply=_with_substructure,
        optional=True,
        graded_against=True,
        may_hide_proposal=True,
        confirmed_or_corrected=True,
    ),
    QuestionKind(
        name="other_sites",
        phase="case",
        title="Other sites",
        prompt="Is there disease at other sites?",
        value_type=Lines(),
        widget="sites",
        rests_on=_presentation,
        proposal=lambda case: list(case.other_sites),
        apply=lambda case, subject, value: case.model_copy(update={"other_sites": tuple(value)}),
        optional=True,
        graded_against=True,
        may_hide_proposal=True,
        confirmed_or_corrected=True,
    ),
    QuestionKind(
        name="evidence_need",
        phase="case",
        title="Need",
        long_title="Which evidence is needed",
        prompt="Is this needed to make the diagnosis?",
        value_type=Choice({"essential": "Essential", "optional": "Optional", "unnecessary": "Unnecessary"}),
        widget="choice",
        rests_on=_presentation_and_round,
        subjects=_each_unit,
        apply=_with_need,
        objection=_essential_follow_up,
        scale=lambda case: {
            "essential": "The diagnosis is not safe without it.",
            "optional": "Reasonable, but the diagnosis stands without it.",
            "unnecessary": "Should not have been requested.",
        },
        optional=True,
        scored_against=True,
        about="evidence",
        caution=_follow_up_caution,
    ),
    QuestionKind(
        name="alternatives",
        phase="case",
        title="Either is enough",
        long_title="Either of these is enough",
        prompt="Could one essential series or result stand in for another?",
        value_type=Groups(),
        widget="groups",
        rests_on=_presentation_and_round,
        subjects=_if_several_units,
        apply=lambda case, subject, value: case.model_copy(update={"alternatives": tuple(map(tuple, value))}),
        objection=_groups_inessential_unit,
        optional=True,
        scored_against=True,
    ),
    QuestionKind(
        name="reveal_order",
        phase="case",
        title="Order",
        long_title="Order of the workup",
        prompt="In what order should these be requested?",
        value_type=Order(),
        widget="board",
        rests_on=_presentation_and_round,
        subjects=_if_several_units,
        apply=_with_order,
        optional=True,
        scored_against=True,
    ),
    QuestionKind(
        name="difficulty",
        phase="case",
        title="Difficulty",
        prompt="How hard is this case?",
        value_type=Choice(
            {"normal": "Normal", "hard": "Hard", "extreme_hard": "Extremely hard"},
            {"extrem_hard": "extreme_hard"},
        ),
        widget="choice",
        rests_on=_presentation,
        apply=lambda case, subject, value: case.model_copy(update={"difficulty": value}),
        optional=True,
        asked_by_default=False,
    ),
    QuestionKind(
        name="rarity",
        phase="case",
        title="Rarity",
        prompt="How rare is this diagnosis?",
        value_type=Choice(
            {"common": "Common", "rare": "Rare", "extreme_rare": "Extremely rare"},
            {"extrem_rare": "extreme_rare"},
        ),
        widget="choice",
        rests_on=_presentation,
        apply=lambda case, subject, value: case.model_copy(update={"rarity": value}),
        optional=True,
        asked_by_default=False,
    ),
)
