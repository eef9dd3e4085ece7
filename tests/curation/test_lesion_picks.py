"""Choosing the images on which readers mark the lesion, and the curator's proposal."""

import json

import pytest
from django.urls import reverse

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import write_case
from adjudication.curation.editor import EditorPage
from adjudication.curation.imports.cases import import_with_impact
from adjudication.purge.purging import purge
from adjudication.releases.freezing import freeze
from adjudication.review import queue
from adjudication.review.blinding.visibility import is_blind_to
from adjudication.review.loading import case_gold
from adjudication.review.models import ExposureType
from cases.diffs import differences
from cases.evidence_identity import keep_evidence_ids
from cases.merging import merge
from projects.membership import set_roles
from projects.models import Role
from tests.editor_tab import Tab
from tests.factories import case_entry, member, write_cases

pytestmark = pytest.mark.django_db(transaction=True)

BOX = {"x": 1.37, "y": 2, "width": 3, "height": 4}


def subject(record, name):
    return next(image for image, each in record.picture_names.items() if each == name)


def picks(record):
    return {record.picture_names[each.image]: list(each.proposal) for each in record.lesion_images}


def propose(tab, name, boxes=(BOX,), seen=()):
    sent = {"image": subject(tab.draft.record, name), "boxes": boxes, "seen": seen}
    return tab.save(f"propose-lesion:{json.dumps(sent)}")


def asked(team):
    return [each.subject.name for each in case_gold(team.case()).current if each.kind.name == "lesion"]


def test_the_editor_shows_the_protocols_image_until_the_curator_picks_another(team):
    team.set_protocol(ask_lesion=True)
    tab = Tab(team.curator, team.case())
    shown = tab.save()["lesions"]
    assert asked(team) == ["Figure 2"]
    assert '<strong>Figure 2</strong> <span class="tag">Default' in shown
    assert "<strong>Figure 1</strong>" in tab.save(u1__need="essential")["lesions"]

    shown = tab.save(f"ask-lesion:{subject(tab.draft.record, 'Figure 3')}")["lesions"]
    tab.publish()

    assert "Default" not in shown
    assert asked(team) == ["Figure 3"]


def test_a_diff_names_the_images_and_never_where_the_boxes_lie(team):
    tab = Tab(team.curator, team.case())
    records = [tab.draft.record]
    for boxes, seen in (([BOX], []), ([BOX | {"x": 2}], [BOX]), ([], [BOX | {"x": 2}])):
        propose(tab, "Figure 3", boxes, seen)
        records.append(tab.draft.record)

    said = [[(each.label, each.after) for each in differences(*records[at : at + 2])] for at in range(3)]

    assert said == [
        [("Readers mark the lesion on", "Figure 3"), ("Figure 3, lesion proposal", "Drawn")],
        [("Figure 3, lesion proposal", "Redrawn")],
        [("Figure 3, lesion proposal", "Removed")],
    ]


def test_an_older_page_keeps_a_colleagues_proposal_and_cannot_replace_it_unseen(team):
    mine, theirs = Tab(team.curator, team.case()), Tab(team.lead, team.case())
    propose(theirs, "Figure 3")

    assert propose(mine, "Figure 3", [BOX | {"x": 2}])["refusal"]
    assert mine.save(f"unask-lesion:{subject(mine.draft.record, 'Figure 3')}")["refusal"]
    assert "conflict" not in mine.save("remove-unit:u1", history="A week of headache.")
    assert picks(mine.draft.record) == {"Figure 3": [BOX]}

    assert not mine.save("remove-unit:u3")["problems"]
    assert not mine.draft.record.lesion_images


def test_picks_merge_image_by_image_and_two_proposals_clash(team):
    base = team.case().revision.record
    first, third = subject(base, "Figure 1"), subject(base, "Figure 3")
    mine = base.with_lesion_images({third: [BOX]})

    both = merge(base, mine, base.with_lesion_images({first: []}))
    (clash,) = merge(base, mine, base.with_lesion_images({third: [BOX | {"y": 1}]})).clashes

    assert (picks(both.record), both.clashes) == ({"Figure 1": [], "Figure 3": [BOX]}, [])
    assert clash.change.label == "Figure 3, lesion proposal"
    assert "1.37" not in repr(clash)


def test_a_pick_goes_with_its_picture_and_follows_it_through_a_blackout_and_a_purge(team):
    tab = Tab(team.curator, team.case())
    for name in ("Figure 1", "Figure 3"):
        propose(tab, name)
    first, _, third = (unit.images[0] for unit in tab.draft.record.evidence)
    tab.save(f"remove-picture:u1:{first.sha256}")
    tab.publish()

    Tab(team.curator, team.case()).save(f"black-out:{third.sha256}:[0,0,2,2]")
    purge(team.project, image=third.sha256, reason="A name.", by=team.lead)

    record = team.case().revision.record
    assert record.evidence[2].images[0].pixels != third.pixels
    assert picks(record) == {"Figure 3": [BOX]}


