"""The queue of drafts, through its pages' requests."""

from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from adjudication.curation.imports.previews import Preview
from cases.arriving import kept_warnings
from cases.models import BurnedInText, Draft
from cases.series_edits import steps
from cases.text_search.searching import store_results
from projects.models import Role
from tests.benchmarks import samples
from tests.drafted import arrive
from tests.editor_tab import Fields, Tab


class Screen(Tab):
    def __init__(self, member, query="?start"):
        self.client, self.slug = Client(), member.project.slug
        self.client.force_login(member.user)
        self.page = self.client.get(self.url("draft-queue") + query, follow=True)
        self.draft_id = draft.pk if (draft := self.page.context.get("draft")) else None
        self.values = Fields(self.page.text).values

    def url(self, name, *arguments):
        return super().url(name, *arguments) + "?review" * (name == "autosave")

    def finish(self, **more):
        sent = {"shown": self.values["shown"], **more}
        return self.client.post(self.url("finish-draft", self.draft_id), sent).json()

    def complete(self):
        return self.save("template", region="Falx", u2__need="essential")


def test_two_curators_get_different_drafts_and_a_skipped_one_comes_again(team):
    first, second, third = (each.pk for each in arrive(team.project, {}, {}, {}))
    assert [Screen(team.curator).draft_id, Screen(team.lead).draft_id] == [first, second]
    assert Screen(team.curator, f"?after={first}").draft_id == third
    assert Screen(team.curator, "").draft_id == third
    assert Screen(team.curator, f"?before={third}").draft_id == first
    assert Screen(team.curator, f"?after={third}").draft_id == first

    Draft.objects.exclude(pk=second).delete()
    assert "A colleague is working on it" in Screen(team.curator).page.text
    Draft.objects.update(reserved_until=timezone.now() - timedelta(seconds=1))
    assert Screen(team.curator).draft_id == second


def test_accepting_names_what_is_missing_and_then_opens_the_case_once(team):
    arrive(team.project, {"history": "A known meningioma."})
    screen = Screen(team.curator)
    screen.save("template", u1__need="optional", u2__need="optional")
    assert [each["place"] for each in screen.finish()["missing"]] == ["region", "u1.need", "history"]
    assert screen.draft.record.proposed

    screen.save(history="Headache.")
    screen.complete()
    assert screen.finish() == screen.finish() == {"next": f"/p/bench/drafts/?after={screen.draft_id}"}
    case = team.case("d1")
    record = case.revision.record
    assert (case.revisions.count(), Draft.objects.count(), [*case.authors.all()]) == (1, 0, [team.curator])
    assert record == record.accepted()
    assert record.rubric("location")
    assert record.site.region == "Falx"


@pytest.mark.parametrize("how", ["accept", "discard"])
def test_a_colleagues_unseen_change_is_neither_accepted_nor_discarded(team, how):
    (draft,) = arrive(team.project, {})
    screen = Screen(team.curator)
    screen.complete()
    Tab(team.lead, draft_id=draft.pk).save(diagnosis="Lymphoma")
    assert "Someone else" in screen.finish(**{how: ""})["error"]
    assert [screen.save()["overtaken"], screen.save()["overtaken"]] == [True, False]
    assert "next" in screen.finish(**{how: ""})
    assert team.project.cases.filter(key="d1").exists() == (how == "accept")


def test_a_curator_who_reads_is_told_before_seeing_a_draft(team):
    (draft,) = arrive(team.project, {})
    team.curator.roles = [*team.curator.roles, Role.READER]
    team.curator.save()
    told = Screen(team.curator, "").page.text
    assert "you count as its author" in told
    assert "Meningioma" not in told
    assert not draft.editors.exists()
    assert "You now count as an author of this case" in Screen(team.curator).page.text


