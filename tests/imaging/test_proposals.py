import math
from dataclasses import astuple

import pydicom
import pytest
from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from cases.imaging.proposals import plane_of, propose
from cases.imaging.slices import Proposal


def data_set(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


def proposed(modality, description="", b_value=None, **attributes):
    dataset = data_set(Modality=modality, SeriesDescription=description, **attributes)
    return propose(dataset, across=None, down=None, b_value=b_value)


MR_NAMES = {
    (
        "T1-weighted",
        "",
    ): "t1_mprage_sag_p2_iso; Ax FSPGR BRAVO; sT1W_3D_TFE; anat-T1w; SAG T1 FSE; T1WI; T1 post-op",
    ("T1-weighted", "NO"): "AX T1 PRE; t1_se_tra nativ; T1 sans gado; T1 sin contraste; T1 ohne KM; T1 平扫",
    (
        "T1-weighted post-gadolinium",
        "YES",
    ): "Ax T1 +C; t1_mpr_tra_KM; T1 GADO; 3D T1 POST; T1 con mdc; T1増強造影; "
    "T1 с контрастом; T1W_SE Gd; T1 C+; T1CE; 3DT1 après injection",
    (
        "T1-weighted fat-saturated post-gadolinium",
        "YES",
    ): "t1_tse_fs_cor_post; COR T1 FS+C; T1W_SPIR gd; T1FS post",
    ("T1-weighted FLAIR", ""): "Sag T1 FLAIR; t1_tirm_tra_dark-fluid",
    (
        "T2-weighted",
        "",
    ): "t2_tse_tra_512; Ax T2 PROPELLER; T2W_TSE; t2_haste_cor; AX T2WI; T2 no FS; "
    "Sag T2 C7 - T1; T2 T1-T12; T2 w/o FS; T2 brain + C-spine; AXT2; T2 FA 150",
    ("T2-weighted fat-saturated", ""): "Cor T2 FatSat; T2W_SPAIR; t2_tse_dixon_sag_W",
    (
        "FLAIR",
        "",
    ): "t2_tirm_tra_dark-fluid; Ax T2 FLAIR; 3D_Brain_VIEW_FLAIR_SHC; t2_spc_da-fl_sag; Sag CUBE FLAIR",
    ("STIR", ""): "t2_tirm_sag; Sag STIR; STIR_TSE; T2 STIR",
    ("DWI", ""): "ep2d_diff_3scan_trace_TRACEW; Ax DWI; Difusión; sB1000; isoDWI; resolve_4scan_trace_tra",
    (
        "ADC map",
        "",
    ): "ep2d_diff_3scan_trace_ADC; dADC; Apparent Diffusion Coefficient (mm2/s); ADC (10^-6 mm²/s)",
    ("SWI", ""): "t2_swi3d_tra; 3D Ax SWAN; SWIp; VEN_BOLD; FSBB; mIP_Images(SW)",
    ("T2*-weighted gradient echo", ""): "Ax T2* GRE; t2_fl2d_tra_hemo; T2W_FFE; T2star; T2*WI; Ax GRE T2",
    ("TOF MR angiography", ""): "tof_fl3d_tra_multi-slab; 3DTOF; s3DI_MC_HR; Angio TOF Willis",
    ("MR venography", ""): "2D TOF MRV; Venografía",
    ("MR perfusion", ""): "ep2d_perf; 3D ASL; pCASL",
    ("CISS/FIESTA", ""): "t2_ci3d_tra; CISS 3D; Ax FIESTA-C; B-FFE",
    ("proton density", ""): "pd_tse_tra; PDW_TSE",
    ("localizer", ""): "AAHead_Scout; 3-Plane Loc; SURVEY; Repérage",
    ("", ""): "Smith Jo 1937; MRI BRAIN W/WO CONTRAST; ",
}
CT_NAMES = {
    (
        "non-contrast",
        "NO",
    ): "Head W/O contrast; Schädel nativ 5.0; Crâne sans injection; NON-CON; 頭部単純; Pre CTA; CRANEO S/C",
    (
        "contrast-enhanced",
        "YES",
    ): "Neck C+; Hals KM; Cuello con contraste; HEAD WITH CONTRAST; Portal venous; Neck w IV",
    ("CT angiography", "YES"): "CTA COW 0.6; CarotidAngio 0.75 H20f; Angio-TC; Angioscanner TSA",
    ("CT perfusion", "YES"): "VPCT 5.0; Perfusion Tmax",
    ("bone window", ""): "AX BONE; Knochenfenster; Ventana ósea; Head 1.0 H70h",
    ("localizer", ""): "Topogram 0.6 T20f; Surview",
    ("", ""): "Head 5.0 H31s; Posterior fossa; C-spine",
}


@pytest.mark.parametrize(("modality", "names"), [("MR", MR_NAMES), ("CT", CT_NAMES)])
def test_a_series_is_recognised_by_its_name(modality, names):
    expected = {name: words for words, listed in names.items() for name in listed.split("; ")}
    found = {
        name: (each.acquisition, each.contrast) for name in expected for each in [proposed(modality, name)]
    }
    assert {name: words for name, words in found.items() if words != expected[name]} == {}


@pytest.mark.parametrize(
    ("name", "kind", "timing", "acquisition"),
    [
        ("", "SE", (500, 12, None), "T1-weighted"),
        ("", "SE", (4000, 100, None), "T2-weighted"),
        ("", "SE", (3000, 15, None), "proton density"),
        ("", "IR", (9000, 110, 2500), "FLAIR"),
        ("", "IR", (4000, 50, 160), "STIR"),
        ("", "GR", (700, 20, None), "T2*-weighted gradient echo"),
        ("", "GR", (1900, 3, 900), "T1-weighted"),
        ("", "EP", (4000, 90, None), ""),
        ("", "SE", (1200, 50, None), ""),
        ("t2_tirm_tra", "IR", (9000, 110, 2500), "FLAIR"),
        ("pd+t2_tse_tra", "SE", (3000, 95, None), "T2-weighted"),
        ("pd+t2_tse_tra", "SE", (3000, 12, None), "proton density"),
        ("pd+t2_tse_tra", "SE", (None, None, None), "PD and T2-weighted"),
    ],
)
def test_timing_settles_what_the_name_leaves_open(name, kind, timing, acquisition):
    times = dict(zip(("RepetitionTime", "EchoTime", "InversionTime"), timing, strict=True))
    assert proposed("MR", name, ScanningSequence=kind, **times).acquisition == acquisition


def test_other_tags_name_the_acquisition():
    assert proposed("MR", "Ax DWI", b_value=999.8).acquisition == "DWI b=1000"
    assert proposed("MR", "Ax DWI", b_value=0).acquisition == "DWI b=0"
    assert proposed("MR", "T2", b_value=0).acquisition == "T2-weighted"
    assert (
        proposed("MR", "DWI", 1000, ImageType=["DERIVED", "PRIMARY", "DIFFUSION", "ADC"]).acquisition
        == "ADC map"
    )
    assert proposed("MR", SequenceName="*ep_b1000t").acquisition == "DWI"
    assert proposed("MR", "T2", ScanOptions=["SAT1", "FS"]).acquisition == "T2-weighted fat-saturated"
    for kernel in ("H70h", ["Hr64h", "3"], "BONEPLUS", "FC30", "YD"):
        assert proposed("CT", ConvolutionKernel=kernel).acquisition == "bone window"


@pytest.mark.parametrize(
    ("name", "agent", "contrast"),
    [
        ("", "", ""),
        ("", "Omnipaque 350", "YES"),
        ("", "Oral & IV", "YES"),
        ("", "Gastrografin", ""),
        ("", "ANONYMIZED", ""),
        ("", "NONE", "NO"),
        ("Head pre", "Omnipaque", "NO"),
    ],
)
def test_contrast_needs_a_sign_either_way(name, agent, contrast):
    assert proposed("CT", name, ContrastBolusAgent=agent).contrast == contrast


@pytest.mark.parametrize(
    ("attributes", "region"),
    [
        ({"BodyPartExamined": "HEAD"}, "brain"),
        ({"BodyPartExamined": "CSPINE"}, "cervical spine"),
        ({"BodyPartExamined": "SPINE", "StudyDescription": "MRT LWS"}, "lumbar spine"),
        ({"BodyPartExamined": "HEAD", "description": "t1_cor_sella"}, "pituitary"),
        ({"BodyPartExamined": "HEAD", "StudyDescription": "CT Felsenbein"}, "temporal bones"),
        ({"StudyDescription": "MRI BRAIN AND ORBITS", "description": "Ax FLAIR"}, "brain"),
        ({"StudyDescription": "IRM cérébrale"}, "brain"),
        ({"StudyDescription": "RM columna dorsal"}, "thoracic spine"),
        ({"StudyDescription": "МРТ головного мозга"}, "brain"),
        ({"StudyDescription": "磁共振颈椎平扫"}, "cervical spine"),
        ({"ReceiveCoilName": "Body"}, ""),
    ],
)
def test_the_region(attributes, region):
    assert proposed("MR", **attributes).region == region


def test_an_enhanced_file_is_read_from_its_functional_groups():
    shared = data_set(
        MRTimingAndRelatedParametersSequence=[data_set(RepetitionTime=9000)],
        MRModifierSequence=[data_set(InversionTimes=[2500.0])],
        FrameAnatomySequence=[data_set(AnatomicRegionSequence=[data_set(CodeMeaning="Brain")])],
    )
    frame = data_set(
        MREchoSequence=[data_set(EffectiveEchoTime=120.0)],
        ContrastBolusUsageSequence=[data_set(ContrastBolusAgentAdministered="NO")],
    )
    found = proposed("MR", SharedFunctionalGroupsSequence=[shared], PerFrameFunctionalGroupsSequence=[frame])
    assert found == Proposal("MRI", "FLAIR", "", "brain", "NO")


def test_planes_and_views():
    def tilted(degrees):
        return plane_of((1, 0, 0), (0, math.cos(math.radians(degrees)), -math.sin(math.radians(degrees))))

    assert [tilted(degrees) for degrees in (0, 25, 45, 80)] == ["axial", "axial", "oblique", "coronal"]
    assert plane_of((0, 1, 0), (0, 0, -1)) == "sagittal"
    assert plane_of(None, None) == plane_of((1, 0, 0), (1, 0, 0)) == ""
    assert propose(data_set(SeriesDescription="Sag"), across=(1, 0, 0), down=(0, 1, 0)).view == "axial"
    assert proposed("MR", "TOF_MIP_COR").view == "coronal MIP"
    assert proposed("DX", ViewPosition="LL").view == "lateral"


def test_nothing_of_the_file_is_copied_even_when_it_is_malformed(recwarn):
    tags = map(Tag, ("Modality", "SeriesDescription", "BodyPartExamined", "SharedFunctionalGroupsSequence"))
    dataset = Dataset({tag: RawDataElement(tag, None, 6, b"Secret", 0, True, True) for tag in tags})
    assert not any(astuple(propose(dataset, across=None, down=None)))
    dataset.Modality = "MR"
    dataset[0x00180080] = RawDataElement(Tag(0x00180080), None, 6, b"Secret", 0, True, True)
    assert propose(dataset, across=None, down=None, b_value=math.nan) == Proposal("MRI")
    assert not recwarn


def test_the_sample_series(shared):
    for name, region in (("schwannoma-t1/1-001.dcm", "brain"), ("oblique-t1/N2D_0180.dcm", "")):
        dataset = pydicom.dcmread(shared / "imaging" / name)
        axes = dataset.ImageOrientationPatient
        found = propose(dataset, across=tuple(axes[:3]), down=tuple(axes[3:]))
        assert found == Proposal("MRI", "T1-weighted", "axial", region, "")
