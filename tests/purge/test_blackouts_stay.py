"""Rule 7: what was blacked out or purged stays removed, by whichever way it comes again."""

import base64
import io
import json
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pydicom
import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse
from PIL import Image

from adjudication.purge.images import waiting_images
from adjudication.purge.purging import purge
from adjudication.releases.exporting import export_cases
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.review.loading import case_gold
from adjudication.trajectories.importing import import_runs
from adjudication.trajectories.models import Trajectory
from cases import drafts, edits
from cases.blackouts import apply_blackouts, black_out, undo_blackout
from cases.importing import import_cases
from cases.intake.importing import import_images
from cases.models import Blackout
from cases.removed_images import PurgedImageError, owed_purges, shown_as
from cases.revisions import revise
from cases.stacks import dicom_files, frame_values, store_stack
from projects.storage import has_blob
from scoring.errors import InputError
from tests import factories
from tests.agents import Agent
from tests.benchmarks import samples
from tests.editor_tab import Tab
from tests.episodes.test_doctors import signed_in
from tests.labelled_pictures import (
    LABEL,
    encoded,
    entry,
    first_picture,
    is_clean,
    labelled,
    labelled_team,
    read_in,
    values_of,
)
from tests.purge.test_purge_text import gold
from tests.stacks import found_stack, ramp, stack_unit

REASON = "A name in the corner."


@pytest.fixture
def team(db, tmp_path):
    return labelled_team(tmp_path, {"c1": 0})


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    """Unused images are deleted once a change has committed."""
    return lambda: django_capture_on_commit_callbacks(execute=True)


def blacked_out(team, box=LABEL):
    return black_out(first_picture(team).sha256, [box], by=team.curator)


def paste(tab, data):
    return tab.save("add-pictures:", [SimpleUploadedFile("pasted", data)])


def header_of(stack):
    return pydicom.dcmread(io.BytesIO(next(dicom_files(stack, "c1"))[1]))


def change(team, **unit):
    case = team.case()
    record = edits.with_changed_unit(case.revision.record, "u1", **unit)
    revise(case, record, based_on=case.revision.number, by=None, reason="Edited.")


@pytest.mark.parametrize("is_purged", [False, True])
def test_every_way_back_in_gives_the_clean_copy(team, tmp_path, is_purged):
    row = blacked_out(team)
    if is_purged:
        purge(team.project, image=row.original, reason=REASON)
    clean, entries = first_picture(team), [entry("c1")]

    draft = drafts.start_change(team.case(), by=team.curator, back_to=team.case().revisions.get(number=1))
    assert draft.record.evidence[0].images == [clean]
    revise(
        team.case(), draft.record.model_copy(update={"area": "Edited"}), based_on=2, by=None, reason="Edited."
    )
    assert team.import_cases(entries)["unchanged"] == 1
    assert team.import_cases([entry("c1", case_title="Another title")])["updated"] == 1
    assert first_picture(team) == clean

    tab = Tab(team.curator)
    paste(tab, encoded(labelled()))
    paste(tab, encoded(labelled().convert("RGB"), "BMP"))
    assert {each.sha256 for each in tab.draft.record.all_pictures()} == {clean.sha256}
    labelled().save(tmp_path / "again.tiff")
    import_images(team.project, drafts.start_case(team.curator).key, tmp_path / "again.tiff")
    assert team.project.drafts.latest("pk").record.all_pictures()[0].sha256 == clean.sha256
    assert is_clean(clean.sha256)
    assert has_blob(row.original) != is_purged


def test_other_cases_and_drafts_get_it_at_once_whatever_their_file(db, tmp_path):
    team = labelled_team(tmp_path, {"c1": 0, "c2": 1})
    labelled().convert("RGB").save(team.folder / "images/c2/tumour-1.png")
    team.import_cases([entry("c2")])
    twin, tab, other = first_picture(team, "c2"), Tab(team.curator), Tab(team.lead, team.case("c2"))
    paste(tab, encoded(labelled()))
    assert twin.sha256 != first_picture(team).sha256

    row = blacked_out(team)

    assert "conflict" not in other.save(history="Typed in a page from before.")
    held = [
        first_picture(team, "c2"),
        tab.draft.record.all_pictures()[0],
        other.draft.record.all_pictures()[0],
    ]
    assert {each.sha256 for each in held} == {row.replacement}
    assert not drafts.is_stale(other.draft)
    purge(team.project, image="owed", reason=REASON)
    assert not has_blob(twin.sha256)


