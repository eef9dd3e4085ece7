import json
import re

import pytest
from django.urls import reverse

from adjudication.purge.purging import purge
from adjudication.review import amendments, leases
from adjudication.review.measurements import measurements_in
from adjudication.review.models import Read
from cases.revisions import revise
from projects.models import Role
from tests.review.marked import give_stack, start, submit_marked


@pytest.fixture
def stack(team):
    return give_stack(team)[0]


def length(unit, id_, **changes):
    place = {"evidence": unit.id, "image": unit.stack.sha256, "plane": "acquired", "slab": None, "frame": 2}
    ends = [{"x": 1, "y": 2}, {"x": 31.25, "y": id_}]
    return {"id": id_, "is_region": False, **place, "ends": ends, "text": f"{id_}7.3 mm"} | changes


def save(client, read, measurements, version, route="draft"):
    client.force_login(read.member.user)
    body = {"replies": {"0": {"basis": read.pk.hex, "value": measurements, "version": version}}}
    return client.post(reverse(route, args=["bench", read.pk]), body, content_type="application/json")


def shown(client, read):
    client.force_login(read.member.user)
    page = client.get(reverse("read", args=["bench", read.pk])).text
    return json.loads(re.search(r'id="measuring"[^>]*>(.*?)</script>', page)[1])


def test_they_are_seen_by_their_reader_and_the_adjudicator_and_are_never_gold(
    team, stack, client, command, tmp_path
):
    first, made = start(team.first), length(stack, 1)
    assert save(client, first, [made], {"a": 1}).status_code == 200
    assert shown(client, first)["draft"]["value"] == [made]
    submit_marked(first, [], {"laterality": "left"})
    second = start(team.second)
    assert (shown(client, second)["draft"], shown(client, second)["readers"]) == (None, [])
    submit_marked(second, [], {"laterality": "right"})

    seen = shown(client, start(team.adjudicator, Role.ADJUDICATOR))
    (measurement,) = seen["readers"]
    assert measurement.pop("reader") in (1, 2)
    assert (measurement, seen["draft"]) == (made | {"id": None}, None)
    command("release", "bench", "1", "--out", tmp_path / "out", "--provisional")
    assert not [file for file in (tmp_path / "out").rglob("*.*") if b"17.3 mm" in file.read_bytes()]


def test_two_tabs_lose_nothing_and_a_skipped_read_brings_them_back(team, stack, client):
    read, made = start(team.first), [length(stack, 1), length(stack, 2)]
    save(client, read, made[:1], {"a": 1})
    save(client, read, made[1:], {"b": 1})
    leases.set_aside(read)
    again = start(team.first)
    assert again.pk != read.pk
    assert measurements_in(again.draft) == made


def test_an_amendment_shows_them_and_changes_them_only_once_submitted(team, stack, client):
    read, made = start(team.first), [length(stack, 1), length(stack, 2)]
    save(client, read, made[:1], {"a": 1})
    submit_marked(read, [])

    def stored():
        return Read.objects.get(pk=read.pk)

    for is_kept in (False, True):
        amendment = amendments.begin(stored(), "A second look")
        assert amendments.amendment_context(amendment)["measuring"]["draft"]["value"] == made[:1]
        assert save(client, read, made, {"a": 2}, "amendment-draft").status_code == 200
        seen = {"key": amendment.pk.hex, "replies": {0: {"version": {"a": 2}}} if not is_kept else {}}
        (amendments.amend if is_kept else amendments.discard)(stored(), amendments.Submission(**seen))
        assert measurements_in(stored().draft) == made[: 1 + is_kept]


def test_a_purged_stack_takes_its_measurements_along_for_good(team, stack, client):
    read, case = start(team.first), team.case()
    save(client, read, [length(stack, 1)], {"a": 1})
    record = case.revision.record.model_copy(update={"evidence": case.revision.record.evidence[1:]})
    revise(case, record.tidied(), based_on=case.revision.number, by=team.curator, reason="A face.")
    purge(team.project, image=stack.stack.sha256, reason="It shows a face.", by=team.lead)
    save(client, read, [length(stack, 1)], {"a": 1})
    assert measurements_in(Read.objects.get(pk=read.pk).draft) == []


@pytest.mark.parametrize("fault", [{"ends": []}, {"image": '"]'}, {"frame": -1}, {"text": "x" * 201}])
def test_what_is_no_measurement_is_refused(team, stack, client, fault):
    read = start(team.first)
    assert save(client, read, [length(stack, 1, **fault)], {"a": 1}).status_code == 400
    assert Read.objects.get(pk=read.pk).draft == {}
