"""Which side a box is on, and lesion gold through `derive`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adjudication.benchmarks.workup.questions.lesion import LESION
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.gold.case_data import AnswerData, CaseData
from adjudication.gold.labels import derive
from adjudication.gold.placement import Placement, on_frame
from cases.evidence import Evidence, Picture
from cases.imaging.manifest import Frame
from scoring.gold import Provenance
from scoring.protocol import ProtocolSettings
from tests.stacks import found_stack, ramp

JPEG = Placement(width=100, height=100)
AXIAL = found_stack(ramp(3, 100, 100)).manifest
FLIPPED = AXIAL.model_copy(update={"across": (-1, 0, 0), "frames": (Frame(position=(50, 0, 0)),)})
# From 40 mm on the right to 40 mm on the left.
SAGITTAL = AXIAL.model_copy(
    update={
        "across": (0, 1, 0),
        "down": (0, 0, -1),
        "frames": tuple(Frame(position=(x, 0, 0)) for x in range(-40, 41, 20)),
    }
)
ON_ITS_LEFT, ON_ITS_RIGHT = "10,10,20,20", "70,10,20,20"


def lesion_gold(values, side="left", placement=JPEG, other_sites=(), **described):
    picture = Picture(name="a", sha256="a", pixels="p")
    unit = Evidence(id="u1", key="A", pictures=(picture,), **{"view": "Axial"} | described)
    case = WorkupCase(history="H", diagnosis="D", evidence=(unit,), other_sites=other_sites)
    protocols = {1: ProtocolSettings(consensus="majority")}
    bases = derive(CaseData("c", 1, case, protocols)).bases
    said = [("lesion", "u1:p", LESION.value_type.parse(value, {})) for value in values]
    said += [("laterality", "", side)] * 2
    answers = (
        AnswerData(n, kind, subject, bases[kind], f"R{n}", value, Provenance.IMPORTED, 1, placement=placement)
        for n, (kind, subject, value) in enumerate(said)
    )
    return derive(CaseData("c", 1, case, protocols, answers=tuple(answers))).labels["lesion", "u1:p"].gold


@pytest.mark.parametrize(
    ("value", "given_", "is_disputed"),
    [
        (ON_ITS_LEFT, {}, True),
        (ON_ITS_RIGHT, {}, False),
        (ON_ITS_RIGHT, {"side": "right", "view": "Coronal"}, True),
        ("38,10,20,20", {}, False),
        ("30,10,60,20", {}, False),
        ("diffuse", {}, False),
        *((ON_ITS_LEFT, {"side": side}, False) for side in ("bilateral", "midline", "not_applicable", None)),
        *((ON_ITS_LEFT, {"view": view}, False) for view in ("Sagittal", "Axial and sagittal", "")),
        (ON_ITS_LEFT, {"region": "Knee"}, False),
        (ON_ITS_LEFT, {"region": "Knee", "placement": on_frame(100, 100, AXIAL, 1)}, False),
        (ON_ITS_LEFT, {"modality": "Pathology"}, False),
        (f"{ON_ITS_LEFT}; {ON_ITS_RIGHT}", {}, True),
        (f"{ON_ITS_LEFT}; {ON_ITS_RIGHT}", {"other_sites": ("Liver",)}, True),
        (f"{ON_ITS_LEFT}; {ON_ITS_RIGHT}", {"other_sites": ("Right frontal lobe",)}, False),
        (ON_ITS_LEFT, {"other_sites": ("Right frontal lobe",)}, True),
        (ON_ITS_LEFT, {"view": "", "placement": on_frame(200, 200, AXIAL, 1)}, True),
        (ON_ITS_RIGHT, {"placement": on_frame(200, 200, AXIAL, 1)}, True),
        (ON_ITS_LEFT, {"placement": on_frame(100, 100, FLIPPED, 0)}, False),
        (ON_ITS_RIGHT, {"placement": on_frame(100, 100, FLIPPED, 0)}, True),
        (ON_ITS_RIGHT, {"placement": on_frame(100, 100, SAGITTAL, 1)}, True),
        (f"{ON_ITS_RIGHT},2,5", {"placement": on_frame(100, 100, SAGITTAL, 1)}, False),
        (ON_ITS_LEFT, {"placement": on_frame(100, 100, SAGITTAL, 2)}, False),
        (ON_ITS_LEFT, {"placement": on_frame(100, 100, SAGITTAL, 4)}, False),
    ],
)
def test_agreed_boxes_are_disputed_only_where_they_contradict_the_side(value, given_, is_disputed):
    gold = lesion_gold([value] * 2, **given_)
    assert (gold.state, bool(gold.objection)) == ("disputed" if is_disputed else "agreed", is_disputed)


boxes = st.builds("{},{},20,20".format, st.sampled_from([30, 34, 38, 60, 66]), st.sampled_from([0, 4]))


@given(st.lists(st.lists(boxes, min_size=1, max_size=2), min_size=2, max_size=4), st.data())
def test_gold_does_not_depend_on_the_order_of_readers_or_boxes(answers, data):
    shuffled = [data.draw(st.permutations(each)) for each in data.draw(st.permutations(answers))]
    first, second = (lesion_gold(map(";".join, each)) for each in (answers, shuffled))
    assert (first.state, first.value, first.objection) == (second.state, second.value, second.objection)