def test_answers_stay_and_nothing_later_has_the_original(team, tmp_path):
    team.set_protocol(depth="full")
    team.import_run()
    team.read_twice()
    team.read_twice()
    freeze(team.project, "1.0", provisional=False)
    agent, before, lead = (
        Agent(team, release="1.0", setting="all-images-at-once"),
        gold(team),
        signed_in(team.lead),
    )

    row = blacked_out(team)

    assert gold(team) == before
    assert is_clean(lead.get(reverse("image", args=["bench", row.original])).content)
    episode = agent.start().json()["id"]
    sent = [agent.get(reverse("api-episode-image", args=["bench", episode, n])).getvalue() for n in (1, 2, 3)]
    assert [is_clean(each) for each in sent if len(values_of(each)) == 32] == [True]
    assert is_clean(export_cases(team.project).open("images/c1/tumour-1.png").read())
    assert "since been blacked out" in lead.get(reverse("download", args=["bench", "1.0"]), follow=True).text
    write_folder(freeze(team.project, "1.1", provisional=False, public=True), out := tmp_path / "out")
    verify_release(out)
    assert not any(row.original.encode() in each.read_bytes() for each in out.rglob("*.*"))
    for page in ("project", "releases"):
        assert "Originals wait to be purged" in lead.get(reverse(page, args=["bench"])).text

    report = purge(team.project, image=row.original, reason=REASON)

    assert (report["releases"], report["labels_changed"], gold(team)) == (["1.0"], 0, before)
    assert row.pixels not in json.dumps(list(team.case().revisions.values_list("data")))
    assert "Originals wait to be purged" not in lead.get(reverse("project", args=["bench"])).text


@pytest.mark.parametrize(
    ("kind", "text", "box", "stays", "owed"),
    [
        ("patient", "OKAFOR^ADAEZE", LABEL, True, True),
        ("credit", "scans.example.org", LABEL, True, False),
        ("credit", "scans.example.org", (0, 0, 32, 12), True, True),
        ("other", "Glioblastoma", LABEL, False, False),
        ("patient", "OKAFOR^ADAEZE", (0, 0, 32, 20), False, True),
    ],
)
def test_what_was_hidden_decides_on_answers_and_purges(team, kind, text, box, stays, owed):
    team.read_twice()
    before = case_gold(team.case()).bases
    read_in(team.project, first_picture(team).sha256, (kind, text, LABEL))

    row = blacked_out(team, box)

    assert (case_gold(team.case()).bases == before, bool(owed_purges(team.project))) == (stays, owed)
    undo_blackout(row.pk, by=team.curator)
    assert (case_gold(team.case()).bases, first_picture(team).sha256) == (before, row.original)


def test_it_is_remembered_when_no_pixel_of_either_is_left(db, tmp_path, committed):
    source = labelled_team(tmp_path, {"c1": 0})
    write_folder(freeze(source.project, "1", provisional=True), tmp_path / "out")
    team = factories.Team.create(tmp_path, "other", cases=())
    tab = Tab(team.curator)
    paste(tab, encoded(labelled()))
    with committed():
        tab.save(f"black-out:{first_picture(source).sha256}:{list(LABEL)}")
    with committed():
        drafts.discard(tab.draft, by=team.curator, seen=tab.draft.version)
    assert not team.project.images.exists()

    with pytest.raises(InputError, match="was blacked out or purged"):
        import_release("other", tmp_path / "out")
    import_cases("other", source.folder / "cases.json")

    assert is_clean(first_picture(team).sha256)
    assert not is_clean(first_picture(source).sha256)


def test_a_picture_that_was_purged_outright_is_refused(team):
    original = first_picture(team).sha256
    change(team, pictures=(), text="Normal.")
    purge(team.project, image=original, reason=REASON)

    with pytest.raises(InputError, match=r"tumour-1\.png: That image was purged"):
        team.import_cases([entry("c1", case_title="Another title")])
    assert "was purged" in paste(Tab(team.curator), encoded(labelled(), "TIFF"))["refusal"]
    assert not has_blob(original)


def test_a_series_comes_back_clean_whole_or_in_part_and_its_header_says_so(team):
    volume, project = ramp(5, 32, 32), team.project
    unit = stack_unit(project, volume)
    change(team, stack=unit.stack, pictures=unit.pictures)
    header = header_of(project.stacks.get())
    assert [each.CodeValue for each in header.DeidentificationMethodCodeSequence] == ["113100"]

    row = blacked_out(team)
    purge(project, image=unit.stack.sha256, reason=REASON)

    assert store_stack(project, found_stack(volume)).sha256 == row.replacement
    for again in (found_stack(volume[1:3]), found_stack(volume, frame_of_reference="2.25.2")):
        copy = project.stacks.get(sha256=store_stack(project, again).sha256)
        assert copy.manifest == again.manifest
        assert np.ptp(frame_values(copy, 1)[2:7, 2:14]) == 0
    header = header_of(copy)
    assert (header.BurnedInAnnotation, header.DeidentificationMethodCodeSequence[-1].CodeValue) == (
        "NO",
        "113101",
    )
    read_in(project, copy.sha256, ("other", "St Elsewhere", (0, 20, 9, 9)))
    header = header_of(copy)
    assert header.DeidentificationMethod[-1] == "Burned-in text blacked out"
    assert [each.CodeValue for each in header.DeidentificationMethodCodeSequence] == ["113100"]

    change(team, stack=None, pictures=(), text="Normal.")
    purge(project, image=row.replacement, reason=REASON)
    for again in (volume, volume[3:]):
        with pytest.raises(PurgedImageError):
            store_stack(project, found_stack(again))


