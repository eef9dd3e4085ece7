"""Hidden repeat reads."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from adjudication.gold.agreement import agreement_by_kind, intra_reader_agreement
from adjudication.results.agreement import statistics
from adjudication.review import drafts, queue, submitting
from adjudication.review.blinding.visibility import ANSWERS, Scope, give_up_blindness
from adjudication.review.loading import project_gold
from adjudication.review.worklist import waiting_for
from projects.models import Role
from tests.factories import Team, case_entry, complete, member, replies


def take(reader):
    return queue.next_read(reader, Role.READER)


def repeating(team, share=1):
    team.set_protocol(repeat_share=share, repeat_after_days=0)


def test_a_read_comes_back_once_after_the_interval_and_only_if_the_protocol_says_so(team, monkeypatch):
    first = team.read(team.first)
    start = timezone.now()

    def after(days):
        monkeypatch.setattr(timezone, "now", lambda: start + timedelta(days=days))
        return take(team.first)

    assert after(400) is None
    team.set_protocol(repeat_share=1, repeat_after_days=14)
    assert after(13) is None
    repeat = after(15)
    assert (repeat.purpose, repeat.draft) == ("repeat", {})
    assert set(repeat.questions.all()) == set(first.questions.all())
    complete(repeat)
    assert after(400) is None


def test_a_repeat_looks_like_any_other_read(team, client):
    team.read(team.first)
    repeating(team)

    def pages(reader):
        client.force_login(reader.user)
        assert "1 case to read" in client.get(reverse("project", args=["bench"])).text
        look = client.post(reverse("start-reading", args=["bench"]), follow=True)
        read = queue.open_read(reader, Role.READER)
        room = client.post(reverse("impression", args=["bench", read.pk]), {"diagnosis": "Mass"}, follow=True)
        own = rf'{read.pk}|value="\w{{64}}"|data-key="\w+"|(data-store|"outbox-owner" content)="[^"]+"'
        return [re.sub(own, "", page.text).splitlines() for page in (look, room)]

    repeated = pages(team.first)
    for page, ordinary in zip(repeated, pages(team.second), strict=True):
        assert page == ordinary
    assert "Glioblastoma" not in str(repeated[0])
    assert "Glioblastoma" in str(repeated[1])


def test_a_repeat_takes_no_place_and_changes_neither_gold_nor_agreement(team):
    repeating(team)
    team.read(team.first)
    repeat = take(team.first)
    team.read(team.second)
    before = team.labels(), agreement_by_kind(project_gold(team.project))
    complete(repeat, {"laterality": "right", "usable": "no"})

    assert (team.labels(), agreement_by_kind(project_gold(team.project))) == before
    assert team.case().standing.status == "settled"
    assert set(repeat.answers.values_list("purpose", "supersedes")) == {("repeat", None)}


def test_a_repeat_that_ends_early_or_lapses_behaves_as_any_read(team):
    repeating(team)
    team.read(team.first)
    repeat = take(team.first)
    submitting.give_impression(repeat, "")
    usable = repeat.questions.get(kind="usable").pk
    unusable = {usable: replies(repeat, {"usable": "no"})[usable]}
    drafts.save_draft(repeat, unusable)
    team.first.reads.update(lease_until=timezone.now())
    assert take(team.first) == repeat
    submitting.submit(repeat, submitting.Submission(replies=unusable))
    assert take(team.first) is None


def test_nothing_comes_back_once_the_reader_has_seen_answers_or_the_basis_has_moved(team):
    curator = member(team.project, "Reading curator", Role.READER, Role.CURATOR)
    team.read(team.first)
    team.read(curator)
    repeating(team)
    give_up_blindness(curator, ANSWERS, team.case())
    assert take(curator) is None
    team.import_cases([case_entry(clinical_history="A seizure.")])
    assert team.read(team.first).purpose == "primary"
    assert not take(team.first).questions.filter(in_force=False).exists()


def test_the_diagnosis_is_not_repeated_after_a_trajectory_read_has_shown_its_gold(team):
    team.import_run()
    team.read_twice()
    team.read(team.first)
    repeating(team)
    kinds = set(team.read(team.first).questions.values_list("kind", flat=True))
    assert "evidence_need" in kinds
    assert not kinds & {"diagnosis", "laterality"}
    grades = team.read(team.first)
    assert (grades.phase, grades.purpose) == ("trajectory", "repeat")


def test_the_draw_is_seeded_and_near_the_share(db, tmp_path):
    team = Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(24)])
    team.set_protocol(case_kinds=("laterality",))
    for _ in range(24):
        team.read(team.first)

    def drawn(share):
        repeating(team, share)
        return {each.case_id for each in waiting_for(team.first, Role.READER)}

    quarter, half = drawn(0.25), drawn(0.5)
    assert quarter == drawn(0.25) < half
    assert 2 <= len(quarter) <= 10
    assert 7 <= len(half) <= 17


def test_intra_reader_agreement_and_a_release_with_repeats(db, tmp_path, command):
    team = Team.create(tmp_path, cases=[case_entry(f"c{number}") for number in range(5)])
    team.set_protocol(readers=1)
    for side in ("left", "left", "right", "right", "left"):
        team.read(team.first, {"laterality": side})
    repeating(team)
    for side in ("left", "left", "right", "left", None):
        team.read(team.first, {"laterality": side})

    rows = {row.kind: row for row in intra_reader_agreement(project_gold(team.project))}
    side = rows["laterality"]
    # Observed 3/4, and by chance 1/2 * 3/4 + 1/2 * 1/4.
    assert (side.reader, side.n, side.percent.value) == (team.first.pseudonym, 4, 0.75)
    assert side.kappa.value == pytest.approx(0.5)
    assert (rows["usable"].percent.value, rows["usable"].kappa.value) == (1, None)
    assert "first_impression" not in rows
    for hidden, n in (((), 4), ({team.case("c0").pk}, 3)):
        stored = statistics(Scope(team.lead, frozenset(hidden), frozenset()))["repeats"]
        assert [row["n"] for row in stored if row["kind"] == "laterality"] == [n]

    command("release", "bench", "1.0", "--out", tmp_path / "out")
    assert '"repeat"' in next((tmp_path / "out").rglob("answers.jsonl")).read_text()
    assert command("verify_release", tmp_path / "out")
