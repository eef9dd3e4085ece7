"""Gold lesions in a release: the table, COCO and the structured report."""

import hashlib
import io
import json
import random
import shutil
from dataclasses import replace

import highdicom
import jsonschema
import numpy as np
import pydicom
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from adjudication.benchmarks.workup.records import LesionImage
from adjudication.gold.questions import picture_subject
from cases.evidence import Evidence, Reformat, Window
from cases.formats.pictures import clean_picture
from cases.imaging.dicom_report import Finding, write_report
from cases.imaging.frame_values import pack
from cases.imaging.manifest import Frame
from cases.picture_sizes import shown_size
from cases.pictures import middle_key_image, store_picture
from cases.stacks import store_stack
from projects.models import Project
from tests import imaging_files
from tests.cases.bad_input import refused
from tests.factories import Team
from tests.release_files import document, files_in, update_checksums
from tests.releases.test_publishing import edit, licensed
from tests.stacks import ramp, stack_unit

TABLE, COCO, REPORT = "tables/lesions.jsonl", "lesions.coco.json", "dicom/c1/u1.sr.dcm"
SIDES = ("x", "y", "width", "height")
PROPOSAL = {"x": 3.21, "y": 4.32, "width": 5.43, "height": 6.54}
WITH_DICOM = ("--provisional", "--dicom")


def picture(project, size, *, exif=b""):
    Image.new("L", size, size[0]).save(file := io.BytesIO(), "JPEG", exif=exif)
    stored = store_picture(project, clean_picture(file.getvalue(), f"{size[0]}.jpg"))
    return stored.model_copy(update={"name": f"{size[0]}.jpg"})


def agreed(case_id, subject, value):
    return [(case_id, reader, "lesion", subject, value) for reader in ("Ada", "Ben")]


def boxes_in(rows):
    return [[row[name] for name in SIDES] for row in rows if row["finding"] == "box"]


def groups_in(path):
    return highdicom.sr.srread(path).content.get_planar_roi_measurement_groups()


def evaluations(group):
    return {each.name.value: each.value.value for each in group.get_qualitative_evaluations()}


@pytest.fixture
def team(db, tmp_path):
    """Figure 1 is a stack whose pixels are twice as tall as wide. Figure 2 has four pictures."""
    team = Team.create(tmp_path, cases=[licensed()])
    stack = stack_unit(team.project, ramp(), pixel_size=(1, 2))
    (turned := Image.Exif())[0x0112] = 6
    pictures = [picture(team.project, (width, 30)) for width in (41, 42, 43)]
    plain = Evidence(
        id="u2",
        key="Figure 2",
        modality="CT",
        pictures=(picture(team.project, (40, 30), exif=turned), *pictures),
    )
    picks = (LesionImage(image=picture_subject(stack, stack.pictures[0]), proposal=(PROPOSAL,)),)
    edit(team.case(), team.curator, evidence=(stack, plain), lesion_images=picks)
    team.import_reads(
        [
            ("c1", "Ada", "lesion", "Figure 1", "1,1,7,7"),
            ("c1", "Ben", "lesion", "Figure 1", "50,70,9,9"),
            ("c1", "Cyd", "lesion", "Figure 1", "10,20,30,40,2,4; 44,8,6,10", "yes", "Two lesions."),
            ("c1", "Ada", "lesion", "Figure 2", "2,20,10,18"),
            ("c1", "Ben", "lesion", "Figure 2", "4,20,10,18"),
            *agreed("c1", "Figure 2 #2", "none"),
            *agreed("c1", "Figure 2 #3", "diffuse"),
            ("c1", "Ada", "lesion", "Figure 2 #4", "1,1,5,5"),
        ]
    )
    return team


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_the_table_and_coco_hold_gold_alone(team, release, command, flags):
    out = release("--provisional", *flags)
    rows, coco = document(out, TABLE), document(out, COCO)
    gold = [[10, 20, 30, 40], [44, 8, 6, 10], [3, 20, 10, 18]]
    assert boxes_in(rows) == [each["bbox"] for each in coco["annotations"]] == gold
    assert [(row["evidence"], row["finding"], row["state"], row["provenance"]) for row in rows] == [
        *[("Figure 1", "box", "ruled", "imported")] * 2,
        *[("Figure 2", finding, "agreed", "imported") for finding in ("box", "none", "diffuse")],
    ]
    assert [rows[0][name] for name in ("slice", "first_slice", "last_slice")] == [3, 2, 4]
    assert [rows[0][f"slice_{name}"] for name in SIDES] == [10, 10, 30, 20]
    assert [rows[0][f"centre_{name}"] for name in ("left", "back", "head")] == [-7.5, 39, 10]
    assert rows[2]["slice"] is rows[2]["centre_left"] is rows[3]["x"] is None

    sizes = [(each["id"], each["width"], each["height"]) for each in coco["images"]]
    assert sizes == [(1, 64, 96), (2, 30, 40), (3, 41, 30)]
    assert [(each["id"], *Image.open(out / each["file_name"]).size) for each in coco["images"]] == sizes
    annotations = [(each["id"], each["image_id"], each["area"]) for each in coco["annotations"]]
    assert annotations == [(1, 1, 1200), (2, 1, 60), (3, 2, 180)]
    assert {each["provenance"] for each in coco["annotations"]} == {"imported"}
    assert ("canary" in coco["info"]) == bool(flags)
    proposing = [path for path, data in files_in(out).items() if b'"x": 3.21' in data]
    assert proposing == ([] if flags else ["cases.jsonl"])

    validator = jsonschema.Draft202012Validator(document(out, "schemas/lesions.schema.json"))
    assert all(map(validator.is_valid, rows))
    assert not validator.is_valid(rows[0] | {"image": None})
    jsonschema.validate(coco, document(out, "schemas/lesions.coco.schema.json"))
    described = {each.get("contentUrl") for each in document(out, "croissant.json")["distribution"]}
    assert {TABLE, COCO} <= described
    card = (out / "README.md").read_text()
    assert "| Gold boxes | 3 |" in card
    assert "| Images with boxes | 2 |" in card
    assert "| Readers' agreement on lesions | 0.75 |" in card
    # The one pair on Figure 2 shares two thirds. The two boxes on Figure 1 share nothing.
    assert "| Mean overlap of their boxes | 0.33 |" in card
    assert not (out / "dicom").exists()
    assert command("verify_release", out)["labels"]