def test_what_tools_drew_on_it_is_blacked_out_with_it(db, tmp_path):
    team = samples.empty_team(tmp_path)
    overlay = np.array(labelled().convert("RGB"))
    overlay[20:, :, 0] = 255
    drawn = [Image.fromarray(overlay), labelled().crop((0, 0, 16, 16))]
    film, *returned = (
        {
            "type": "image_url",
            "image_url": {"url": f"data:;base64,{base64.b64encode(encoded(each)).decode()}"},
        }
        for each in (labelled(), *drawn)
    )
    call = {"id": "1", "type": "function", "function": {"name": "segment", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": [{"type": "text", "text": "Is the heart enlarged?"}, film]},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": [{"type": "text", "text": "Done."}, *returned]},
        {"role": "assistant", "content": "Yes."},
    ]
    (log := tmp_path / "log.jsonl").write_text(json.dumps({"id": "c1", "model": "m", "messages": messages}))
    import_cases("bench", log)
    import_runs(team.project, log)
    originals, questions = Trajectory.objects.get().record.pictures, case_gold(team.case()).labels.keys()

    row = blacked_out(team)

    film, overlay, crop = (values_of(shown_as(team.project, each)) for each in originals)
    assert (overlay[2:7, 2:14].any(), overlay[20:].all(), crop.any()) == (False, True, False)
    assert import_runs(team.project, log)["unchanged"] == 1
    write_folder(release := freeze(team.project, "1", provisional=True), tmp_path / "out")
    verify_release(tmp_path / "out")
    assert {shown_as(team.project, each) for each in originals} <= set(release.files.values())
    assert not set(originals) & set(release.files.values())
    assert case_gold(team.case()).labels.keys() == questions
    purge(team.project, image=row.original, reason=REASON)
    assert (len(Trajectory.objects.get().record.pictures), any(map(has_blob, originals))) == (3, False)
    assert import_runs(team.project, log)["unchanged"] == 1


def test_the_released_versions_blackouts_reach_the_case_that_it_left_alone(team):
    unit = stack_unit(team.project, ramp(5, 32, 32))
    change(team, stack=unit.stack, pictures=unit.pictures)
    team.read_twice()
    before, volume = gold(team), ramp(5, 32, 32)
    volume[:, 2:7, 2:14] = -300
    copy = store_stack(team.project, replace(found_stack(volume), pixels="c" * 32))
    team.project.blackouts.create(original=unit.stack.sha256, replacement=copy.sha256, member=team.curator)

    migration = import_module("cases.migrations.0005_pixels_of_blackouts")
    migration._remember(apps, SimpleNamespace(connection=connection))

    assert shown_as(team.project, unit.pictures[0].sha256) is None
    assert store_stack(team.project, found_stack(ramp(5, 32, 32), frame_of_reference="2.25.2")) == copy
    apply_blackouts(team.project)
    assert shown_as(team.project, unit.pictures[0].sha256) == first_picture(team).sha256
    assert (values_of(first_picture(team).sha256)[2:7, 2:14].any(), gold(team)) == (False, before)
    assert [each["image"] for each in waiting_images(team.project) if each["owed"]] == [unit.stack.sha256]
    purge(team.project, image="owed", reason=REASON)
    assert (has_blob(unit.pictures[0].sha256), gold(team)) == (False, before)
    assert Blackout.objects.count() == 2


@pytest.mark.parametrize("box", [LABEL, (0, 0, 32, 24)], ids=["answers stay", "asked again"])
def test_a_revision_and_an_import_say_that_there_was_a_blackout(db, tmp_path, client, command, box):
    team = labelled_team(tmp_path, {"c1": 1})
    black_out(first_picture(team).sha256, [box], by=team.curator)
    client.force_login(team.curator.user)
    rows = client.get(reverse("revisions", args=["bench", team.case().pk])).context["rows"]
    assert [(each.label, each.after) for each in rows[0][1]] == [
        ("Figure 1, picture 1", "Text was blacked out")
    ]

    assert team.import_cases([entry("c1")])["warnings"] == [
        "1 picture was blacked out in this project earlier. A clean copy is used in place of each."
    ]
    report = command("import_images", "bench", "c1", team.folder / "images/c1/tumour-1.png")
    assert "so it has the clean copy" in " ".join(report["warnings"])
