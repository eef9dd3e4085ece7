"""No likely identifier leaves a project, and the card says who read. Every name here is made up."""

import json
import re

import pytest
from django.urls import reverse

from adjudication.releases.contents.member_names import MemberNames
from adjudication.releases.exporting import export_run
from adjudication.releases.statements import save_statement
from adjudication.trajectories.importing import import_runs
from cases.evidence import Picture
from cases.importing import import_cases
from cases.project_checks import project_findings, waive
from projects.membership import set_roles
from projects.models import Role
from tests.factories import Team, case_entry, result_entry, write_cases, write_run
from tests.release_files import document
from tests.releases.test_publishing import edit, everything_in, licensed
from tests.results.test_results import Viewer

PLANTED = re.compile("ottoline|quillfeather|marrable|4471234|1957", re.IGNORECASE)


def labels_of(folder):
    return [(each["question"], each["state"], each["value"]) for each in document(folder, "labels.jsonl")]


def test_what_an_earlier_version_stored_is_left_out_of_releases_and_exports(team, release, command, tmp_path):
    record = team.case().revision.record
    unit = record.evidence[0]
    picture = Picture(**vars(unit.pictures[0]) | {"name": "Marrable_CT.png"})
    unit = unit.model_copy(update={"pictures": (picture,), "extra": {"meta_info": {"DOB": "1957-03-02"}}})
    extra = {
        "Patient name": "Quillfeather",
        "MRN": 4471234,
        "pmid": "12345678",
        "original_clinical_history": "Ottoline has a glioblastoma.",
    }
    edit(team.case(), team.curator, extra=extra, evidence=(unit, *record.evidence[1:]))
    report = command("release", "bench", "1", "--out", tmp_path / "r", "--provisional")
    exported = command("export_cases", "bench", "--out", tmp_path / "e")
    for folder, said in (("r", report), ("e", exported)):
        assert PLANTED.findall(everything_in(tmp_path / folder) + json.dumps(said["warnings"])) == []
        assert document(tmp_path / folder, "cases.json")[0]["pmid"] == "12345678"
        assert "file names, “MRN”, “Patient name”, “meta_info.DOB”" in said["warnings"][-1]
    kept = document(tmp_path / "e", "cases.json")[0]["original_clinical_history"]
    assert kept == "[redacted] has a glioblastoma."
    assert "“MRN”" in (tmp_path / "r/README.md").read_text()
    command("verify_release", tmp_path / "r")
    assert command("import_cases", "copy", tmp_path / "e")["created"] == 1
    sheet = Viewer(team.lead).client.post(
        reverse("bulk", args=["bench"]), {"action": "csv", "case": team.case().pk}
    )
    assert ("12345678" in sheet.text, PLANTED.findall(sheet.text)) == (True, [])


def test_an_unwaived_identifier_is_redacted_in_the_copy_and_every_label_stays(db, tmp_path, release, command):
    history = "Patient: Ottoline Quillfeather, MRN 4471234. Quillfeather is a 93-year-old with headache."
    team = Team.create(tmp_path, cases=[case_entry(clinical_history=history)])
    team.import_run([result_entry(final="Glioma of Mrs Quillfeather")])
    team.read_twice(), team.read_twice()
    out = release()
    assert PLANTED.findall(everything_in(out)) == []
    assert "MRN [redacted]. [redacted] is a 93-year-old" in document(out, "cases.json")[0]["clinical_history"]
    assert document(out, "manifest.json")["identifiers"]["redacted_cases"] == ["c1"]
    command("verify_release", out)
    command("export_cases", "bench", "--out", tmp_path / "e")
    assert (
        PLANTED.findall(everything_in(tmp_path / "e") + export_run(team.project.runs.get())[0].decode()) == []
    )

    for row in project_findings(team.project):
        waive(team.project, "c1", row.finding.fingerprint, by=team.curator, reason="Made up.")
    waived = release(version="2", out="waived")
    assert document(waived, "cases.json")[0]["clinical_history"] == history
    assert labels_of(out) == labels_of(waived)
    figures = [document(each, "scores.json")["best"]["runs"][0]["metrics"] for each in (out, waived)]
    assert figures[0] == figures[1]