def test_the_report_cites_the_exported_frame_and_is_the_same_each_time(team, release):
    out = release(*WITH_DICOM)
    frame, report = pydicom.dcmread(out / "dicom/c1/u1/00003.dcm"), highdicom.sr.srread(out / REPORT)
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert (report.PatientID, report.StudyInstanceUID) == (frame.PatientID, frame.StudyInstanceUID)
    cited = frame.StudyInstanceUID, frame.SeriesInstanceUID, frame.SOPInstanceUID, frame.SOPClassUID
    assert report.get_evidence() == [cited]
    first, second = groups_in(out / REPORT)
    assert first.roi.value.tolist() == [[10, 10], [40, 10], [40, 30], [10, 30], [10, 10]]
    assert second.roi.value.tolist() == [[44, 4], [50, 4], [50, 9], [44, 9], [44, 4]]
    assert first.roi.ContentSequence[0].referenced_sop_instance_uid == frame.SOPInstanceUID
    assert [[each.value for each in group.get_measurements()] for group in (first, second)] == [[2, 4], []]
    assert evaluations(first) == {"provenance": "imported"}
    data = (out / REPORT).read_bytes()
    assert not [name for name in (b"Ada", b"Ben", b"Cyd", b"member-", b"Two lesions") if name in data]
    assert (release(*WITH_DICOM, version="2.0", out="next") / REPORT).read_bytes() == data
    assert [path.name for path in out.glob("dicom/*/*.dcm")] == ["u1.sr.dcm"]
    assert REPORT.replace("c1/u1", "CASE/UNIT") in (out / "README.md").read_text()


def test_a_reports_bytes_do_not_change_with_its_libraries():
    """If they do, releases that were frozen earlier no longer verify."""
    image = imaging_files.item(
        **dict.fromkeys(("PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID"), ""),
        **dict.fromkeys(("StudyDate", "StudyTime", "ReferringPhysicianName"), ""),
        PatientID="WORKUP-1",
        StudyInstanceUID="2.25.1",
        SeriesInstanceUID="2.25.2",
        SOPInstanceUID="2.25.3",
        FrameOfReferenceUID="2.25.4",
        SOPClassUID=pydicom.uid.MRImageStorage,
    )
    findings = [
        Finding(image, True, "physicians", corners=[(1, 1), (2.5, 1), (2.5, 3), (1, 3)], slices=(1, 2)),
        Finding(image, False, "simulated", corners=[(0, 0, 0), (1, 0, 0.33), (1, 1, 0.67), (0, 1, 0.33)]),
        Finding(image, True, "imported", word="diffuse"),
    ]
    assert hashlib.sha256(write_report(findings)).hexdigest()[:16] == "65fca4520cd8300d"


