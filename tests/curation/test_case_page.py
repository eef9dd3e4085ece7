import re

from django.urls import reverse

from tests.page_words import at_first_sight


def page_for(member, team, client):
    client.force_login(member.user)
    return client.get(reverse("case", args=["bench", team.case().pk])).text


def rows_of(page, kind):
    return re.findall(rf'<tr id="[\w-]+" data-kind="{kind}">(.*?)</tr>', page, re.DOTALL)


def test_need_order_and_groups_are_shown_with_their_pictures(team, client):
    said = [
        ("evidence_need", "Figure 1", "essential"),
        ("evidence_need", "Figure 2", "essential"),
        ("alternatives", "", "Figure 1 or Figure 2"),
        ("reveal_order", "", "Figure 3 > Figure 1 = Figure 2"),
    ]
    team.import_reads([("c1", reader, *each) for reader in "AB" for each in said])
    first, second, third = units = team.case().revision.record.evidence
    one, two, three = (f"{unit.title} {unit.key}" for unit in units)
    page = page_for(team.curator, team, client)

    (order,), (groups,) = rows_of(page, "reveal_order"), rows_of(page, "alternatives")
    assert f"Step 1 {three} Step 2 {one} {two} Agreed imported" in at_first_sight(order)
    assert re.findall(r"<img src=\S+/(\w{64})/", order) == [
        unit.images[0].sha256 for unit in (third, first, second)
    ]
    assert f"Either of these is enough {one} {two}" in at_first_sight(groups)
    need = rows_of(page, "evidence_need")[0]
    assert first.images[0].sha256 in need
    assert f"{one} Essential" in at_first_sight(need)
    assert f"{one} Essential Step 2" in at_first_sight(page)


def test_hashes_wait_under_details_and_an_adjudicator_gets_no_runs_number(team, client):
    team.import_run()
    team.read_twice()
    team.read_twice()
    page = page_for(team.curator, team, client)
    assert re.findall(r"[0-9a-f]{12}|\b[Tt]ier\b|\bunit\b", at_first_sight(page)) == []
    (stopping,) = rows_of(page, "stopping")
    assert "Run 1" in at_first_sight(stopping)
    question = team.case().questions.get(kind="stopping")
    assert question.basis in stopping
    assert question.subject in stopping
    assert "Run 1" not in page_for(team.adjudicator, team, client)


def test_answers_that_differ_need_no_click(team, client):
    team.read(team.first, {"diagnosis": "Lymphoma"})
    team.read(team.second)
    page = page_for(team.curator, team, client)
    assert "First reader: Lymphoma" in at_first_sight(rows_of(page, "diagnosis")[0])
    assert "First reader" not in at_first_sight(rows_of(page, "laterality")[0])
    assert "First reader" in rows_of(page, "laterality")[0]
