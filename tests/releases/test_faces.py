"""A public release with DICOM of a head volume needs a curator's statement about the face."""

import numpy as np
import pytest
from django.urls import reverse

from adjudication.releases.faces import head_volumes
from cases.blackouts import black_out
from cases.imaging.head_volumes import KeptTags, may_show_a_face
from cases.imaging.manifest import Frame
from cases.text_search.searching import finish_search
from projects.append_only import AppendOnlyError
from projects.progress import silent
from tests.cases.bad_input import refused
from tests.factories import Team
from tests.imaging_files import flat
from tests.release_files import document
from tests.releases.test_publishing import edit, licensed
from tests.results.test_results import Viewer
from tests.stacks import found_stack, ramp, stack_unit

PAGE, API = reverse("faces", args=["bench"]), reverse("api-faces", args=["bench"])
PUBLIC = ("--provisional", "--public", "--dicom")
VOLUME, UNPLACED = (0, 5, 10), (None, None, None)


@pytest.mark.parametrize(
    ("heights", "region", "tags", "expected"),
    [
        (VOLUME, "brain", ("MR", "", False), True),
        (VOLUME, "", ("", "", False), True),
        (VOLUME, "", ("CT", "ZYGOMA", False), True),
        (VOLUME, "cervical spine", ("MR", "CSPINE", False), True),
        (VOLUME, "spine", ("MR", "", False), True),
        (VOLUME, "neck and chest", ("CT", "CHEST", False), True),
        (VOLUME, "头部 chest", ("CT", "", False), True),
        (VOLUME, "chest", ("CT", "HEAD", False), True),
        (VOLUME, "chest", ("CT", "CHEST", True), True),
        ((0, 450, 900), "abdomen", ("PT", "ABDOMEN", False), True),
        (UNPLACED, "", ("", "", False), True),
        (VOLUME, "", ("CT", "CHESTABDPELVIS", False), False),
        (VOLUME, "Chest, abdomen and pelvis", ("CT", "CHEST", False), False),
        (VOLUME, "lumbar spine", ("MR", "LSPINE", False), False),
        (VOLUME, "both knees", ("", "", False), False),
        ((0,), "brain", ("MR", "HEAD", False), False),
        ((5, 5, 5), "brain", ("MR", "HEAD", False), False),
        (UNPLACED, "brain", ("XA", "HEAD", False), False),
    ],
)
def test_a_volume_may_be_a_head_unless_all_that_is_known_says_otherwise(heights, region, tags, expected):
    frames = tuple(Frame(position=None if z is None else (0, 0, z)) for z in heights)
    manifest = found_stack(np.zeros((len(frames), 4, 4), np.int16), frames=frames).manifest
    assert may_show_a_face(manifest, region, lambda: KeptTags(*tags)) is expected


@pytest.fixture
def team(db, tmp_path):
    """Each of c1 and c2 has a volume of an unknown region."""
    team = Team.create(tmp_path, cases=[licensed(), licensed("c2")])
    for number, case in enumerate(team.project.cases.all()):
        edit(case, team.curator, evidence=(stack_unit(team.project, ramp(3, 8, 8) + number),))
    return team


def statements(team):
    return [each.statement for each in head_volumes(team.project)]


def test_only_a_public_release_with_dicom_waits_for_it_and_the_card_states_it(team, release, command):
    def listed():
        obstacles = Viewer(team.lead).get("api-readiness").json()["obstacles"]
        return [(o["fix"], [c["case_id"] for c in o["cases"]]) for o in obstacles if o["kind"] == "face"]

    assert listed() == [(PAGE, ["c1", "c2"])]
    # Freezing first stores the search for burned-in text, which is no part of the refusal.
    finish_search(team.project, silent)
    with refused("2 volumes, in case c1, c2. A curator must state"):
        release(*PUBLIC)
    assert "Faces" not in (release(*PUBLIC[:2], version="a", out="a") / "README.md").read_text()
    internal = release("--provisional", "--dicom", version="b", out="b")
    assert "- No statement: 2" in (internal / "README.md").read_text()

    command("state_faces", "bench", "consent", "c1", "--reason", "Hush: form 12.")
    assert listed() == [(PAGE, ["c2"])]
    assert command("state_faces", "bench", "defaced", "--all")["stated"] == 1
    out = release(*PUBLIC)
    assert (listed(), command("verify_release", out)["files"] > 6) == ([], True)
    assert document(out, "manifest.json")["faces"] == [
        {"case_id": "c1", "unit": "u1", "statement": "consent"},
        {"case_id": "c2", "unit": "u1", "statement": "defaced"},
    ]
    assert "- Consent covers the face: 1\n- Defaced: 1" in (out / "README.md").read_text()
    assert not any(b"Hush" in path.read_bytes() for path in out.glob("*.*"))