def test_series_are_moved_split_merged_and_grouped(team):
    arrive(team.project, {})
    screen = Screen(team.curator)
    before = screen.draft.record

    def after(action, **typed):
        assert not screen.save(action, **typed)["refusal"]
        return screen.draft.record

    assert steps(before) == [["u1"], ["u2"]]
    moves = ["earlier:u2", "earlier:u2", "earlier:u2", "later:u1", "earlier:u1"]
    apart = [["u2"], ["u1"]]
    assert [steps(after(each)) for each in moves] == [[["u1", "u2"]], apart, apart, [["u2"]], apart]
    record = after(f"split:u1:{before.evidence[0].images[1].sha256}")
    assert [(unit.modality, len(unit.images)) for unit in record.evidence] == [
        ("CT", 1),
        ("MRI", 1),
        ("CT", 1),
    ]
    one, _, other = after("group:u3:u1").evidence
    assert one.examination == other.examination != ""
    after("", u3__when="follow_up")
    assert "different times" in screen.save("merge:u3:u1")["refusal"]
    merged, _ = after("merge:u3:u1", u3__when="current", u3__need="essential").evidence
    assert (merged.pictures, merged.caption, merged.need) == (
        before.evidence[0].pictures,
        "Dense.",
        "essential",
    )
    assert "no longer in the draft" in screen.save("merge:u3:u1")["refusal"]


def test_a_licence_reaches_just_the_drafts_of_its_import_that_have_none(team):
    drafts = arrive(team.project, {}, {}, {"licence": "CC0 1.0"}) + arrive(team.project, {}, first=4)
    Screen(team.curator).save("file-batch", licence="CC BY 4.0", source="Teaching file")
    now = [Draft.objects.get(pk=each.pk) for each in drafts[1:]]
    assert [(each.record.licence, each.record.source, each.editors.count()) for each in now] == [
        ("CC BY 4.0", "Teaching file", 0),
        ("CC0 1.0", "Teaching file", 0),
        ("", "", 0),
    ]


def test_burned_in_text_is_blacked_out_in_place(team):
    (draft,) = arrive(team.project, {})
    original = draft.record.evidence[0].images[0].sha256
    line = BurnedInText(text="DOE^JANE", kind="patient", what="a name", box=[4, 4, 20, 6])
    store_results(team.project, {original: [line]})
    screen = Screen(team.curator)
    screen.complete()
    assert "looks like a name" in screen.finish()["missing"][0]["message"]
    assert ">d1</a> (draft)" in screen.client.get(screen.url("contact-sheet")).text
    (fingerprint,) = screen.page.context["with_boxes"]
    assert original not in screen.save(f"black-out-text:{fingerprint}")["stage"]
    assert "next" in screen.finish()
    assert original not in team.case("d1").revision.record.model_dump_json()


def test_a_draft_of_another_kind_opens_in_its_editor(db, tmp_path):
    team = samples.empty_team(tmp_path)
    first, _ = (Tab(team.curator, kind="staged").draft_id for _ in range(2))
    page = Screen(team.curator, f"?before={first + 1}").page
    assert page.redirect_chain[-1][0] == reverse("editor", args=[team.project.slug, first])
    assert "Next of 2 drafts" in page.text


def test_watermarks_come_last_in_the_advice_before_opening(team):
    (draft,) = arrive(team.project, {"diagnosis_examples": {"3": ["Glioma"]}})
    line = BurnedInText(
        text="scans.example.org", kind="credit", what="a credit line", mark="scans", box=[4, 4, 20, 6]
    )
    store_results(team.project, {draft.record.evidence[0].images[0].sha256: [line]})
    page = Screen(team.curator).client.get(reverse("publish", args=["bench", draft.pk]))
    *others, last = (each.message for each in page.context["advice"])
    assert "scans.example.org" in last
    assert any("does not name “Meningioma”" in message for message in others)


def test_a_preview_shows_unfolded_that_a_curators_draft_was_kept():
    preview = Preview(warnings=[*kept_warnings(["d1"]), "Something else."])
    assert (len(preview.clashing), preview.other_warnings) == (1, ["Something else."])
