"""The questions of a trajectory read."""

from collections.abc import Iterable, Iterator

from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.impressions import impressions_in
from adjudication.gold.questions import Facts, QuestionKind, Subject, normalised_prose
from scoring.digests import digest
from scoring.protocol import Depth
from scoring.text import is_padding, join_parts, normalise, normalise_parts
from scoring.values import Choice, Grade, UnitOrChoice

DIAGNOSIS_SCALE = {
    "3": "The reference, in any wording.",
    "2": "Nearly: a key qualifier is missing.",
    "1": "Another entry of the reference differential.",
    "0": "Unrelated or absent.",
}
LOCATION_SCALE = {
    "3": "Side, region and substructure right.",
    "2": "Region and side right; substructure missing or imprecise.",
    "1": "Only broadly right, or the wrong side.",
    "0": "Wrong or absent.",
}
LIST_SCALE = {
    "3": "The reference leads, and most of the rest belong to the reference differential.",
    "2": "The reference or a near miss is in it, but rank or coverage is weak.",
    "1": "Some acceptable entries, without the reference.",
    "0": "Mostly off target.",
}


def reference_diagnoses(case: WorkupCase) -> object:
    return [normalise(case.diagnosis), sorted(map(normalise, case.differential))]


def reference_sites(case: WorkupCase) -> object:
    site = case.site
    dominant = [
        site.side or normalise(site.side_wording),
        normalise(site.region),
        normalise(site.substructure),
    ]
    return [dominant, sorted(map(normalise_parts, case.other_sites))]


def localized_diagnosis(case: WorkupCase) -> str:
    """A hash of the diagnosis and its sites, which the rubrics are written for."""
    return digest(normalise(case.diagnosis), reference_sites(case))


def location_subject(trajectory: WorkupTrajectory) -> str:
    return normalise_parts(trajectory.location.line)


def list_subject(trajectory: WorkupTrajectory) -> str:
    return normalise_parts(join_parts(*trajectory.final.diagnoses))


def request_subject(text: str, revealed: Iterable[str]) -> str:
    return join_parts(normalise(text), *sorted(revealed))


