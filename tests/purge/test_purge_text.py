"""Rule 3's exception: purging a name or a number."""

import io
import json
import sys
from unittest.mock import patch

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.management import CommandError
from django.db import models
from django.urls import reverse
from django.utils import timezone
from PIL import Image, PngImagePlugin

from adjudication.curation import decisions
from adjudication.gold.standing import rubrics_basis
from adjudication.purge import pending_deletions, purging, text_fields
from adjudication.purge.files import without_identifier
from adjudication.purge.models import OwedDeletion
from adjudication.purge.purging import preview, purge
from adjudication.releases.freezing import freeze, preview_card
from adjudication.releases.stored import write_folder
from adjudication.releases.verification import verify_release
from adjudication.results.project_scores import project_scores
from adjudication.review import queue, submitting
from adjudication.review.drafts import save_draft
from adjudication.review.loading import case_gold
from adjudication.review.models import Answer
from cases import drafts
from cases.project_checks import project_findings, waive
from cases.revisions import revise
from cases.uploads import hold
from projects.identifier_pattern import Identifier
from projects.membership import set_roles
from projects.models import Project, Role
from projects.storage import store_blob
from scoring.errors import InputError
from tests import factories
from tests.factories import Team, case_entry, result_entry
from tests.site import workup

REASON = "Reported by the privacy office."


def files_holding(text, folder=None):
    files = [file for file in (folder or settings.WORKUP_HOME).rglob("*") if file.is_file()]
    return [file.name for file in files if text.lower().encode() in file.read_bytes().lower()]


def named_case(name, key="c1", **changes):
    return case_entry(key, **{"clinical_history": f"Mrs {name} has had a headache ({key})."} | changes)


def unflagged_case(name):
    """No check finds the name, so a release has it."""
    return case_entry(clinical_history=f"Headache, according to {name}.")


def gold(team, key="c1"):
    """Without subjects and bases, which a purge may move."""
    return [
        (r["question"], r["state"], r["value"], r["answers"], r["ruling"]) for r in team.labels(key).values()
    ]


def revise_history(team, history):
    case = team.case()
    record = case.revision.record.model_copy(update={"history": history})
    revise(case, record, based_on=case.revision.number, by=team.curator, reason="Edited.")


@pytest.mark.parametrize(
    ("text", "before", "after"),
    [
        ("Lee", "LEE's bleed, Leeds; lee_1.png", "[removed]'s bleed, Leeds; [removed]_1.png"),
        ("Ann Strauß", "ANN\nSTRAUSS or Ann^Strauß", "[removed] or [removed]"),
        ("Zoë", "Zoe\u0308, Zoe and \uff3aoë.", "[removed], [removed] and [removed]."),
        ("Müller", r"said:\nM\u00fcller is", r"said:\n[removed] is"),
        ("O'Neill", "Mr O\u2019Neill", "Mr [removed]"),
        ("123-4567", "123\u20134567, 9123-4567, 123 4567", "[removed], 9123-4567, [removed]"),
        ("Doe", "Doe2, 2doe, ct1doe2.png, Does", "[removed]2, 2[removed], ct1[removed]2.png, Does"),
        ("4471234", "MRN4471234, 4471234b, 44712345", "MRN[removed], [removed]b, 44712345"),
        ("Ada", "Ada7 in 0123456ada78.png, x1y2ada3", "[removed]7 in 0123456ada78.png, x1y2ada3"),
        ("Jane Doe", "jane_doe_1.png, JaneDoe2, doe_q_jane", "[removed]_1.png, [removed]2, [removed]"),
        ("Jane Doe", "Jane Q. Doe; JANE MARY ANN DOE; Jane Q.R. Doe", "[removed]; [removed]; [removed]"),
        ("Jane Doe", "Jane and Doe. Jane fell. Doe, Mary Jane", "Jane and Doe. Jane fell. [removed]"),
        ("Jane Mary Doe", "Jane Doe; Doe, Jane; Jane M. Doe", "[removed]; [removed]; [removed]"),
        ("Doe, Jane M.", "Jane Mary Doe; Doe, Jane M.", "[removed]; [removed]"),
        ("Sean O'Neill", "O'Neill, Sean; Sean P O'Neill", "[removed]; [removed]"),
        ("Ma Le", "Ma Le, male", "[removed], male"),
        ("王伟", "患者王伟头痛", "患者[removed]头痛"),
        ("a.b+c@x.org", "a.b+c@x.org, axb+c@x.org", "[removed], axb+c@x.org"),
    ],
)
def test_text_is_found_as_whole_words_however_it_is_written(text, before, after):
    assert Identifier(text).removed_from(before) == after
    assert Identifier(text).may_be_in(json.dumps({"history": before}))