def test_a_prompt_loses_a_name_that_a_curator_deleted_later(team):
    team.import_cases([case_entry(clinical_history="Ottoline limps.")])
    result = result_entry()
    result["turns"][0]["prompt_text"] = "History: Ottoline limps."
    team.import_run([result])
    edit(team.case(), team.curator, history="She limps.")
    data, _, warnings = export_run(team.project.runs.get())
    assert json.loads(data)["case_results"][0]["turns"][0]["prompt_text"] == "History: [redacted] limps."
    assert warnings == json.loads(data)["workup_warnings"] != []


def test_the_leads_statement_and_instructions_are_checked(team, release):
    ethics = "Approved on 3 March 2024 (IRB ID 2024-0153, NCT01234567)."
    save_statement({"ethics": f"{ethics} Mrs Quillfeather consented."}, by=team.lead)
    team.set_protocol(instructions="For an example, see MRN 4471234.")
    out = release("--provisional")
    assert PLANTED.findall(everything_in(out)) == []
    assert document(out, "manifest.json")["statement"]["ethics"] == f"{ethics} Mrs [redacted] consented."


@pytest.mark.parametrize(
    ("text", "is_in", "left"),
    [
        ("Ask NUNEZ, or nunez, or Zoe.", False, "Ask @, or @, or @."),
        ("ZOE NUNEZ", True, "@"),
        ("nunez marrable, zoe", True, "@"),
        ("By Z. Núñez.", True, "By @."),
        ("zoenunez.png", True, "@.png"),
        ("juergen MUELLER or Muller", True, "@ or @"),
        ("mark white", True, "@"),
        ("As White said", False, "As @ said"),
        ("Mark the white matter. MR white lesions. A LONG WHITE LINE", False, None),
    ],
)
def test_a_members_name_is_found_however_it_is_typed(text, is_in, left):
    names = MemberNames(["Zoë Núñez Marrable", "Jürgen Müller", "Mark White"])
    assert names.are_in(text) == is_in
    assert names.removed_from(text).replace("[a team member]", "@") == (left or text)


def test_the_card_can_be_read_first_and_says_who_read_their_own_uploads(db, tmp_path, release):
    team = Team.create(tmp_path, cases=())
    set_roles(team.first, [Role.READER, Role.CURATOR], by=team.lead)
    import_cases("bench", write_cases(team.folder, [licensed()]), by=team.first)
    import_runs(team.project, write_run(team.folder / "run", [result_entry()]), by=team.second)
    team.read_twice(), team.read_twice()
    client = Viewer(team.lead).client
    page = client.post(reverse("card-preview", args=["bench"]), {"public": "on"}, follow=True)
    assert "The card of a public release" in page.text
    preview = client.get(reverse("api-card", args=["bench"]), {"version": "1.0", "public": "true"}).json()
    assert not team.project.releases.exists()

    def timeless(card):
        return re.sub("frozen by Workup at .*|canary .*", "", card)

    card = (release("--public") / "README.md").read_text()
    assert timeless(preview["card"]) == timeless(card)
    assert (
        f"- {team.first.pseudonym}: 1 case and 0 runs\n- {team.second.pseudonym}: 0 cases and 1 run\n" in card
    )


def test_a_lead_who_still_reads_blind_gets_no_scores_from_the_preview(team):
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert Viewer(team.lead).client.get(reverse("card-preview", args=["bench"])).status_code == 403


def test_a_date_that_was_left_out_is_reported_though_a_later_case_keeps_its_own(db, tmp_path, release):
    team = Team.create(tmp_path, cases=[case_entry("c1"), case_entry("c2")])
    for key, source in (("c1", ""), ("c2", "A journal")):
        edit(team.case(key), team.curator, source=source, published="", extra={"date": "2021-03-02"})
    out = release("--provisional")
    kept = [each["record"]["extra"].get("date") == "2021-03-02" for each in document(out, "cases.jsonl")]
    assert kept == [False, True]
    assert "“date”" in document(out, "manifest.json")["identifiers"]["places"]
