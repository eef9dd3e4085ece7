"""Readers race each other through four web processes on PostgreSQL, and some look at answers meanwhile."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlencode, urlsplit

import pytest
from django.db.models import Count, Exists, OuterRef, Q

from adjudication.review.models import Answer, Exposure, Question, Read
from bench import reading_project, servers
from bench.reader import Reader
from bench.scratch import in_new_process
from bench.site import Client
from cases.models import Case
from projects.models import Member, Role
from tests.factories import Team, case_entry, result_entry
from tests.servers.conftest import needing
from tests.site import running_site, workup

READERS, ALSO_CURATORS, WANTED = 12, 4, 3
FORM = "application/x-www-form-urlencoded"


def set_up(folder):
    keys = [f"c{number}" for number in range(6)]
    team = Team.create(folder, cases=[case_entry(key) for key in keys])
    team.import_run([result_entry(key) for key in keys])
    team.set_protocol(readers=WANTED, depth="final")
    headers = reading_project.add_team(READERS).readers
    curators = [f"reader-{number}" for number in range(ALSO_CURATORS)]
    Member.objects.filter(name__in=curators).update(roles=[Role.CURATOR, Role.READER])
    return headers, list(Case.objects.values_list("pk", flat=True))


def outcome(folder, acknowledged):
    submitted = Q(reads__state=Read.State.SUBMITTED)
    asked = Question.objects.filter(asked=True).annotate(given=Count("reads", submitted))
    seen = Exposure.objects.filter(member=OuterRef("member"), case=OuterRef("question__case"))
    before = seen.filter(of="case_answers", created_at__lt=OuterRef("created_at"))
    gold = Answer.objects.filter(question__phase="case").exclude(question__kind="first_impression")
    return {
        "given": set(asked.values_list("phase", "given", "state")),
        "has_exposures": Exposure.objects.filter(of="case_answers").exists(),
        "not_blind": gold.filter(Exists(before)).count(),
        "faults": reading_project.faults_in_answers(acknowledged) + reading_project.faults_at_rest(folder),
    }


@pytest.fixture
def database():
    with ExitStack() as held:
        yield servers.new_database(needing(lambda: held.enter_context(servers.postgresql(durable=False))))


@pytest.mark.lengthy
def test_no_question_is_answered_too_often_or_by_someone_who_has_seen_its_answers(
    database, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    assert workup(home, "shell", "--no-imports", "-c", "pass", DATABASE_URL=database).returncode == 0
    settings = {
        "DJANGO_SETTINGS_MODULE": "workup.settings",
        "WORKUP_HOME": str(home),
        "DATABASE_URL": database,
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    headers, cases = in_new_process(set_up, tmp_path)

    def read_all(reader):
        reader.start()
        while reader.read():
            pass

    def look(number):
        client, statuses = Client(port, headers[number]), set()
        for case in random.Random(number).sample(cases, len(cases) // 2):
            statuses.add(client.send(f"/p/bench/cases/{case}/").status)
            form = urlencode({"what": "case_answers", "case": case}).encode()
            statuses.add(client.send("/p/bench/unblind/", form, FORM).status)
        return statuses

    with running_site(home, DATABASE_URL=database, WORKUP_WEB_PROCESSES="4") as site:
        port = urlsplit(site.url).port
        readers = [Reader(Client(port, each), "bench", patience_seconds=0) for each in headers]
        with ThreadPoolExecutor(READERS + ALSO_CURATORS) as pool:
            reading, looking = pool.map(read_all, readers), pool.map(look, range(ALSO_CURATORS))
            assert set().union(*looking) <= {200, 302, 403}
            list(reading)
            # A reader stops when all that is left is in a colleague's hands.
            for _ in range(2):
                list(pool.map(read_all, readers))

    # Only a read that its reader gave up, by looking, is refused.
    assert [error for reader in readers[ALSO_CURATORS:] for error in reader.errors] == []
    assert {error for reader in readers for error in reader.errors} <= {"Submit: 409", "Impression: 409"}
    acknowledged = {read: count for each in readers for read, count in each.acknowledged.items()}
    assert in_new_process(outcome, tmp_path, acknowledged) == {
        "given": {("case", WANTED, "agreed"), ("trajectory", WANTED, "agreed")},
        "has_exposures": True,
        "not_blind": 0,
        "faults": [],
    }
