"""`export_cases`: gold goes in, withheld cases stay out, and importing the result loses nothing."""

import io
import zipfile

import pytest
from django.core.management import CommandError

from adjudication.releases.placements import place
from cases.models import Case
from cases.revisions import set_retired
from cases.text_search.searching import finish_search
from projects.models import Role
from projects.storage import delete_blob
from tests.benchmarks import samples
from tests.factories import case_entry, member


def records(slug):
    return {case.key: case.revision.record for case in Case.objects.filter(project__slug=slug)}


@pytest.fixture
def round_trip(command, tmp_path):
    def run(slug="bench"):
        report = command("export_cases", slug, "--out", tmp_path / "out")
        command("import_cases", "copy", tmp_path / "out")
        return report, records("copy")

    return run


def test_liveclin_comes_back_as_it_was(shared, command, round_trip):
    command("import_cases", "live", shared / "liveclin" / "demo.jsonl")
    report, copies = round_trip("live")
    assert (report["cases"], report["files"]) == (10, ["liveclin.jsonl"])
    assert copies == records("live")
    assert all(picture.sha256 for case in copies.values() for picture in case.all_pictures())


def test_a_corrected_key_is_written_in(staged, round_trip):
    staged.read_twice({"answer_key": "A"})
    report, copies = round_trip()
    assert [stage.key for stage in copies["c1"].stages] == ["A", "A"]
    assert (report["reference_provenance"], report["warnings"]) == ({"physicians": 2}, [])


@pytest.mark.parametrize(
    ("more", "files"),
    [
        ("", ["open-xddx.xlsx"]),
        (" A bell\a in it.", ["open-xddx.xlsx", "open-xddx.jsonl"]),
        (" Long." * 6000, ["open-xddx.jsonl"]),
    ],
    ids=["plain", "control character", "too long"],
)
def test_explained_cases_get_lines_only_where_the_workbook_falls_short(crew, round_trip, more, files):
    case = samples.explained_case(history=samples.NOTE + more, tags=("teaching",))
    samples.add_case(crew.project, case, "7")
    report, copies = round_trip()
    assert (report["files"], copies) == (files, {"7": case})


def test_held_out_left_out_and_retired_workups_stay_behind(team, round_trip, tmp_path):
    team.read_twice({"laterality": "right"})
    team.import_cases([case_entry(key) for key in ("c1", "sealed", "poor", "old")])
    place(team.project, "held_out", cases=["sealed"])
    place(team.project, "left_out", cases=["poor"], reason="Blurred.")
    set_retired(team.case("old"), True, by=team.lead, reason="Duplicate.")

    report, copies = round_trip()

    assert (list(copies), copies["c1"].site.side) == (["c1"], "right")
    assert report["withheld_cases"] == {"held_out": 1, "left_out": 1, "retired": 1}
    assert [folder.name for folder in (tmp_path / "out" / "images").iterdir()] == ["c1"]
    assert "sealed" not in str(report)


def test_an_export_that_fails_leaves_no_file_and_a_full_folder_is_refused(crew, command, tmp_path):
    out = tmp_path / "out"
    with pytest.raises(CommandError, match="no case to export"):
        command("export_cases", "bench", "--out", out)
    lost = samples.picture(crew.project, 213)
    unit = samples.tool_case(crew.project).evidence[0].model_copy(update={"pictures": (lost,)})
    samples.add_case(crew.project, samples.tool_case(crew.project, evidence=(unit,)))
    finish_search(crew.project)
    delete_blob(lost.sha256)
    with pytest.raises(CommandError, match="No such file"):
        command("export_cases", "bench", "--out", out)
    assert list(out.iterdir()) == []
    (out / "mine.txt").touch()
    with pytest.raises(CommandError, match="not empty"):
        command("export_cases", "bench", "--out", out)


def test_a_download_is_on_the_record_and_refused_to_a_blind_reader(tools, client):
    both = member(tools.project, "Both", Role.CURATOR, Role.READER)
    for what, file in (("cases", "chestagentbench.jsonl"), ("training", "rewards.jsonl")):
        for prefix in ("/p/bench", "/api/v1/projects/bench"):
            client.force_login(both.user)
            assert client.get(f"{prefix}/exports/{what}/").status_code == 403
            client.force_login(tools.curator.user)
            sent = b"".join(client.get(f"{prefix}/exports/{what}/").streaming_content)
            assert b'"c1"' in zipfile.ZipFile(io.BytesIO(sent)).read(f"bench-{what}/{file}")
        assert tools.project.events.filter(action=f"{what}.exported").count() == 2
    assert {each.of for each in tools.curator.exposures.all()} == {"reference", "run_identity"}