def test_every_model_is_covered_or_exempted():
    labels = {model._meta.label: model for model in apps.get_models()}
    assert text_fields.EXEMPT_MODELS.keys() <= labels.keys()
    for label, names in text_fields.EXEMPT_FIELDS.items():
        assert names <= {field.name for field in labels[label]._meta.fields}
    for label in labels.keys() - text_fields.EXEMPT_MODELS.keys():
        assert text_fields.path_to(Project, labels[label]), f"{label} leads to no project. Link or exempt it."
        opaque = [
            f for f in labels[label]._meta.fields if isinstance(f, models.BinaryField | models.FileField)
        ]
        assert not opaque, f"A purge cannot look inside {opaque}."


@pytest.mark.django_db(transaction=True)
def test_afterwards_the_name_is_in_no_file_and_gold_is_as_it_was(tmp_path):
    name, key = "Quillfeather", "quillfeather_1"
    entry = named_case(name, key, referrer={name: f"Seen with {name.upper()}"})
    described = PngImagePlugin.PngInfo()
    described.add_text("Author", name)
    (tmp_path / "bench/images" / key).mkdir(parents=True)
    Image.new("L", (8, 8), 9).save(tmp_path / "bench/images" / key / "tumour-1.png", pnginfo=described)
    team = Team.create(tmp_path, cases=[entry])
    project = team.project
    # Stored grades must stay as they were. The rule judge would grade the cleaned text afresh.
    team.set_protocol(depth="full", instructions=f"Ignore {name}.", fallback_judge="imported:rule")
    result = result_entry(key, final=f"Glioma of {name}")
    result["requests"][0]["request_text"] = f"CT of {name}"
    result["judge"]["by_mode"]["rule"]["trajectory_labels"].append(
        {"diagnosis": f"Glioma of {name}", "label": "A"}
    )
    team.import_run([result], model=f"tuned-on-{name}")
    team.read(team.first, {"substructure": f"Where {name} points"})
    team.read(team.second)
    team.rule({"substructure": f"Where {name} points"})
    case = team.case(key)
    shown = {"revision": 1, "reference": rubrics_basis(case_gold(case).reference)}
    decisions.reconfirm(
        case, by=team.curator, **shown, ask_again=False, differential=["Abscess", f"{name} cyst"]
    )
    team.read_twice()
    team.import_reads([(key, "Outside reader", "diagnosis_grade", f"{name} sign", "1", "", f"Ask {name}")])
    drafts.start_change(team.case(key), by=team.curator)
    waive(project, key, "0" * 32, by=team.curator, reason=f"{name} consented.")
    hold(team.curator, "cases", ContentFile(name.encode()), f"{name}.csv")
    ended = {"state": "done", "lease_until": timezone.now(), "started_by": team.lead}
    project.jobs.create(**ended, arguments={"file_name": f"{name}.zip"}, result={"warnings": [name]})
    store_blob(f"Left by a freeze that was killed: {name}".encode())
    freeze(project, "1.0", provisional=False)
    before, scores = gold(team, key), project_scores(project, "best")["runs"][0]["metrics"]
    assert {"stopping", "image_reading", "request_match"} <= {row[0] for row in before}
    assert {row[1] for row in before} == {"agreed", "ruled", "open"}
    assert len(files_holding(name)) > 5

    seen = preview(project, text=name, by=team.lead)
    assert (seen["cases"], seen["releases"], gold(team, key)) == (["[removed]_1"], ["1.0"], before)
    report = purge(project, text=name.lower(), reason=REASON, by=team.lead)

    assert files_holding(name) == []
    assert (report["finished"], report["labels_changed"], report["records"]) == (True, 0, seen["records"])
    assert repr(gold(team, "[removed]_1")) == repr(before).replace(name, "[removed]")
    assert project_scores(project, "best")["runs"][0]["metrics"] == scores
    assert team.case("[removed]_1").standing.grading == "open"
    event = project.events.latest("pk")
    assert (event.actor, event.summary) == (team.lead, f"{report['summary']} Reason: {REASON}")
    write_folder(freeze(project, "1.1", provisional=False), tmp_path / "out")
    assert verify_release(tmp_path / "out")["labels"] == len(before)


