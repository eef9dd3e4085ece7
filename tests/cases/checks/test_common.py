import pytest

from adjudication.benchmarks.workup.records import Site, WorkupCase
from cases.checks.common import own_findings
from cases.evidence import Evidence, Picture
from cases.project_checks import findings_for, project_findings, waive
from cases.revisions import revise, set_retired
from projects.models import AuditEvent
from scoring.errors import InputError
from scoring.protocol import ProtocolSettings
from tests.factories import Team, case_entry

HISTORY = "A 54-year-old teacher with three weeks of morning headache, vomiting and trouble finding words."


def unit(number, **fields):
    picture = Picture(name=f"{number}.png", sha256=str(number))
    usual = {"modality": "MRI", "acquisition": f"T{number}", "need": "essential", "pictures": (picture,)}
    return Evidence(id=f"u{number}", key=f"Figure {number}", **usual | fields)


def case(*evidence, **fields):
    usual = {"history": "Headache.", "diagnosis": "Glioblastoma", "licence": "CC0", "site": Site(side="left")}
    return WorkupCase(evidence=evidence or (unit(1),), **usual | fields)


@pytest.mark.parametrize(
    ("record", "checks"),
    [
        (case(), []),
        (WorkupCase(history="", diagnosis=""), ["no_essential", "missing_images", "missing_licence"]),
        (case(unit(1, need="optional")), ["no_essential"]),
        (case(unit(1, time_past=-2.0)), ["unrequestable"]),
        (case(unit(1, pictures=())), ["unrequestable", "missing_images"]),
        (case(unit(1, pictures=(), text="Sodium | 120")), []),
        (case(unit(1), unit(2, need="optional", pictures=(Picture(name="lost.png"),))), ["missing_images"]),
        (case(unit(1), unit(2)), []),
        (case(unit(1), unit(2), unit(3)), ["over_budget"]),
        (case(unit(1), unit(2), unit(3), alternatives=(("u2", "u3"),)), []),
        (case(unit(1), unit(2, modality="MR", acquisition="t1-weighted")), ["indistinguishable"]),
        (case(unit(1), unit(2, acquisition="T1", view="coronal")), []),
        (case(unit(1), unit(2, acquisition="T1", contrast="YES")), []),
        (case(unit(1), unit(2, acquisition="T1", time_past=6.0)), []),
        (case(unit(1, findings=("Right temporal mass",))), ["side"]),
        (case(unit(1, caption="A right-sided mass with shift to the left.")), ["side"]),
        (case(unit(1, caption="A right mass. The left lobe is normal.")), ["side"]),
        (case(unit(1, caption="A mass with midline shift to the right.")), []),
        (case(unit(1, caption="A left mass that compresses the right ventricle.")), []),
        (case(unit(1, caption="A left mass."), site=Site(side="bilateral")), ["side"]),
        (case(unit(1, caption="Left mass"), unit(2, caption="Right mass"), site=Site(side="bilateral")), []),
        (case(unit(1, caption="A mass displacing the 4th ventricle anteriorly and to the right.")), []),
        (case(unit(1, caption="Left focus"), unit(2, caption="Oedema"), site=Site(side="bilateral")), []),
        (case(diagnosis="Right temporal glioblastoma"), ["side"]),
        (case(history="Right-sided weakness."), []),
        (case(licence=" "), ["missing_licence"]),
    ],
)
def test_a_case_has_just_the_findings_of_its_faults(record, checks):
    found = own_findings(record, ProtocolSettings(budget=2))
    assert [finding.check for finding in found] == checks
    assert not any(finding.blocks for finding in found)


def named(team, check, record, key="new"):
    return [finding for finding in findings_for(team.project, key, record) if finding.check == check]


def test_the_budget_is_the_protocols(team):
    record = case(unit(1), unit(2))
    assert not named(team, "over_budget", record)
    team.set_protocol(budget=1)
    assert named(team, "over_budget", record)


def test_an_image_counts_as_shared_only_with_another_active_case(team):
    record = team.case().revision.record
    assert not named(team, "same_image", record, key="c1")
    assert ["case c1" in finding.message for finding in named(team, "same_image", record)] == [True] * 3
    set_retired(team.case(), True, by=team.curator, reason="Twice.")
    assert not named(team, "same_image", record)


def test_a_nearly_equal_history_is_found_and_follows_revisions(team):
    draft = case(history=HISTORY.replace("54", "55").replace("trouble", "difficulty"))
    assert not named(team, "same_history", draft)
    revise(team.case(), case(history=HISTORY), based_on=1, by=team.curator, reason="")
    assert "case c1" in named(team, "same_history", draft)[0].message
    assert not named(
        team, "same_history", case(history="A 54-year-old teacher with three weeks of back pain.")
    )


def test_another_projects_cases_are_not_duplicates(team, tmp_path):
    other = Team.create(tmp_path, "other", [case_entry("c9", clinical_history=HISTORY)])
    assert named(other, "same_history", case(history=HISTORY))
    assert not named(team, "same_history", case(history=HISTORY))


def test_the_whole_project_has_the_findings_of_each_case(team):
    project_findings(team.project)
    team.import_cases([case_entry(key, clinical_history=f"{HISTORY} GBM.") for key in ("c1", "c2")])
    rows = project_findings(team.project)
    for key in ("c1", "c2"):
        found = [row.finding for row in rows if row.key == key]
        assert found == findings_for(team.project, key, team.case(key).revision.record)
        assert [finding.check for finding in found] == ["leak", "missing_licence", "same_history"]


def test_a_waiver_holds_for_its_case_until_the_offending_sentence_changes(team):
    record = case(history="Headache. Her father had GBM.")
    waive(
        team.project, "new", named(team, "leak", record)[0].fingerprint, by=team.curator, reason=" Not hers. "
    )
    assert named(team, "leak", case(history="Fits. Her father had GBM."))[0].waived == "Not hers."
    assert named(team, "leak", case(history="Headache. She has GBM."))[0].waived == ""
    assert named(team, "leak", record, key="another")[0].waived == ""
    assert AuditEvent.objects.get(action="finding.waived").summary == "Waived a finding of case new"


@pytest.mark.parametrize(
    ("fingerprint", "reason"), [("0" * 32, " "), ("x" * 40, "Fine."), ("0" * 32, "x" * 2001)]
)
def test_a_waiver_needs_a_finding_and_a_reason(team, fingerprint, reason):
    with pytest.raises(InputError):
        waive(team.project, "c1", fingerprint, by=team.curator, reason=reason)
    assert not team.project.waivers.exists()
