"""Readers confirm a referral's urgency, and then rate each model's reason."""

from adjudication.gold.questions import USABLE, QuestionKind, Subject
from scoring.digests import digest
from scoring.values import Choice
from tests.benchmarks.toy.records import URGENCIES


def _reasons(facts):
    """An id names what was said and no model, so runs that say the same share a question."""
    for trajectory in facts.data.trajectories:
        said = trajectory.record
        name = f"reason-{digest(said.urgency, said.reason)[:16]}"
        yield Subject(name, name, said.reason, trajectory=trajectory)


URGENCY = QuestionKind(
    name="urgency",
    phase="case",
    title="Urgency",
    prompt="How soon must this patient be imaged?",
    value_type=Choice(URGENCIES),
    rests_on=lambda facts: facts.presentation,
    proposal=lambda case: case.urgency,
    apply=lambda case, subject, value: case.model_copy(update={"urgency": value}),
    enters_scores=True,
    graded_against=True,
)

REASON = QuestionKind(
    name="reason",
    phase="trajectory",
    title="Reason",
    prompt="Is its reason sound?",
    value_type=Choice({"sound": "Sound", "unsound": "Unsound"}),
    rests_on=lambda facts: [facts.presentation, facts.reference.urgency],
    subjects=_reasons,
    about="trajectory",
)

QUESTIONS = (USABLE, URGENCY, REASON)