def test_a_withdrawn_release_says_so_everywhere_and_the_others_stay_whole(team, client, command, tmp_path):
    freeze(team.project, "0.1", provisional=True)
    team.import_cases([case_entry(), case_entry("c2", batch=48213)])
    freeze(team.project, "0.2", provisional=True)
    assert purge(team.project, text="48213", reason=REASON)["releases"] == ["0.2"]
    assert team.case("c2").revision.record.extra["batch"] == "[removed]"

    client.force_login(team.lead.user)
    for route in ("download", "api-download"):
        response = client.get(reverse(route, args=["bench", "0.2"]))
        assert (response.status_code, REASON in response.text) == (410, True)
    page = client.get(reverse("releases", args=["bench"])).text
    assert (REASON in page, "0.2/download" in page, "0.1/download" in page) == (True, False, True)
    listed = client.get(reverse("api-releases", args=["bench"])).json()
    assert [each["withdrawn_because"] for each in listed] == ["", REASON]
    with pytest.raises(CommandError, match="was withdrawn"):
        command("release", "bench", "0.2", "--provisional", "--out", tmp_path / "again")
    with pytest.raises(InputError, match="new version"):
        freeze(team.project, "0.2", provisional=True)
    command("release", "bench", "0.1", "--provisional", "--out", tmp_path / "kept")
    verify_release(tmp_path / "kept")


@pytest.mark.parametrize("previous", [None, "0.1"])
def test_later_releases_name_a_withdrawn_one_without_the_text_or_the_reason(team, tmp_path, previous):
    if previous:
        freeze(team.project, previous, provisional=True)
    team.import_cases([case_entry(), case_entry("c2", batch=48213)])
    for version in ("1.0", "1.0-48213"):
        freeze(team.project, version, provisional=True)
    purge(team.project, text="48213", reason=REASON)
    write_folder(freeze(team.project, "1.1", provisional=True), out := tmp_path / "out")
    verify_release(out)

    changes, today = json.loads((out / "changes.json").read_text()), f"{timezone.now():%Y-%m-%d}"
    assert changes["previous"] == previous
    assert changes["withdrawn_releases"] == [
        {"version": version, "withdrawn_on": today} for version in ("1.0", "1.0-[removed]")
    ]
    assert f"- 1.0, withdrawn on {today}" in (out / "README.md").read_text()
    assert files_holding("1.0-48213", out) == files_holding(REASON, out) == []
    for public in (False, True):
        card = preview_card(team.lead, version="", provisional=True, public=public, dicom=False)["card"]
        assert ("## Withdrawn releases" in card) is not public


@pytest.mark.parametrize(
    ("text", "reason", "message"),
    [
        ("Li", REASON, "too short"),
        ("123", REASON, "too short"),
        ("left", REASON, "fixed word"),
        ("Removed", REASON, "fixed word"),
        ("u12", REASON, "fixed word"),
        ("workup", REASON, "fixed word"),
        ("unanimous", REASON, "fixed word"),
        ("headache", " ", "Say why"),
        ("headache", "It says HEADACHE.", "leave the purged text out"),
        ("", REASON, "either"),
    ],
)
def test_a_refusal_changes_nothing_and_does_not_repeat_the_text(team, text, reason, message):
    before = team.case().revision.data, team.project.events.count()
    with pytest.raises(InputError, match=message):
        purge(team.project, text=text, reason=reason)
    assert (team.case().revision.data, team.project.events.count()) == before


def test_the_preview_says_where_the_text_would_stay(team):
    revise_history(team, "Number 005550123, seen by Curator.")
    assert "In 1 record the text is part of a longer" in preview(team.project, text="5550123")["warnings"][0]
    assert "name of a member" in preview(team.project, text="Curator")["warnings"][0]
    assert preview(team.project, text="005550123")["warnings"] == []