def test_a_word_and_a_box_on_a_reformat_are_reported(db, tmp_path, release, command):
    team = Team.create(tmp_path, cases=[licensed()])
    unit = stack_unit(team.project, ramp())
    coronal = Reformat(
        stack=unit.stack.sha256,
        plane="coronal",
        window=Window(level=0, width=1),
        **{"origin": (-32, 7, 20), "across": (1, 0, 0), "down": (0, 0, -1)},
        **{"pixel_size": 1, "columns": 64, "rows": 21},
    )
    resampled = picture(team.project, (64, 21)).model_copy(update={"reformat": coronal})
    unit = unit.model_copy(update={"pictures": (*unit.pictures, resampled)})
    edit(team.case(), team.curator, evidence=(unit,))
    team.import_reads([*agreed("c1", "Figure 1", "none"), *agreed("c1", "Figure 1 #2", "2,4,10,6")])
    out = release(*WITH_DICOM)
    [box] = groups_in(out / REPORT)
    assert box.roi.value[[0, 2]].tolist() == [[-30.5, 7, 16.5], [-20.5, 7, 10.5]]
    assert box.roi.frame_of_reference_uid == "2.25.1"
    [word] = highdicom.sr.srread(out / REPORT).content.get_image_measurement_groups()
    assert (evaluations(word)["extent"], word.finding_type) == ("none", None)
    assert command("verify_release", out)["labels"]


def test_a_change_to_any_of_the_three_is_noticed_despite_new_checksums(team, release, command, tmp_path):
    out = release(*WITH_DICOM)
    assert command("verify_release", out)["labels"]
    forty, other = (np.float32(each).tobytes() for each in (40, 41))
    frame = "dicom/c1/u1/00003.dcm"
    instance = pydicom.dcmread(out / frame).SOPInstanceUID.encode()
    changes = [
        (TABLE, b'"x": 44', b'"x": 45', TABLE),
        (TABLE, b"imported", b"physicians", TABLE),
        (COCO, b"[44, 8", b"[45, 8", COCO),
        (COCO, b'"height": 96', b'"height": 48', COCO),
        (REPORT, forty, other, REPORT),
        (frame, instance, instance.replace(b"2.25.", b"2.26."), REPORT),
        (frame, b"DICM", b"MCID", f"{frame} is damaged"),
        *((path, None, None, path) for path in (TABLE, COCO, REPORT, frame, "schemas/lesions.schema.json")),
    ]
    for number, (path, old, new, named) in enumerate(changes):
        copy = shutil.copytree(out, tmp_path / f"copy-{number}")
        if old:
            data = (copy / path).read_bytes()
            assert old in data
            (copy / path).write_bytes(data.replace(old, new))
        else:
            (copy / path).unlink()
        update_checksums(copy)
        with refused(named):
            command("verify_release", copy)


def test_a_held_out_case_and_an_unconfirmed_series_stay_out(team, release, command):
    team.import_cases([licensed("c2")])
    stack, plain = team.case().revision.record.evidence
    edit(team.case(), team.curator, evidence=(stack.model_copy(update={"unconfirmed": "A scan."}), plain))
    assert not (release(*WITH_DICOM, version="0.1", out="unconfirmed") / "dicom").exists()
    command("place_cases", "bench", "held_out", "c1")
    out = release(*WITH_DICOM)
    assert not [path for path in files_in(out) if "lesion" in path or path.endswith(".dcm")]
    assert "counts" not in document(out, "summary.json")
    assert "Gold boxes" not in (out / "README.md").read_text()
    assert command("verify_release", out)["files"]


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_an_import_brings_back_answers_rulings_and_picks(team, release, command, tmp_path, flags):
    out = release("--provisional", *flags)
    report = command("import_release", "copy", out)
    assert (report["answers"], report["rulings"]) == (9, 1)
    [pick] = Project.objects.get(slug="copy").cases.get().revision.record.lesion_images
    assert pick.image == team.case().revision.record.lesion_images[0].image
    assert pick.proposal == (() if flags else (PROPOSAL,))
    command("release", "copy", "2.0", "--out", tmp_path / "next", "--provisional")
    assert document(tmp_path / "next", TABLE) == document(out, TABLE)