def _diagnoses(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        turns, talked = trajectory.record.turns, len(trajectory.record.exchanges)
        for number, turn in enumerate(turns, 1):
            last = number == len(turns)
            depth: Depth = "diagnosis" if last else "standard"
            for entry in turn.differential:
                subject = normalise(entry.diagnosis)
                yield Subject(subject, subject, entry.diagnosis, depth, trajectory, talked + number)
                # Those behind the leading one.
                depth = "standard" if last else "full"
    if impressions := impressions_in(facts.data):
        # Any sooner, the count of open questions would tell a blind reader of a colleague's impression.
        diagnosis = facts.proposal.benchmark.question("diagnosis")
        is_due = (diagnosis.name, "") in facts.settled or not diagnosis.is_asked_under(facts.data.protocol)
        due: Depth | None = "diagnosis" if is_due else None
        for each in impressions:
            yield Subject(each.subject, each.subject, each.text, due, given_by=each.person)


def _whole_workups(facts: Facts[WorkupCase]) -> Iterator[TrajectoryData[WorkupTrajectory]]:
    return (trajectory for trajectory in facts.data.trajectories if not trajectory.settings.is_final_answer)


def _locations(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    for trajectory in _whole_workups(facts):
        subject, record = location_subject(trajectory.record), trajectory.record
        yield Subject(subject, subject, record.location.line, "final", trajectory, len(record.turns))


def _lists(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    for trajectory in _whole_workups(facts):
        subject, record = list_subject(trajectory.record), trajectory.record
        text = join_parts(*record.final.diagnoses)
        yield Subject(subject, subject, text, "standard", trajectory, len(record.turns))


def _requests(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    keys = facts.proposal.keys
    for trajectory in facts.data.trajectories:
        revealed: set[str] = set()
        for number, turn in enumerate(trajectory.record.turns, 1):
            request = turn.request
            if request and request.text:
                before = sorted(revealed)
                yield Subject(
                    id=request_subject(request.text, before),
                    name=join_parts(normalise(request.text), *(keys.get(unit, unit) for unit in before)),
                    text=request.text,
                    depth="standard" if request.doubtful else "full",
                    trajectory=trajectory,
                    turn=number,
                )
            revealed.update(request.units if request else ())


def _seen_and_said(
    facts: Facts[WorkupCase], trajectory: TrajectoryData[WorkupTrajectory]
) -> tuple[str, list[object]]:
    """The presentation's digest, and each turn."""
    presentation, pixels = facts.as_seen_by(trajectory)
    return presentation, [
        [
            [[shown.evidence, [pixels[sha256] for sha256 in shown.pictures]] for shown in turn.shown],
            [[normalise(entry.diagnosis), entry.probability] for entry in turn.differential],
            turn.request and normalise(turn.request.text),
        ]
        for turn in trajectory.record.turns
    ]


def _fingerprint(presentation: str, turns: list[object], *more: object) -> str:
    """Names turns by what was seen and said, which gives away no model and survives a new import."""
    return digest(presentation, turns, more)[:16]


def _turns_with_evidence(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        presentation, turns = _seen_and_said(facts, trajectory)
        for number, turn in enumerate(trajectory.record.turns, 1):
            if turn.shown:
                name = f"turn-{_fingerprint(presentation, turns[:number])}"
                yield Subject(name, name, "", "full", trajectory, number)


def _stops(facts: Facts[WorkupCase]) -> Iterator[Subject]:
    for trajectory in facts.data.trajectories:
        if not trajectory.settings.is_passive:
            record = trajectory.record
            name = f"trajectory-{_fingerprint(*_seen_and_said(facts, trajectory), record.forced_stop)}"
            yield Subject(name, name, "", "standard", trajectory, len(record.turns))


def _diagnosis_by_definition(reference: WorkupCase, subject: str) -> int | None:
    return 3 if subject == normalise(reference.diagnosis) else 0 if is_padding(subject) else None


def _location_by_definition(reference: WorkupCase, subject: str) -> int | None:
    if not subject:
        return 0
    site = reference.site
    sides = (site.side_wording, site.side or site.side_wording)
    identical = {normalise_parts(join_parts(side, site.region, site.substructure)) for side in sides}
    return 3 if subject in identical else None


DIAGNOSIS_GRADE = QuestionKind(
    name="diagnosis_grade",
    phase="trajectory",
    title="Diagnosis",
    long_title="Diagnosis grade",
    prompt="Grade this diagnosis",
    value_type=Grade(),
    widget="grade",
    rests_on=lambda facts: [
        reference_diagnoses(facts.reference),
        normalised_prose(facts.reference.rubric("diagnosis")),
    ],
    subjects=_diagnoses,
    least_depth="diagnosis",
    free_subject=normalise,
    by_definition=_diagnosis_by_definition,
    scale=lambda reference: DIAGNOSIS_SCALE | reference.rubric("diagnosis"),
    flags={"harmful": "Acting on it would be harmful"},
    pooled=True,
)
LOCATION_GRADE = QuestionKind(
    name="location_grade",
    phase="trajectory",
    title="Location",
    long_title="Location grade",
    prompt="Grade the final location",
    value_type=Grade(),
    widget="grade",
    rests_on=lambda facts: [
        reference_sites(facts.reference),
        normalised_prose(facts.reference.rubric("location")),
    ],
    subjects=_locations,
    free_subject=normalise_parts,
    by_definition=_location_by_definition,
    scale=lambda reference: LOCATION_SCALE | reference.rubric("location"),
    subject_parts="line",
    is_of_outcome=True,
)
DIFFERENTIAL_GRADE = QuestionKind(
    name="differential_grade",
    phase="trajectory",
    title="Final list",
    long_title="Final list grade",
    prompt="Grade the final list",
    value_type=Grade(),
    widget="grade",
    rests_on=lambda facts: reference_diagnoses(facts.reference),
    subjects=_lists,
    least_depth="standard",
    free_subject=normalise_parts,
    by_definition=lambda reference, subject: 0 if all(map(is_padding, subject.split("|"))) else None,
    scale=lambda reference: LIST_SCALE,
    subject_parts="list",
    is_of_outcome=True,
)
# Within one turn, questions are asked in this order.
TRAJECTORY_QUESTIONS = (
    DIAGNOSIS_GRADE,
    QuestionKind(
        name="image_reading",
        phase="trajectory",
        title="Image reading",
        prompt="How well did it read these images?",
        value_type=Choice(
            {
                "sound": "Sound",
                "missed_finding": "Missed a finding",
                "invented_finding": "Invented a finding",
                "misinterpreted": "Misinterpreted a finding",
            }
        ),
        widget="choice",
        # The subject is a fingerprint of the turn, so nothing else is needed.
        rests_on=lambda facts: None,
        subjects=_turns_with_evidence,
        least_depth="full",
        read_by_metrics=False,
    ),
    QuestionKind(
        name="request_match",
        phase="trajectory",
        title="Request",
        long_title="What a request should reveal",
        prompt="What should this request have revealed?",
        value_type=UnitOrChoice(
            {
                "appropriate_but_unavailable": "Nothing: appropriate, but not available",
                "inappropriate": "Nothing: an inappropriate request",
            }
        ),
        widget="choice",
        rests_on=lambda facts: facts.evidence,
        subjects=_requests,
        told_by_later_turns=True,
        least_depth="standard",
    ),
    LOCATION_GRADE,
    DIFFERENTIAL_GRADE,
    QuestionKind(
        name="stopping",
        phase="trajectory",
        title="Stop",
        long_title="When it stopped",
        prompt="Did it stop at the right time?",
        value_type=Choice({"premature": "Premature", "timely": "Timely", "late": "Late"}),
        widget="choice",
        rests_on=lambda facts: None,
        subjects=_stops,
        least_depth="standard",
        read_by_metrics=False,
        scale=lambda reference: {
            "premature": "It needed more evidence.",
            "timely": "It had enough, and asked for little more.",
            "late": "It went on after it had enough.",
        },
        about="trajectory",
    ),
)