def test_the_kept_tag_outweighs_a_region_and_a_held_out_case_needs_none(team, command, tmp_path):
    for key, part, value in (("c1", "HEAD", 7), ("c2", "ABDOMEN", 8)):
        (folder := tmp_path / part).mkdir()
        for z in range(3):
            flat(value + z, z=z, BodyPartExamined=part).save_as(folder / f"{z}.dcm", enforce_file_format=True)
        command("import_images", "bench", key, folder)
    for case in team.project.cases.all():
        units = tuple(u.model_copy(update={"region": "abdomen"}) for u in case.revision.record.evidence)
        edit(case, team.curator, evidence=units)
    assert [(each.case_id, each.unit) for each in head_volumes(team.project)] == [
        ("c1", team.case().revision.record.evidence[1])
    ]
    command("place_cases", "bench", "held_out", "c1")
    assert command("state_faces", "bench")["volumes"] == []


def test_it_is_a_record_that_reopens_nothing_and_is_withdrawn_with_a_reason(team, command):
    revision, changes = team.case().current_id, team.project.cases.values_list("change_count")
    before, client = list(changes), Viewer(team.curator).client
    listed = client.get(API).json()
    sent = {"statement": "no_face", "stacks": [listed["volumes"][0]["stack"]], "version": listed["version"]}
    assert [client.post(API, sent, "application/json").json()["stated"] for _ in range(2)] == [1, 0]
    assert (
        client.post(API, sent | {"statement": "consent", "reason": "x"}, "application/json").status_code
        == 409
    )
    assert (team.case().current_id, list(changes.all()), statements(team)) == (
        revision,
        before,
        ["no_face", None],
    )
    assert team.project.events.get(action="faces.stated").actor == team.curator
    for arguments, said in (
        (["withdrawn", "c1"], "Give a reason"),
        (["defaced"], "Choose either"),
        (["defaced", "c1", "c9"], "case c9"),
        (["--all"], "Choose what"),
    ):
        with refused(said):
            command("state_faces", "bench", *arguments)
    command("state_faces", "bench", "withdrawn", "c1", "--reason", "The nose is there.")
    assert (statements(team), team.project.face_statements.count()) == ([None, None], 2)
    with pytest.raises(AppendOnlyError):
        team.project.face_statements.first().delete()


def test_a_stale_page_keeps_what_was_chosen_and_states_nothing_of_a_new_volume(team):
    client = Viewer(team.curator).client
    sent = {
        "statement": "defaced",
        "reason": "Our own tool.",
        "all": "",
        "seen": client.get(PAGE).context["version"],
    }
    edit(team.case(), team.curator, evidence=(stack_unit(team.project, ramp(4, 8, 8)),))
    page = client.post(PAGE, sent)
    assert ("changed meanwhile" in page.text, "Our own tool." in page.text) == (True, True)
    assert statements(team) == [None, None]
    client.post(PAGE, sent | {"seen": page.context["version"]})
    assert statements(team) == ["defaced"] * 2


def test_it_survives_a_blackout_and_its_purge_but_not_another_volume(team, command):
    command("state_faces", "bench", "defaced", "--all")
    record = team.case().revision.record
    original = record.evidence[0].stack.sha256
    copy = black_out(original, [(0, 0, 2, 2)], by=team.curator).replacement
    assert (head_volumes(team.project)[0].stack, statements(team)) == (copy, ["defaced"] * 2)
    command("purge", "bench", "--image", original, "--reason", "A name.", "--confirm")
    assert statements(team) == ["defaced"] * 2
    edit(team.case(), team.curator, evidence=(stack_unit(team.project, ramp(3, 8, 8) + 9),))
    assert statements(team) == [None, "defaced"]
