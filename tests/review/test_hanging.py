import random
import re

from django.urls import reverse

from adjudication.review import queue
from adjudication.review.hanging import hung, partners
from cases.evidence import Evidence, Picture
from cases.revisions import revise
from projects.models import Role
from tests.review.marked import start

WALL = [
    ("CT", "non-contrast", "axial", None),
    ("CT", "contrast-enhanced", "axial", None),
    ("CTA", "CT angiography", "axial", None),
    ("MRI", "T1-weighted pre-contrast", "axial", None),
    ("MRI", "T1-weighted post-gadolinium, fat-suppressed", "Axial", None),
    ("MRI", "T2-weighted", "transverse", None),
    ("MRI", "T2-weighted", "axial", 30.0),
    ("MRI", "T2-weighted", "axial", 400.0),
    ("MRI", "T2 FLAIR", "axial", None),
    ("MRI", "DWI", "axial", None),
    ("MRI", "ADC map", "axial", None),
    ("MRI", "T2* gradient echo", "axial", None),
    ("MRI", "3D FIESTA", "axial", None),
    ("MRI", "t1_mprage", "coronal", None),
    ("MRI", "T1 C+", "coronal", None),
    ("MRI", "T1-weighted FLAIR", "sagittal", None),
    ("MRI", "T2-weighted", "sagittal", None),
    ("MRI", "T1-weighted", "axial", -90.0),
    ("Pathology", "H&E", "", None),
]
PICTURES = (Picture(name="a.png", sha256="a" * 64),)


def test_series_hang_in_one_order_whatever_the_curator_listed_or_proposed():
    chance = random.Random(19)
    for _ in range(20):
        numbers = chance.sample(range(100), len(WALL))
        units = [
            Evidence(
                id=f"u{number}",
                key=f"Figure {number}",
                **dict(zip(("modality", "acquisition", "view", "time_past"), said, strict=True)),
                pictures=PICTURES,
                need=chance.choice(["essential", "optional", "unnecessary"]),
                rank=chance.random(),
            )
            for number, said in zip(numbers, WALL, strict=True)
        ]
        assert hung(chance.sample(units, len(units))) == units
    place = {unit.id: index for index, unit in enumerate(units)}
    pairs = {place[one]: place[other] for one, other in partners(units).items()}
    assert [pairs.get(index) for index in (0, 2, 4, 5, 6, 8, 9, 10, 13)] == [
        1,
        None,
        3,
        6,
        5,
        None,
        10,
        9,
        14,
    ]


def test_the_first_look_and_the_room_are_hung_alike(team, client):
    case = team.case()
    record, names = case.revision.record, ("ADC map", "DWI", "T1-weighted")
    same = {"modality": "MRI", "view": "axial", "region": "brain", "contrast": "", "time_past": None}
    units = [
        u.model_copy(update=same | {"acquisition": n}) for u, n in zip(record.evidence, names, strict=True)
    ]
    revise(
        case, record.model_copy(update={"evidence": tuple(units)}), based_on=1, by=team.curator, reason="MR"
    )
    client.force_login(team.first.user)
    for read_of in (lambda member: queue.next_read(member, Role.READER), start):
        page = client.get(reverse("read", args=["bench", read_of(team.first).pk])).text
        assert re.findall(r'<button type="button" data-show="(\w+)"', page) == [u.id for u in units[::-1]]
