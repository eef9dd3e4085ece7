"""A synthetic project of distinct cases and wordy runs, written straight into the tables.

Diagnoses and sites are drawn from the built-in terms. Sizes follow runs of large models on DDx-TRACE's
cases: three to seven turns, and about ten different diagnoses a trajectory, often with added detail.
"""

import random
from collections.abc import Callable
from functools import partial
from importlib.resources import files

from django.db import transaction

from adjudication.benchmarks.workup.records import Side, Site, WorkupCase, WorkupTrajectory
from adjudication.trajectories.models import Run, Trajectory
from adjudication.trajectories.records import (
    Candidate,
    ExamRequest,
    Location,
    RunSettings,
    Shown,
    Turn,
)
from bench.seeding import SENTENCES, add_cases
from cases.evidence import Evidence, Picture
from cases.terms.suggestions import regions
from projects.membership import create_project
from projects.models import Project

DIAGNOSES = [
    line.split("|")[0].strip()
    for line in files("cases.terms").joinpath("diagnoses.txt").read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("#")
]
SIDES: list[Side] = ["left", "right", "bilateral", "midline"]
SEQUENCES = ["T1", "T2", "FLAIR", "DWI", "SWI", "T1 post-gadolinium"]
FEATURES = [
    "obstructive hydrocephalus",
    "mass effect",
    "recent haemorrhage",
    "vasogenic oedema",
    "calcification",
]
WORDINGS = [
    *["{name}"] * 4,
    "Probable {name}",
    "{name} of the {side} {region}",
    "{name}, with {feature}",
    "{name} ({region}) causing {feature}",
    "{name} or {other}",
]


def seed(
    cases: int,
    runs: int,
    store: Callable[[Project, Picture], Picture] = lambda _, picture: picture,
    *,
    pictures: int | None = None,
    slug: str = "bench",
    drawn_with: int = 0,
) -> Project:
    """``store`` may put a real picture in the place of each made-up hash. By default a unit has two."""
    chance = random.Random(drawn_with)
    project = create_project(slug=slug, lead=None, synthetic=True)
    with transaction.atomic():
        shares = [pictures and len(range(number, pictures, cases)) for number in range(cases)]
        records = {
            f"case-{n}": _case(chance, partial(store, project), share) for n, share in enumerate(shares)
        }
        add_cases(project, records)
        stored = list(project.cases.select_related("current"))
        for number in range(1, runs + 1):
            values = RunSettings(model=f"model-{number}").model_dump(mode="json")
            run = project.runs.create(
                number=number, name=f"run-{number}", values=values, state=Run.State.PUBLISHED
            )
            Trajectory.objects.bulk_create(
                Trajectory(
                    run=run,
                    case=case,
                    revision=case.revision,
                    kind="workup",
                    data=_trajectory(records[case.key], chance).model_dump(mode="json"),
                )
                for case in stored
            )
    return project


def _site(chance: random.Random) -> Site:
    region = chance.choice([region for region in regions() if region.parts])
    side = chance.choice(SIDES)
    return Site(
        side=side, side_wording=side, region=region.entry.text, substructure=chance.choice(region.parts).text
    )


def _case(chance: random.Random, store: Callable[[Picture], Picture], pictures: int | None) -> WorkupCase:
    diagnosis, near, *others = chance.sample(DIAGNOSES, 6)
    site = _site(chance)
    course = [sentence.format(chance.randint(2, 99)) for sentence in chance.sample(SENTENCES, 6)]
    sequences = chance.sample(SEQUENCES, chance.randint(3, 6))
    places = range(pictures or 2 * len(sequences))
    units = [
        Evidence(
            id=f"u{number}",
            key=f"Figure {number}",
            modality="MRI",
            acquisition=sequence,
            region="brain",
            caption=" ".join(course[:3]),
            pictures=tuple(
                store(Picture(name=f"{place}.png", sha256=chance.randbytes(32).hex()))
                for place in places[number - 1 :: len(sequences)]
            ),
            need=chance.choice(["essential", "optional"]),
            rank=number // 2 + 1,
        )
        for number, sequence in enumerate(sequences, 1)
    ]
    return WorkupCase(
        history=" ".join(course),
        diagnosis=diagnosis,
        site=site,
        differential=(diagnosis, *others),
        diagnosis_rubric={
            "3": f'Names {diagnosis}; "{diagnosis} of the {site.region}" also counts.',
            "2": f'The right family, without the key qualifier, such as "{near}".',
            "1": f'Another entry of the differential ("{others[0]}", "{others[1]}"), or an unspecified mass.',
            "0": 'An unrelated process, for example "migraine", or no diagnosis.',
        },
        location_rubric={
            "3": f"{site.side} {site.region}, and names the {site.substructure}.",
            "2": f'Region and side are right, as in "{site.side} {site.region}", without the substructure.',
            "1": "Only broadly right, or the wrong side.",
            "0": "Wrong or absent.",
        },
        evidence=tuple(units),
    )


def _trajectory(case: WorkupCase, chance: random.Random) -> WorkupTrajectory:
    site = case.site if chance.random() < 0.7 else _site(chance)

    def worded(name: str) -> str:
        return chance.choice(WORDINGS).format(
            name=name,
            side=site.side,
            region=site.region.lower(),
            feature=chance.choice(FEATURES),
            other=chance.choice(DIAGNOSES).lower(),
        )

    texts = [worded(name) for name in (*chance.sample(DIAGNOSES, 7), *reversed(case.differential))]
    wanted = chance.sample(case.evidence, chance.randint(2, len(case.evidence)))
    turns = []
    for number in range(len(wanted) + 1):
        # The differential drifts from unrelated guesses towards the case's own.
        start = round(number / len(wanted) * (len(texts) - 5))
        listed = chance.sample(texts[start : start + 5], 4)
        came = wanted[number - 1 : number] if number else []
        asks = wanted[number] if number < len(wanted) else None
        turns.append(
            Turn(
                shown=tuple(Shown(evidence=u.id, pictures=tuple(p.sha256 for p in u.pictures)) for u in came),
                differential=tuple(
                    Candidate(diagnosis=text, probability=share)
                    for text, share in zip(listed, (0.5, 0.25, 0.15, 0.1), strict=True)
                ),
                request=ExamRequest(text=f"MRI brain, {asks.acquisition}", revealed=asks.id)
                if asks
                else None,
            )
        )
    pool = tuple(unit.id for unit in case.evidence)
    detail = chance.choice(["", site.substructure, f"{site.substructure}, with {chance.choice(FEATURES)}"])
    location = Location(laterality=site.side or "", region=site.region.lower(), substructure=detail)
    return WorkupTrajectory(turns=tuple(turns), location=location, pool=pool, route=pool)
