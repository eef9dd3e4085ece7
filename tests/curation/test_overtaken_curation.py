"""Imports and curators' forms that other work has overtaken."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.releases.importing import import_release
from adjudication.releases.stored import write_folder
from cases.bulk import BulkChange, change_cases
from cases.import_storing import carry_out
from cases.importing import import_cases, planned_import
from cases.intake.importing import import_images
from cases.models import Revision
from cases.project_checks import waive
from cases.revisions import add_alias, set_retired
from cases.terms.terminologies import load_terminology
from projects.storage import has_blob
from projects.versions import StaleError
from scoring.errors import InputError
from tests.editor_tab import Fields, Tab
from tests.factories import Team, case_entry, write_cases
from tests.planted import write_series

NAME = "Zebedee Quill"


@pytest.fixture
def named(team):
    team.import_cases([case_entry(clinical_history=f"{NAME} has a headache.")])
    return team


def purged(team):
    purge(team.project, text=NAME, reason="A name.")


def finished(team):
    tab = Tab(team.curator, team.case())
    tab.save(title="A curator's")
    tab.publish()


def imported(team):
    team.import_cases([case_entry(clinical_history="Imported meanwhile.")])


def licensed(team):
    change_cases([team.case().pk], BulkChange.SET_LICENCE, "CC0", by=team.curator)


def once_at(wanted, work):
    """A progress report that does the work when this stage has come this far."""
    waiting = [work]
    return lambda stage, done, total: (stage, done) == wanted and waiting and waiting.pop()()


@pytest.mark.parametrize("other", [purged, finished, imported, licensed])
@pytest.mark.parametrize("when", ["planned", 0, 1])
def test_a_sheet_of_tags_never_undoes_what_happened_during_its_import(named, tmp_path, other, when):
    sheet, stood = tmp_path / "tags.csv", []
    sheet.write_text("case_id,tags\nc1,teaching\n")

    def work():
        other(named)
        stood.append(named.case().revision.record)

    with planned_import("bench", sheet) as plan:
        if when == "planned":
            work()
        with pytest.raises(StaleError, match="mport again"):
            carry_out("bench", plan, progress=once_at(("Storing cases", when), work))

    assert named.case().revision.record == stood[0]
    assert not Revision.objects.filter(data__icontains="teaching").exists()
    import_cases("bench", sheet)
    assert named.case().revision.record == stood[0].model_copy(update={"tags": ("teaching",)})


def test_an_import_leaves_no_picture_that_was_purged_meanwhile(team, tmp_path):
    image = team.case().revision.record.evidence[0].pictures[0].sha256
    write_cases(tmp_path / "again", [case_entry(case_title="Another")])
    tab = Tab(team.curator, team.case())
    tab.save("remove-unit:u1")
    tab.publish()
    with planned_import("bench", tmp_path / "again") as plan:
        purge(team.project, image=image, reason="A face.")
        with pytest.raises(StaleError, match="purged during this import"):
            carry_out("bench", plan)
    assert (has_blob(image), team.project.images.filter(sha256=image).exists()) == (False, False)


def test_images_are_refused_after_a_purge_and_added_beside_an_edit(named, tmp_path):
    series = write_series(tmp_path / "series")
    with pytest.raises(InputError, match="purged during this import"):
        import_images(named.project, "c1", series, once_at(("Storing frames", 1), lambda: purged(named)))
    assert not named.project.stacks.exists()

    import_images(named.project, "c1", series, once_at(("Storing frames", 1), lambda: finished(named)))
    record = named.case().revision.record
    assert (record.title, len(record.evidence), NAME in record.history) == ("A curator's", 4, False)


def test_a_release_is_not_imported_over_cases_that_came_meanwhile(team, tmp_path):
    write_folder(freeze(team.project, "0.1", provisional=True), tmp_path / "release")
    other = Team.create(tmp_path, "other", cases=())
    with pytest.raises(InputError, match="has cases already"):
        import_release(
            "other", tmp_path / "release", progress=once_at(("Storing files", 0), lambda: imported(other))
        )
    assert (other.case().revision.record.history, other.project.releases.count()) == (
        "Imported meanwhile.",
        0,
    )


def test_an_alias_is_added_to_the_case_as_a_purge_left_it(named):
    case = named.case()
    assert NAME in case.revision.record.history
    purged(named)
    add_alias(case, "u1", "head scan", based_on=case.revision.number, by=named.curator)
    record = named.case().revision.record
    assert (record.evidence[0].aliases, NAME in record.history) == (("head scan",), False)


def test_a_request_that_was_listed_before_a_purge_does_not_become_an_alias(named, client):
    client.force_login(named.curator.user)
    shown = client.get(reverse("unmatched", args=["bench"])).context["purges"]
    purged(named)
    sent = {"unit": "u1", "wording": f"CT of {NAME}", "revision": 2, "purges": shown}
    page = client.post(reverse("add-alias", args=["bench", named.case().pk]), sent, follow=True).text
    assert ("has been purged" in page, named.case().revision.number) == (True, 2)


def test_rubrics_that_were_shown_before_a_purge_are_not_confirmed(team, client):
    team.import_cases([case_entry(workup={"diagnosis_examples": {"3": [f"As in {NAME}"]}})])
    team.read_twice({"diagnosis": "Gliosarcoma"})
    client.force_login(team.curator.user)
    url = reverse("reconfirm", args=["bench", team.case().pk])
    shown = Fields(client.get(url).text).values
    del shown["ask_again"]
    purged(team)

    page = client.post(url, shown).text

    assert ("has been purged" in page, team.case().standing.grading) == (True, "awaits_curator")
    client.post(url, Fields(page).values)
    assert team.case().standing.grading != "awaits_curator"
    assert not Revision.objects.filter(data__icontains=NAME).exists()


def bulk_form(team, client, **query):
    """The list as it is now. Calling the result presses Apply on it."""
    client.force_login(team.lead.user)
    shown = Fields(client.get(reverse("cases", args=["bench"]), query).text).values
    sent = {name: shown[name] for name in ("seen", "matches", "all")}
    url = reverse("bulk", args=["bench"], query=query)
    return lambda action, value="": (
        client.post(url, sent | {"action": action, "value": value}, follow=True).text
    )


def test_a_bulk_action_leaves_the_cases_in_which_it_would_undo_unseen_work(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    apply = bulk_form(team, client)
    licensed(team)

    assert "Changed 1 case. Left 1 case that had changed since you opened the page: c1." in apply(
        "set_licence", "MIT"
    )
    assert [team.case(key).revision.record.licence for key in ("c1", "c2")] == ["CC0", "MIT"]
    assert "Changed 2 cases" in apply("add_tag", "teaching")
    assert "Left 2 cases" in apply("retire", "Faulty.")
    assert "Changed 1 case. 1 needed no change" in bulk_form(team, client)("set_licence", "MIT")


def test_all_that_match_means_the_same_cases_and_not_just_as_many(team, client):
    team.import_cases([case_entry("c1"), case_entry("c2")])
    one, other = (team.case(key).pk for key in ("c1", "c2"))
    change_cases([one], BulkChange.ADD_TAG, "poor", by=team.curator)
    apply = bulk_form(team, client, tag="poor")
    change_cases([one], BulkChange.REMOVE_TAG, "poor", by=team.curator)
    change_cases([other], BulkChange.ADD_TAG, "poor", by=team.curator)
    assert "nothing was done" in apply("set_licence", "MIT")


def test_the_first_reason_for_a_retirement_or_a_waiver_stands(team):
    stale = team.case()
    set_retired(team.case(), True, by=team.curator, reason="First.")
    set_retired(stale, True, by=team.lead, reason="Second.")
    waive(team.project, "c1", "0" * 32, by=team.curator, reason="First.")
    with pytest.raises(StaleError):
        waive(team.project, "c1", "0" * 32, by=team.lead, reason="Second.")
    assert team.case().retired_because == team.project.waivers.get().reason == "First."


def test_a_terminology_never_replaces_one_that_was_not_on_the_page(team, client):
    client.force_login(team.lead.user)
    url = reverse("terminologies", args=["bench"])

    def load(page):
        file = SimpleUploadedFile("Own.csv", b"term\nMine\n")
        return client.post(url, {"file": file, "of": "diagnosis", "seen": page.context["seen"]})

    page = client.get(url)
    load_terminology(
        team.project, b"term\nTheirs\n", file_name="a.csv", name="own", of="diagnosis", by=team.lead
    )
    page = load(page)
    assert team.project.terminologies.get().terms.get().text == "Theirs"
    load(page)
    assert team.project.terminologies.get().terms.get().text == "Mine"
