"""A small case and trajectory of each of the other kinds, stored without going through a file."""

import io

from PIL import Image

from adjudication.benchmarks.explained.records import (
    Claim,
    ExplainedCase,
    ExplainedTrajectory,
    Explanation,
    Finding,
    Round,
)
from adjudication.benchmarks.multiple_choice.records import Chosen, Stage
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory, StageReply
from adjudication.benchmarks.tools.records import Message, ToolCall, ToolCase, ToolTrajectory
from adjudication.trajectories.records import RunSettings
from cases.evidence import Evidence
from cases.formats.pictures import picture_of_png
from cases.pictures import store_picture
from cases.revisions import mark_changed, settle_benchmark
from projects.transactions import writing
from scoring.highlights import anchor
from tests.factories import Team

NOTE = "Sudden severe headache with neck stiffness. Fever of 38.5 and photophobia. No weakness."


def empty_team(folder, slug="bench"):
    return Team.create(folder, slug, cases=())


def picture(project, shade=40):
    Image.new("RGB", (8, 8), (shade, shade, shade)).save(png := io.BytesIO(), "PNG")
    return store_picture(project, picture_of_png(png.getvalue()))


def staged_case(project, **changes):
    """Two stages, whose keys are B and A. Figure 1 comes with the scenario, and the rest with Q2."""
    fields = {
        "title": "Title that names an aneurysm",
        "history": "A sudden severe headache.",
        "section": "Chapter 9: Diseases of the circulatory system",
        "rarity": "1",
        "evidence": (
            Evidence(id="u1", key="Figure 1", modality="CT", caption="Blood.", pictures=(picture(project),)),
            Evidence(
                id="u2", key="Figure 2", modality="CTA", caption="A sac.", pictures=(picture(project, 90),)
            ),
            Evidence(id="u3", key="Table 1", caption="Blood tests", text="| Test | Value |\n| INR | 1.0 |"),
        ),
        "stages": (
            Stage(
                id="s1",
                label="Initial assessment",
                question="What next?",
                key="B",
                options={"A": "Discharge", "B": "CT angiography", "C": "EEG"},
            ),
            Stage(
                id="s2",
                label="Treatment",
                question="How is it treated?",
                key="A",
                options={"A": "Coiling", "B": "Antibiotics"},
                evidence=("u2", "u3"),
            ),
        ),
    }
    return StagedCase(**fields | changes)


def staged_trajectory(case, letters="BA"):
    """A dash is a reply that names no option."""
    pairs = zip(case.stages, (letter.strip("-") for letter in letters), strict=True)
    return StagedTrajectory(
        replies=[
            StageReply(stage=s.id, letter=letter, option=s.options.get(letter, "")) for s, letter in pairs
        ]
    )


def explained_case(**changes):
    reference = {
        "Subarachnoid haemorrhage": ["Sudden severe headache", "neck stiffness"],
        "Meningitis": ["Fever", "neck stiffness", "photophobia"],
    }
    explanations = [
        Explanation(diagnosis=name, findings=[Finding(text=text, start=anchor(text, NOTE)) for text in texts])
        for name, texts in reference.items()
    ]
    return ExplainedCase(**{"history": NOTE, "section": "Neurology", "explanations": explanations} | changes)


def explained_trajectory(claims=None):
    claims = claims or {"SAH": ["thunderclap headache", "neck stiffness"], "Migraine": ["photophobia"]}
    listed = [Claim(diagnosis=name, findings=findings) for name, findings in claims.items()]
    return ExplainedTrajectory(rounds=[Round(claims=listed)])


def tool_case(project, view="AP supine", **changes):
    """One question, whose key is A."""
    film = Evidence(id="u1", key="Figure 1", modality="X-ray", view=view, pictures=(picture(project),))
    options = {"A": "It cannot be told from this film", "B": "Yes"}
    stage = Stage(id="s1", question="Is the heart enlarged?", options=options, key="A")
    return ToolCase(**{"evidence": (film,), "stages": (stage,)} | changes)


def tool_trajectory(case, letter="B", result='{"cardiothoracic_ratio": 0.58}'):
    """It measures the heart, and then looks something up."""
    calls = (
        ToolCall(
            id="1", name="measure_ctr", arguments='{"image": "Figure 1"}', result=result, evidence=("u1",)
        ),
        ToolCall(id="2", name="search", arguments='{"query": "cardiomegaly"}', result="A large heart."),
    )
    answer = f"The answer is {letter}."
    return ToolTrajectory(
        messages=(
            Message(role="user", text=case.stages[0].question),
            Message(role="assistant", text="I will measure it.", calls=calls),
            Message(role="assistant", text=answer),
        ),
        answer=answer,
        chosen=Chosen(letter=letter, option=case.stages[0].options.get(letter, "")),
    )


def add_case(project, record, key="c1"):
    with writing(project):
        settle_benchmark(project, record.kind)
        case = project.cases.create(key=key)
        case.current = case.revisions.create(number=1, kind=record.kind, data=record.model_dump(mode="json"))
        case.save()
        mark_changed(project, [case.pk])
    return case


def add_run(project, trajectories, model="secret-model", failures=None):
    """`trajectories` are records by the key of their case."""
    settings = RunSettings(model=model, setting=next(iter(trajectories.values())).kind)
    with writing(project):
        number = project.runs.count() + 1
        run = project.runs.create(
            number=number,
            name=model,
            state="published",
            values=settings.model_dump(),
            failures=failures or {},
        )
        for key, record in trajectories.items():
            case, data = project.cases.get(key=key), record.model_dump(mode="json")
            run.trajectories.create(case=case, revision=case.revision, kind=record.kind, data=data)
            mark_changed(project, [case.pk])
    return run


def add_case_and_run(project, kind):
    case = {"staged": staged_case, "explained": lambda _: explained_case(), "tools": tool_case}[kind](project)
    add_case(project, case)
    play = {
        "staged": lambda: staged_trajectory(case, "BB"),
        "explained": explained_trajectory,
        "tools": lambda: tool_trajectory(case),
    }
    add_run(project, {"c1": play[kind]()})
