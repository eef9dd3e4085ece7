from dataclasses import astuple

import pytest

from cases.evidence import Evidence, Picture
from cases.imaging.captions import time_past
from cases.imaging.descriptions import describe, described, group_pictures
from cases.imaging.slices import Proposal
from cases.imaging.vocabulary import section
from scoring.matching.examinations import Unit, parse_unit

T1_POST = "T1-weighted post-gadolinium"


def picture(caption="", name="a.png", **fields):
    return Evidence(id="", key="", caption=caption, pictures=(Picture(name=name, sha256="0" * 64),), **fields)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("t1_mprage_sag_p2_iso", "MRI|T1-weighted|sagittal||"),
        ("AX FSPGR BRAVO +C", f"MRI|{T1_POST}|axial||YES"),
        ("AX T1 -C", "MRI|T1-weighted|axial||NO"),
        ("AxT1Post", f"MRI|{T1_POST}|axial||YES"),
        ("eT2W_TSE", "MRI|T2-weighted|||"),
        ("ep2d_diff_ADC", "MRI|ADC map|||"),
        ("Axial dual-echo PD-T2 MRI", "MRI|PD and T2-weighted|axial||"),
        ("Ax PD/T2 FSE", "MRI|PD and T2-weighted|axial||"),
        ("SWAN", "MRI|SWI|||"),
        ("VT2W_3D", "MRI|T2-weighted|||"),
        ("WIPsT13DTFE", "MRI|T1-weighted|||"),
        ("PD_017.png", "||||"),
        ("MRI of a patient with PD", "MRI||||"),
        ("Gradient-recalled echo image shows blooming.", "MRI|T2*-weighted gradient echo|||"),
        ("MPRAGEadni", "MRI|T1-weighted|||"),
        ("Sag CUBE FLAIR FS", "MRI|FLAIR fat-saturated|sagittal||"),
        ("Carotid Angio 0.75 B26f", "CT|CT angiography||neck|YES"),
        ("CTA head and neck", "CT|CT angiography||head and neck|YES"),
        ("CT temporal bone", "CT|||temporal bones|"),
        ("CT - noncontrast", "CT|non-contrast|||NO"),
        ("CT with oral contrast", "CT||||"),
        ("CT with and without contrast", "CT||||"),
        ("Left knee radiograph, lateral", "Radiography||lateral|left knee|"),
        ("Right MLO mammogram", "Mammography||MLO|right breast|"),
        ("FDG PET/CT shows uptake.", "PET|FDG|||"),
        ("Cerebral angiogram shows an aneurysm.", "DSA|||brain|"),
        ("Phase-contrast MR venography", "MRI|MR venography|||"),
        (
            "The mass enhances on this coronal post-gadolinium T1-weighted image.",
            f"MRI|{T1_POST}|coronal||YES",
        ),
        # Findings, vertebrae and other studies.
        ("T2 hyperintense lesion with no enhancement.", "||||"),
        ("Restricted diffusion in the pons.", "||||"),
        ("Sagittal CT shows a fracture of the T1 vertebra.", "CT||sagittal||"),
        ("Sagittal MRI at T1 level", "MRI||sagittal||"),
        (
            "Axial T2 image shows a mass, not seen on CT. T1 with contrast was normal.",
            "MRI|T2-weighted|axial||",
        ),
        ("CT was not performed. Axial FLAIR shows oedema.", "MRI|FLAIR|axial||"),
        ("Unlike the first MRI, this coronal CT shows calcium.", "CT||coronal||"),
        ("Axial T1-weighted image; compare with the unenhanced CT.", "MRI|T1-weighted|axial||"),
        ("Axial FLAIR at the same level as the DWI", "MRI|FLAIR|axial||"),
        ("T1-weighted image; unenhanced CT", "||||"),
        # Several pictures in one figure.
        ("(A) Axial T2 and (B) axial post-contrast T1 images show a mass.", "MRI||axial||"),
        ("T1-weighted images before (a) and after (b) gadolinium.", "MRI|T1-weighted|||"),
        # A file's name gives away neither the disease nor where it is.
        ("hemangioma_ct.jpg", "CT||||"),
        ("pituitary_adenoma_cor_T1_post.png", f"MRI|{T1_POST}|coronal|brain|YES"),
        ("a3fa91ce22b1.png", "||||"),
        ("Mr Baldwin.png", "||||"),
    ],
)
def test_a_text_gives_what_it_states_and_no_more(text, expected):
    assert "|".join(astuple(describe(text))) == expected