@pytest.mark.parametrize("boxes", [[BOX | {"width": 9000}], [BOX | {"x": -1}], [{"x": 1}], "diffuse", [None]])
def test_a_proposal_that_is_no_box_on_the_image_is_refused(team, boxes):
    tab = Tab(team.curator, team.case())
    assert propose(tab, "Figure 3", boxes)["refusal"]
    assert not tab.draft.record.lesion_images


def test_picks_survive_a_case_file_whatever_ids_its_units_get(team):
    team.import_cases([case_entry("c2", workup={"lesion_images": {"figure 3": [BOX], "Figure 1": []}})])
    record = team.case("c2").revision.record
    assert write_case("c2", record)["workup"]["lesion_images"] == {"Figure 1": [], "Figure 3": [BOX]}

    units = (unit.model_copy(update={"id": f"u{9 - at}"}) for at, unit in enumerate(record.evidence))
    renumbered = keep_evidence_ids(record, [record.model_copy(update={"evidence": tuple(units)})])
    assert picks(renumbered) == picks(record)
    assert "u7" in renumbered.keys


def test_whoever_may_still_read_the_case_gets_no_proposal(team, client):
    tab = Tab(team.curator, team.case())
    assert "1.37" in propose(tab, "Figure 3")["lesions"]
    tab.publish()
    both = member(team.project, "Curator and reader", Role.CURATOR, Role.READER)
    client.force_login(both.user)
    read = queue.next_read(both, Role.READER)
    blind = Tab(both, team.case())

    pages = {
        "editor": blind.draft_id,
        "publish": blind.draft_id,
        "revisions": team.case().pk,
        "read": read.pk,
    }
    for name, pk in pages.items():
        page = client.get(blind.url(name, pk))
        assert (page.status_code, "1.37" in page.text) == (200, False)
    assert client.get(blind.url("case", team.case().pk)).status_code == 403
    answer = propose(blind, "Figure 1")
    assert "blind" in answer["refusal"]
    assert "1.37" not in json.dumps(answer)
    sealed = EditorPage.unsealed(answer["shown"], team.project, sent_to=blind.draft_id)
    assert picks(sealed.record) == {"Figure 3": []}
    assert "1.37" not in str(list(team.project.events.values()))
    assert picks(blind.draft.record) == {"Figure 3": [BOX]}


def test_whoever_has_seen_a_proposal_is_never_asked_to_read_the_case(team):
    team.import_cases([case_entry(workup={"lesion_images": {"Figure 3": [BOX]}})])
    viewer = member(team.project, "Later a reader", Role.CURATOR)
    assert "1.37" in Tab(viewer, team.case()).save()["lesions"]

    assert viewer.exposures.filter(case=team.case(), of=ExposureType.CASE_ANSWERS).exists()


@pytest.mark.parametrize(
    ("route", "more"),
    [("export-cases", []), ("api-export-cases", []), ("download", ["1.0"]), ("api-download", ["1.0"])],
)
def test_whoever_downloads_a_proposal_is_never_asked_to_read_the_case(team, client, route, more):
    team.import_cases([case_entry(workup={"lesion_images": {"Figure 3": [BOX]}}), case_entry("c2")])
    freeze(team.project, "1.0", provisional=True)
    client.force_login(team.lead.user)
    assert client.get(reverse(route, args=["bench", *more]), follow=True).status_code == 200

    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert [is_blind_to(team.lead, team.case(key)) for key in ("c1", "c2")] == [False, True]


def test_whoever_uploads_a_proposal_is_never_asked_to_read_the_case(team, tmp_path):
    entries = [case_entry("c2", workup={"lesion_images": {"Figure 3": [BOX]}}), case_entry("c3")]
    import_with_impact("bench", write_cases(tmp_path / "upload", entries), by=team.lead)

    set_roles(team.lead, [Role.LEAD, Role.READER], by=team.lead)
    assert [is_blind_to(team.lead, team.case(key)) for key in ("c2", "c3")] == [False, True]


def test_the_cases_page_draws_settled_boxes_and_prints_no_coordinates(team, client):
    client.force_login(team.curator.user)
    address = reverse("case", args=[team.project.slug, team.case().pk])
    team.import_reads([("c1", "A", "lesion", "Figure 3", "1,2,3,4")])
    assert "<rect" not in client.get(address).text

    team.import_reads([("c1", "B", "lesion", "Figure 3", "1,2,3,4")])

    page = client.get(address).text
    assert '<rect x="1" y="2" width="3" height="4"/>' in page
    assert "1 box" in page
    assert "1,2,3,4" not in page
