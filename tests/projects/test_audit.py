"""The audit trail's chain, filters and exports."""

import csv
import hashlib
import io
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import connection
from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from adjudication.purge.purging import purge
from projects import audit
from projects.audit import verify_project
from projects.audit_chain import hash_of, salted_hash
from projects.models import AuditEvent, AuditHead, Member, Project, Role
from scoring.errors import InputError

PAGE = "/p/bench/audit/"


@pytest.fixture
def lead(join):
    member = join(Role.LEAD)
    for summary in ("=1+1 came first", "\u200b@cmd second", "Third, for Tobiah Quill"):
        audit.record(member.project, member, "test.noted", summary)
    return member


def entry(number):
    """Past the guard that keeps records append-only, as someone at the database would go."""
    return QuerySet(AuditEvent).filter(number=number)


@pytest.mark.parametrize(
    ("tamper", "named"),
    [
        (lambda: entry(2).update(summary="Something else"), "summary of entry 2"),
        (lambda: entry(2).update(summary="x", summary_hash=salted_hash(entry(2).get().salt, "x")), "Entry 2"),
        (lambda: entry(2).update(actor=None), "Entry 2"),
        (lambda: entry(2).update(actor_name="Another"), "Entry 2"),
        (lambda: entry(2).update(action="other"), "Entry 2"),
        (lambda: entry(2).update(created_at=F("created_at") - timedelta(seconds=1)), "Entry 2"),
        (lambda: entry(2).update(rewrites=[1]), "malformed"),
        (lambda: entry(2).delete(), "Entry 2 is missing"),
        (lambda: entry(1).delete(), "Entry 1 is missing"),
        (lambda: entry(4).delete(), "after 3 are missing"),
        (lambda: QuerySet(AuditEvent).delete(), "after 0 are missing"),
        (lambda: Member.objects.update(number=9), "Entry 2"),
    ],
)
def test_any_change_is_found_and_named(lead, command, client, tamper, named):
    assert command("verify_audit")["trails"]["bench"]["number"] == 4
    tamper()
    with pytest.raises(CommandError, match=named):
        command("verify_audit", "bench")
    client.force_login(lead.user)
    assert named in client.post(PAGE, follow=True).text
    assert client.get(reverse("api-verify-audit", args=["bench"])).status_code == 400


def test_a_chain_that_was_forged_whole_lacks_the_hash_that_was_noted(lead, command):
    noted = verify_project(lead.project).hash
    audit.record(lead.project, None, "test.noted", "Later")
    assert command("verify_audit", "bench", "--holds", noted.upper())["trails"]["bench"]["number"] == 5
    QuerySet(AuditEvent).filter(number__gt=3).delete()
    AuditHead.objects.update(number=3, hash=entry(3).get().hash)
    audit.record(lead.project, lead, "test.noted", "A forgery")
    assert verify_project(lead.project).number == 4
    with pytest.raises(CommandError, match="rewritten or cut short"):
        command("verify_audit", "bench", "--holds", noted)


def test_a_purge_rewrites_a_summary_within_the_chain_and_leaves_no_way_to_test_a_guess(lead):
    before = entry(4).get()
    for name in ("Tobiah", "Quill"):
        purge(lead.project, text=name, reason="Reported by the privacy office.")
    after = entry(4).get()
    assert ("Tobiah" in after.summary, "Quill" in after.summary, after.hash) == (False, False, before.hash)
    assert before.salt not in str(list(AuditEvent.objects.values()))
    assert verify_project(lead.project, must_hold=before.hash).number == 6
    entry(4).update(summary=before.summary, salt=before.salt)
    with pytest.raises(InputError, match="summary of entry 4"):
        verify_project(lead.project)


def test_an_export_verifies_alone_and_by_the_documented_method(lead, command, tmp_path):
    command("export_audit", "bench", "--out", file := tmp_path / "trail.jsonl")
    assert command("verify_audit", "--file", file)["trails"][str(file)]["hash"] == entry(4).get().hash
    for line in map(json.loads, file.read_text().splitlines()):
        salt, summary, stated = (line.pop(name) for name in ("salt", "summary", "hash"))
        assert hashlib.sha256(f"{salt}:{summary}".encode()).hexdigest() == line["summary_hash"]
        assert (
            hashlib.sha256(json.dumps(line, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
            == stated
        )
    with pytest.raises(CommandError, match="File exists"):
        command("export_audit", "bench", "--out", file)
    for damaged, named in (
        (file.read_text().replace("Third", "Other"), "entry 4"),
        ("", "no entries"),
        ("[", "Line 1"),
    ):
        file.write_text(damaged)
        with pytest.raises(CommandError, match=named):
            command("verify_audit", "--file", file)


def test_filters_agree_on_the_page_in_the_api_and_in_the_command(lead, client, command, tmp_path):
    client.force_login(lead.user)
    today = timezone.now().date()
    for place, (query, numbers) in enumerate(
        [
            ({"member": 0}, [1]),
            ({"member": lead.number, "text": "SECOND"}, [3]),
            ({"action": "test.noted", "since": today, "until": today}, [2, 3, 4]),
            ({"until": today - timedelta(days=1)}, []),
        ]
    ):
        assert [each.number for each in client.get(PAGE, query).context["page"]][::-1] == numbers
        lines = client.get(reverse("api-audit", args=["bench"]), query).getvalue().splitlines()
        assert [json.loads(line)["number"] for line in lines] == numbers
        flags = (f"--{name}={value}" for name, value in query.items())
        assert command("export_audit", "bench", "--out", tmp_path / f"{place}.csv", *flags)["entries"] == len(
            numbers
        )
    assert "valid date" in client.get(PAGE, {"since": "soon", "export": "csv"}).text


def test_nothing_in_the_csv_runs_as_a_formula(lead, client):
    client.force_login(lead.user)
    rows = list(
        csv.DictReader(io.StringIO(client.get(PAGE, {"export": "csv"}).getvalue().decode("utf-8-sig")))
    )
    assert [row["summary"] for row in rows[1:3]] == ["'=1+1 came first", "' @cmd second"]
    assert rows[1]["hash"] == hash_of(audit.as_entry(entry(2).get()))


@pytest.mark.django_db(transaction=True)
def test_entries_written_at_once_form_one_chain(lead):
    def note(number):
        audit.record(Project.objects.get(), None, "test.noted", str(number))
        connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(note, range(32)))
    assert verify_project(lead.project).number == 36