@pytest.mark.parametrize(
    ("caption", "modality"),
    [
        ("H&E stain, x200", "Histopathology"),
        ("Gross specimen of the tumour", "Histopathology"),
        ("Clinical photograph of the rash", "Photograph"),
        ("Schematic drawing of the MRI findings", "Drawing"),
    ],
)
def test_tissue_photographs_and_drawings_are_not_imaging(caption, modality):
    unit = described(picture(caption))
    assert (unit.modality, unit.is_imaging) == (modality, False)


def test_a_field_stays_empty_where_texts_disagree():
    assert describe("CT - noncontrast", "Axial contrast-enhanced CT shows a mass.") == Proposal(
        "CT", view="axial"
    )
    assert describe("MR - T2 weighted", "Axial T1 image shows a mass.") == Proposal("MRI", view="axial")
    assert describe("CT", "Axial FLAIR shows oedema.") == Proposal(view="axial")
    assert describe("MR - T2 weighted", "T2 FLAIR shows oedema.").acquisition == "FLAIR"


def test_the_sources_own_fields_stand_and_a_file_name_only_adds():
    unit = described(picture("Axial FLAIR shows oedema.", modality="CT"))
    assert (unit.modality, unit.acquisition, unit.view, unit.proposed) == ("CT", "", "axial", True)
    assert described(picture("MRI shows a mass.", "t2_sag.png")).acquisition == "T2-weighted"
    assert described(picture("Axial FLAIR shows oedema.", "ct_1.png")).acquisition == "FLAIR"
    assert not described(picture("A large mass.")).proposed


@pytest.mark.parametrize("sequence", sorted(section("mr").keys() - {"localizer", "field map"}))
def test_the_matcher_knows_each_sequence_that_is_proposed(sequence):
    assert parse_unit(Unit("u1", "MRI", sequence)).of_kind("sequence", "special")


@pytest.mark.parametrize(
    ("caption", "days"),
    [
        ("Follow-up MRI 6 months after resection shows no recurrence.", -180),
        ("Post-operative axial T1", -1),
        ("CT two weeks later in a 3-month-old", -14),
        ("Prior CT from 2 years earlier is normal.", 730),
        ("CT 2 days after onset in a 3-year-old boy.", None),
        ("CT shows a bleed, which had resolved 3 months later.", None),
        ("MRI compared with the prior CT shows growth.", None),
        ("Preoperative MRI 2 days before surgery", None),
    ],
)
def test_a_caption_sets_the_time_point(caption, days):
    assert time_past(caption) == days


def test_pictures_are_grouped_by_what_they_are():
    series = group_pictures(
        [
            (picture("Axial CT of the head shows blood.", extra={"n": 1}), "CT - noncontrast"),
            (picture(view="Axial"), "MR - FLAIR"),
            (picture("More blood.", view="Transverse", extra={"n": 2}), "CT - noncontrast"),
            (picture("Axial CT 3 months later."), "CT - noncontrast"),
            (picture(view="Coronal"), "MR - FLAIR"),
            *[(picture(view="Axial"), "MR")] * 2,
            *[(picture(), "")] * 2,
            *[(picture(), "Second series")] * 2,
        ]
    )
    assert [len(unit.pictures) for unit in series] == [2, 1, 1, 1, 1, 1, 1, 1, 2]
    assert [unit.key for unit in series] == [f"Figure {number}" for number in range(1, 10)]
    first = series[0]
    assert (first.region, first.extra) == ("brain", {"n": [1, 2]})
    assert first.caption == "Axial CT of the head shows blood.\nMore blood."
    assert series[2].time_past == -90


def test_the_earliest_follow_up_is_current_where_nothing_else_is():
    late, early = picture("CT 6 months after surgery."), picture("MRI 2 weeks after surgery.")
    assert [unit.time_past for unit in group_pictures([(late, ""), (early, "")])] == [-180, None]
    assert group_pictures([(picture("Axial CT", time_past=-5.0), "")])[0].time_past == -5
