"""A changed file is merged with what curators have corrected, and an edited export is taken."""

import json

import pytest

from adjudication.benchmarks.workup.formats.case_sheet import write_case_sheet
from cases import drafts
from cases.edits import with_changed_unit, with_new_unit, without_unit
from cases.export_stamps import Stamps
from cases.importing import import_cases
from cases.models import Case, CaseImport, Draft
from cases.revisions import revise
from tests.benchmarks import samples
from tests.curation.test_import_previews import curator, finish_job, press, upload  # noqa: F401
from tests.factories import case_entry, write_cases


@pytest.fixture
def crew(db, tmp_path):
    return samples.empty_team(tmp_path)


def now():
    return Case.objects.get().revision.record


def correct(record=None, **changes):
    case = Case.objects.get()
    changed = (record or now()).model_copy(update=changes)
    revise(case, changed, based_on=case.revision.number, by=None, reason="Corrected")


def both(*parts):
    named = ", ".join(f"“{each}”" for each in parts)
    return [f"Case c1: both the file and a curator have changed {named}. The curator's version stays."]


def with_captions(*captions, **changes):
    entry = case_entry(**changes)
    for unit, caption in zip(entry["imaging_examinations"], captions, strict=False):
        unit["image_caption"] = caption
    return entry


def test_corrections_outlast_every_version_of_the_file(team):
    edited = with_changed_unit(without_unit(now(), "u3"), "u1", caption="Mine.", key="Scan")
    correct(with_changed_unit(with_new_unit(edited, "u4"), "u4", text="Sodium 140"), history="Edited.")
    for title in ("Second", "Third"):
        report = team.import_cases([with_captions("Caption 1 shows necrosis.", title, case_title=title)])
        assert (report["updated"], report["warnings"]) == (1, [])
        assert (now().title, now().history, list(now().keys)) == (title, "Edited.", ["u1", "u2", "u4"])
        assert [unit.caption for unit in now().evidence] == ["Mine.", title, ""]

    clashing = with_captions("Theirs.", "Third", case_title="Fourth", clinical_history="Other.")
    for updated in (1, 0):
        report = team.import_cases([clashing])
        assert (report["updated"], report["warnings"]) == (updated, both("History", "Figure 1, caption"))
        assert (now().title, now().history, now().evidence[0].caption) == ("Fourth", "Edited.", "Mine.")


def test_two_changes_to_one_text_are_not_spliced(team):
    correct(history=(mine := f"{now().history} No fever."))
    changed = case_entry(clinical_history="Two days of headache (c1).")
    assert (team.import_cases([changed])["warnings"], now().history) == (both("History"), mine)


def test_evidence_that_the_file_drops_goes_unless_a_curator_has_changed_it(team):
    correct(with_changed_unit(now(), "u3", caption="Mine."))
    entry = case_entry()
    entry["imaging_examinations"] = entry["imaging_examinations"][1:2]
    assert team.import_cases([entry])["warnings"] == both("Figure 3")
    assert [(unit.id, len(unit.images)) for unit in now().evidence] == [("u2", 1), ("u3", 1)]


@pytest.mark.parametrize(
    ("history", "expected"), [(case_entry()["clinical_history"], "Edited."), ("Newer.", "Newer.")]
)
def test_an_earlier_versions_import_that_repeats_a_correction_is_the_base(team, history, expected):
    correct(history="Edited.")
    case, batch = team.case(), CaseImport.objects.get()
    data = now().model_copy(update={"title": "Second"}).model_dump(mode="json")
    case.current = case.revisions.create(number=3, kind="workup", data=data, imported_in=batch)
    case.save()
    assert team.import_cases([case_entry(clinical_history=history, case_title="Third")])["warnings"] == []
    assert (now().history, now().title) == (expected, "Third")


def test_an_edited_export_changes_a_correction_but_not_a_later_one(team, command, tmp_path):
    def edit(old, new):
        file.write_text(file.read_text().replace(old, new))
        return command("import_cases", "bench", tmp_path / "out")["warnings"]

    correct(history="Edited.", title="Mine")
    file = tmp_path / "out" / command("export_cases", "bench", "--out", tmp_path / "out")["files"][0]
    assert command("import_cases", "bench", tmp_path / "out")["unchanged"] == 1
    correct(title="Later")
    assert edit("Edited.", "Once.") == edit("Once.", "Twice.") == []
    assert edit("Mine", "Stale") == both("Title")
    assert (now().history, now().title, "workup_revision" in now().extra) == ("Twice.", "Later", False)
    # To the source, that is one more correction.
    assert team.import_cases([case_entry(section="Brain")])["warnings"] == []
    assert (now().history, now().section) == ("Twice.", "Brain")


