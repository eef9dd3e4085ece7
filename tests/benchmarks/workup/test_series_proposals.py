import pytest

from adjudication.benchmarks.workup.benchmark import BENCHMARK
from adjudication.benchmarks.workup.proposals.order import propose_essential, propose_order
from adjudication.benchmarks.workup.proposals.series import propose_examinations, propose_series
from adjudication.benchmarks.workup.records import WorkupCase
from cases.benchmark_types import ProposalContext
from cases.evidence import Evidence, Picture
from cases.imaging.descriptions import describe, group_pictures

PICTURES = (Picture(name="a.png", sha256="0" * 64),)


def case_of(*units, **fields):
    evidence = tuple(
        Evidence(
            id=f"u{n}", key=f"Figure {n}", pictures=PICTURES, **({"caption": x} if isinstance(x, str) else x)
        )
        for n, x in enumerate(units, 1)
    )
    return propose_series(WorkupCase(history="Headache", diagnosis="Meningioma", evidence=evidence, **fields))


def test_the_order_is_the_usual_course_of_a_workup():
    ranks = {
        "H&E stain": 8,
        "Cerebral angiogram": 7,
        "MR spectroscopy": 6,
        "T1 post-contrast": 5,
        "T2": 4,
        "DWI": 4,
        "CTA": 3,
        "Unenhanced CT": 2,
        "Skull radiograph": 1,
        "Prior CT": None,
        "Post-operative CT": None,
        "A mass.": None,
    }
    case = propose_order(case_of(*ranks))
    assert {unit.caption: unit.rank for unit in case.evidence} == ranks
    assert case.proposed["order"] == "rules"


def test_the_sources_order_need_and_examinations_stand():
    own = {"caption": "Post-operative T2", "rank": 2.0, "need": "essential", "examination": "First"}
    case = case_of(own, "CT shows a meningioma.", "T1")
    assert propose_essential(propose_order(propose_examinations(case))) == case
    assert case.evidence[0].can_be_requested


def test_only_what_was_filled_in_is_marked():
    case = case_of({"caption": "Axial T2", "modality": "MR"})
    assert case.proposed == {"u1.acquisition": "rules", "u1.view": "rules"}


def test_what_a_description_and_a_caption_disagreed_on_stays_empty():
    loose = Evidence(id="", key="", pictures=PICTURES, caption="Axial T1 shows a mass.")
    case = WorkupCase(history="h", diagnosis="d", evidence=group_pictures([(loose, "MR - FLAIR")]))
    assert propose_series(case).evidence[0].acquisition == ""


def test_series_that_are_ordered_together_are_one_examination():
    captions = ("Brain T2", "T1 post", "TOF MRA", "Axial CT", "Coronal CT", "Enhanced CT", "Prior T2 MRI")
    case = propose_examinations(case_of(*captions))
    assert [unit.examination for unit in case.evidence] == ["MRI 1", "MRI 1", "", "CT 1", "CT 1", "", ""]
    assert case.proposed["u1.examination"] == "rules"


@pytest.mark.parametrize(
    ("units", "findings", "essential"),
    [
        (["CT", "H&E stain", "Follow-up MRI"], "", ["u1"]),
        (["CT", "T1 post-contrast shows a meningioma."], "", ["u2"]),
        ([{"caption": "CT", "findings": ("A mass",)}, "T2"], "", ["u1"]),
        (["CT", "T2", "FLAIR"], "FLAIR images show a mass.", ["u3"]),
        (["CT", "T2", "FLAIR"], "MRI shows a mass.", []),
        (["CT", "T2"], "CT shows a mass. T2 images show oedema.", []),
        (["CT shows a meningioma.", "T2 shows the meningioma."], "", []),
    ],
)
def test_a_series_is_essential_only_where_that_is_plain(units, findings, essential):
    case = propose_essential(case_of(*units, extra={"findings": findings}))
    assert [unit.id for unit in case.evidence if unit.need == "essential"] == essential
    assert [place for place in case.proposed if place.endswith(".need")] == [f"{u}.need" for u in essential]


def test_a_title_before_a_name_is_no_examination():
    assert [describe(name).modality for name in ("Mrs Smith 2.jpg", "Mr Jones.png", "MRS.png")] == [
        "",
        "",
        "MRI",
    ]


def filed(*captions, label="CT - noncontrast\nAxial\nBrain and Neuro"):
    units = (Evidence(id="u1", key="Figure 1", pictures=PICTURES, caption=each) for each in captions)
    return group_pictures((unit, label) for unit in units)


def test_a_picture_whose_caption_gainsays_its_label_stays_apart_and_undescribed():
    series = filed("A frontal lobe lesion.", "A ring-enhancing lesion.", "Bone in the abdominal wall.")
    assert [(each.contrast, each.region) for each in series] == [("NO", "brain"), ("", "brain"), ("NO", "")]
    assert len(filed("A frontal lobe lesion.", "It enhances on later images.", "A vein in the orbit.")) == 1
    assert filed("A lesion in the liver.", label="CT chest")[0].region == "chest"


def test_another_study_in_a_caption_does_not_name_the_part_of_the_spine():
    caption = "Lesions in the thoracic vertebrae. MR of the lumbar spine demonstrated more."
    assert filed(caption, label="MR - T2 weighted\nSpine")[0].region == "spine"


@pytest.mark.parametrize(
    ("diagnosis", "caption", "region"),
    [
        ("Fracture of the cervical spine", "Bone window.", ""),
        ("Fracture of the cervical spine", "CT of the head.", "brain"),
        ("Haemorrhage in the pons", "Bone window.", "brain"),
    ],
)
def test_a_shelf_of_the_collection_is_no_region_for_a_lesion_elsewhere(diagnosis, caption, region):
    case = WorkupCase(history="A fall.", diagnosis=diagnosis, evidence=filed(caption))
    case = BENCHMARK.propose(case, ProposalContext())
    assert (case.evidence[0].region, "u1.region" in case.proposed) == (region, bool(region))
    assert BENCHMARK.propose(case, ProposalContext()) == case