def test_names_of_fields_and_other_projects_are_left_alone(team, tmp_path):
    other = Team.create(tmp_path, "other", [named_case("Caption")])
    team.import_cases([named_case("Caption")])
    purge(team.project, text="caption", reason=REASON)
    assert team.case().revision.record.evidence[0].caption == "[removed] 1 shows necrosis."
    assert "Mrs Caption" in other.case().revision.record.history


def test_a_purge_waits_for_jobs_and_is_all_or_nothing(team, monkeypatch):
    job = team.project.jobs.create(started_by=team.lead, lease_until=timezone.now())
    with pytest.raises(InputError, match="has not ended"):
        purge(team.project, text="headache", reason=REASON)
    job.delete()
    files = freeze(team.project, "1.0", provisional=True).files
    monkeypatch.setattr(purging.audit, "record_purge", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        purge(team.project, text="headache", reason=REASON)
    assert "headache" in team.case().revision.record.history
    assert (team.project.releases.get().files, OwedDeletion.objects.count()) == (files, 0)


def test_the_next_command_deletes_what_a_killed_purge_owed(tmp_path):
    home, cases = tmp_path / "home", factories.write_cases(tmp_path / "in", [unflagged_case("Thistlewood")])
    assert workup(home, "import_cases", "bench", cases).returncode == 0
    script = f"""
import os
from adjudication.releases.freezing import freeze
from adjudication.purge import purging
freeze(project := Project.objects.get(), "1.0", provisional=True)
purging.finish_purges = lambda: os._exit(9)
purging.purge(project, text="Thistlewood", reason={REASON!r})
"""
    assert workup(home, "shell", "-c", script).returncode == 9
    assert len(files_holding("Thistlewood", home)) > 2
    assert workup(home, "gold", "bench").returncode == 0
    assert files_holding("Thistlewood", home) == []


@pytest.mark.django_db(transaction=True)
def test_a_file_that_cannot_be_deleted_stays_owed_until_it_can(tmp_path, client):
    team = Team.create(tmp_path, cases=[unflagged_case("Marchbanks")])
    freeze(team.project, "1.0", provisional=True)
    with patch.object(pending_deletions, "delete_blob", side_effect=PermissionError):
        report = purge(team.project, text="Marchbanks", reason=REASON)
    assert (report["finished"], report["warnings"]) == (False, [purging.UNFINISHED])
    assert files_holding("Marchbanks")
    client.force_login(team.lead.user)
    client.get(reverse("purge", args=["bench"]))
    assert (files_holding("Marchbanks"), OwedDeletion.objects.count()) == ([], 0)


def test_answers_to_an_earlier_revision_come_back_with_it(team):
    revise_history(team, "Mrs Okonkwo has a headache.")
    team.read_twice()
    before = gold(team)
    revise_history(team, "Mrs Okonkwo has a fever.")
    purge(team.project, text="Okonkwo", reason=REASON)
    assert {row[1] for row in gold(team)} == {"open"}
    revise_history(team, "Mrs [removed] has a headache.")
    assert gold(team) == before


def test_when_two_revisions_become_one_the_present_answers_stand(team):
    revise_history(team, "Mrs Okonkwo has a headache.")
    team.read(team.first, {"usable": "no"})
    revise_history(team, "Mrs [removed] has a headache.")
    team.read_twice()
    before, answers = gold(team), Answer.objects.count()
    purge(team.project, text="Okonkwo", reason=REASON)
    assert (gold(team), Answer.objects.count()) == (before, answers)


def test_two_subjects_that_become_one_keep_the_settled_grade(team):
    rows = [("c1", reader, "diagnosis_grade", "Zoë tumour", "2") for reader in ("A", "B")]
    team.import_reads([("c1", "A", "diagnosis_grade", "Zoe tumour", "0"), *rows])
    report = purge(team.project, text="Zoe", reason=REASON)
    assert team.labels()["diagnosis_grade", "[removed] tumour"]["value"] == 2
    assert (report["labels_changed"], Answer.objects.count()) == (1, 3)


def test_a_kept_case_stays_kept_and_an_open_read_keeps_its_draft(team):
    team.read(team.first, {"usable": "no"})
    decisions.keep_case(team.case(), by=team.curator, reason="It is fine.")
    read = queue.next_read(team.second, Role.READER)
    save_draft(read, factories.replies(read))
    purge(team.project, text="headache", reason=REASON)
    assert team.case().standing.status == "reading"
    submitting.give_impression(read, "Tumour")
    submitting.submit(read, submitting.Submission(replies=read.draft))
    assert team.labels()["laterality", None]["state"] == "agreed"


def test_ids_stay_distinct_and_checks_forget_the_text(team):
    history = "Seen by Dr Okonkwo for Glioblastoma Okonkwo."
    team.import_cases([case_entry(key, clinical_history=history) for key in ("Okonkwo", "Okónkwo")])
    assert "Okonkwo" in repr(project_findings(team.project))
    purge(team.project, text="Okonkwo", reason=REASON)
    assert [case.key for case in team.project.cases.all()] == ["c1", "[removed]", "[removed]-2"]
    assert "Okonkwo" not in repr(project_findings(team.project))


def test_a_lead_who_reads_learns_nothing_of_where_a_text_is(team):
    team.read(team.first, {"diagnosis": "Lymphoma of note"})
    assert preview(team.project, text="of note", by=team.lead)["places"]["Answers"] == 1
    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    team.lead.refresh_from_db()
    report = preview(team.project, text="of note", by=team.lead)
    assert (report["places"], report["cases"], report["cases_unnamed"]) == (None, [], 1)
    assert not team.lead.exposures.exists()


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_metadata_goes_while_pixels_and_orientation_stay(kind):
    exif, described, buffer = Image.Exif(), PngImagePlugin.PngInfo(), io.BytesIO()
    exif.update({0x0112: 6, 0x013B: "Okonkwo"})
    described.add_text("Title", "Mrs Okonkwo", zip=True)
    Image.effect_noise((40, 30), 60).save(buffer, kind, exif=exif, pnginfo=described, comment="Okonkwo")
    assert without_identifier(buffer.getvalue(), Identifier("Another")) == buffer.getvalue()
    clean = Image.open(io.BytesIO(without_identifier(buffer.getvalue(), Identifier("okonkwo"))))
    assert (clean.tobytes(), dict(clean.getexif())) == (Image.open(buffer).tobytes(), {0x0112: 6})
    assert "Okonkwo" not in repr(clean.info)


def test_the_page_previews_and_then_purges(team, client):
    client.force_login(team.lead.user)
    url = reverse("purge", args=["bench"])
    assert "too short" in client.post(url, {"text": "a"}).text
    assert "would change 1 record" in client.post(url, {"text": "headache"}).text
    freeze(team.project, "1.0", provisional=True)
    confirmed = {"text": "headache", "reason": REASON, "confirm": ""}
    again = client.post(url, confirmed).text
    assert "frozen since the preview" in again
    assert "Release 1.0 will be withdrawn" in again
    done = client.post(url, confirmed | {"releases": "1.0"}, follow=True)
    assert ("withdrew release 1.0" in done.text, done.redirect_chain) == (True, [(url, 302)])


def test_the_api_and_the_command_change_nothing_until_confirmed(team, client, command, monkeypatch):
    client.force_login(team.lead.user)

    def by_api(text, confirm):
        body = {"text": text, "reason": REASON, "confirm": confirm}
        return client.post(reverse("api-purge", args=["bench"]), body, "application/json").json()

    def by_command(text, confirm):
        monkeypatch.setattr(sys, "stdin", io.StringIO(f"{text}\n"))
        return command("purge", "bench", "--text", "--reason", REASON, *["--confirm"] * confirm)

    for ask, text in ((by_api, "weeks"), (by_command, "headache")):
        for confirm in (False, True):
            assert ask(text, confirm)["cases"] == ["c1"]
            assert (text in team.case().revision.record.history) is not confirm


def test_a_release_that_was_being_made_during_a_purge_is_refused(team):
    team.import_cases([case_entry(clinical_history="Mr Quillfeather has a headache.")])

    def purge_meanwhile(stage, done, total):
        if (stage, done) == ("Scoring", 0):
            purge(team.project, text="Quillfeather", reason=REASON)

    with pytest.raises(InputError, match="purged while"):
        freeze(team.project, "0.1", provisional=True, progress=purge_meanwhile)
    assert not team.project.releases.exists()