def tilted_unit(project, chance, number):
    """Oblique, with pixels that are far from square."""
    turn = np.linalg.qr(np.array([[chance.gauss(0, 1) for _ in range(3)] for _ in range(3)]))[0]
    return stack_unit(
        project,
        ramp(3, chance.randint(20, 50), chance.randint(20, 50)) + np.int16(number),
        number,
        across=tuple(turn[0]),
        down=tuple(turn[1]),
        pixel_size=(chance.uniform(0.4, 2), chance.uniform(0.4, 2)),
        frames=tuple(Frame(position=tuple(turn[2] * 3 * z + 11)) for z in range(3)),
    )


def check_round_trip(team, units, chance, release, command):
    """Random boxes, of which one touches the far corner, come back the same from each file."""
    edit(team.case(), team.curator, evidence=units)
    drawn, reads = {}, []
    for unit in units:
        width, height = shown_size(unit.pictures[0].sha256)
        starts = {(chance.randrange(width - 1), chance.randrange(height)) for _ in range(3)}
        boxes = [[x, y, chance.randint(1, width - x), chance.randint(1, height - y)] for x, y in starts]
        drawn[unit.id] = sorted([*boxes, [width - 1, height - 1, 1, 1]])
        reads += agreed("c1", unit.key, "; ".join(",".join(map(str, box)) for box in drawn[unit.id]))
    team.import_reads(reads)
    out = release(*WITH_DICOM)
    rows, everything = document(out, TABLE), [box for boxes in drawn.values() for box in boxes]
    assert boxes_in(rows) == [each["bbox"] for each in document(out, COCO)["annotations"]] == everything

    groups = [group for unit in units for group in groups_in(out / f"dicom/c1/{unit.id}.sr.dcm")]
    for row, group, box in zip(rows, groups, everything, strict=True):
        frame = pydicom.dcmread(out / f"dicom/c1/{row['evidence_id']}/{row['slice']:05}.dcm")
        assert group.roi.ContentSequence[0].referenced_sop_instance_uid == frame.SOPInstanceUID
        corners, size = group.roi.value[:4], Image.open(out / row["image"]).size
        assert size != (frame.Columns, frame.Rows)
        first, _, last, _ = corners * size / (frame.Columns, frame.Rows)
        assert_allclose([*first, *(last - first)], box, atol=0.06)
        in_patient = highdicom.spatial.ImageToReferenceTransformer.for_image(frame)
        assert_allclose(in_patient(corners), json.loads(row["corners_json"]), atol=0.04)

    command("import_release", "copy", out)
    command("release", "copy", "2.0", "--out", again := out.parent / "again", "--provisional")
    assert (document(again, TABLE), document(again, COCO)) == (rows, document(out, COCO))
    return out


@pytest.mark.parametrize("seed", range(2))
def test_a_box_survives_export_and_import_to_the_pixel(db, tmp_path, release, command, seed):
    team, chance = Team.create(tmp_path, cases=[licensed()]), random.Random(seed)
    units = tuple(tilted_unit(team.project, chance, number) for number in range(1, 5))
    check_round_trip(team, units, chance, release, command)


def test_a_box_on_a_real_oblique_series_survives_too(db, tmp_path, release, command, shared):
    team = Team.create(tmp_path, cases=[licensed()])
    [read] = imaging_files.read(shared / "imaging/oblique-t1").stacks
    found = replace(
        read.found,
        packed=lambda frame: pack(read.stored[frame]),
        header=read.headers.__getitem__,
    )
    stack = team.project.stacks.get(sha256=store_stack(team.project, found).sha256)
    unit = Evidence(
        id="u1", key="Figure 1", modality="MRI", stack=stack.reference, pictures=(middle_key_image(stack),)
    )
    out = check_round_trip(team, (unit,), random.Random(0), release, command)
    assert b"Jane" not in (out / REPORT).read_bytes()