def test_an_edited_sheet_from_the_list_is_taken_and_an_old_one_is_named_in_the_preview(curator, team):  # noqa: F811
    correct(history="Edited.")
    sheet = write_case_sheet({"c1": Stamps(team.project).added_to("c1", now())}, "csv")
    page = upload(curator, sheet.replace(b"Edited.", b"Again."))
    press(curator, page, "confirm")
    assert (finish_job()["warnings"], now().history) == ([], "Again.")
    assert "workup_revision" not in now().extra
    assert "have changed “History”" in upload(curator, b"case_id,history\nc1,Other.\n").text


def test_a_file_only_fills_the_gaps_of_a_case_that_was_written_here(crew, tmp_path):
    import_cases("other", write_cases(tmp_path, [case_entry()]))
    written = now().model_copy(update={"evidence": (), "history": "Mine.", "title": ""})
    case = samples.add_case(crew.project, written)
    (sheet := tmp_path / "a.csv").write_text("case_id,history,title\nc1,Theirs.,New\n")
    assert import_cases("bench", sheet)["warnings"] == both("History")
    case.refresh_from_db()
    assert case.revision.record == written.model_copy(update={"title": "New"})


def _with_part(case, index, word):
    name, field = ("explanations", "diagnosis") if case.kind == "explained" else ("stages", "question")
    parts = list(getattr(case, name))
    parts[index] = parts[index].model_copy(update={field: word})
    return case.model_copy(update={name: tuple(parts)})


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
@pytest.mark.parametrize("was_draft", [False, True])
def test_every_kind_merges_part_by_part(crew, command, tmp_path, kind, was_draft):
    def bring(record, *flags):
        format = record.benchmark.case_format
        (path := tmp_path / "cases.jsonl").write_text(json.dumps(format.write_case("c1", record)))
        return command("import_cases", "bench", path, *flags)

    source = {
        "staged": lambda: samples.staged_case(crew.project, evidence=()).tidied(),
        "explained": samples.explained_case,
        "tools": lambda: samples.tool_case(crew.project, evidence=()),
    }[kind]()
    bring(source, *["--draft"] * was_draft)
    if was_draft:
        draft = Draft.objects.get()
        drafts._create_case(draft, crew.lead)
        crew.project.draft_sources.update(draft=None, case=Case.objects.get())
    correct(_with_part(now(), 0, "Mine"))

    def changed(record):
        return (
            record.model_copy(update={"tags": ("new",)}) if kind == "tools" else _with_part(record, 1, "New")
        )

    expected = changed(now())
    assert bring(changed(source))["updated"] == 1
    assert now() == expected
    report = bring(_with_part(changed(source), 0, "Theirs"))
    assert (report["updated"], now()) == (0, expected)
    assert "both the file and a curator have changed" in report["warnings"][-1]
    edited = _with_part(now(), 0, "Exported")
    bring(Stamps(crew.project).added_to("c1", edited))
    assert now() == edited


def test_an_export_is_not_taken_for_the_source_of_a_draft(crew, command, tmp_path):
    source = write_cases(tmp_path / "in", [case_entry()])
    command("import_cases", "bench", source, "--draft")
    draft = Draft.objects.get()
    drafts.publish(draft, by=crew.lead, seen=draft.version, reason="", check_cost=lambda: None)
    correct(history="Edited.")
    file = tmp_path / "out" / command("export_cases", "bench", "--out", tmp_path / "out")["files"][0]
    file.write_text(file.read_text().replace("Edited.", "Again."))
    assert command("import_cases", "bench", tmp_path / "out")["warnings"] == []
    write_cases(tmp_path / "in", [case_entry(case_title="Second")])
    assert command("import_cases", "bench", source)["warnings"] == []
    assert (now().history, now().title) == ("Again.", "Second")
