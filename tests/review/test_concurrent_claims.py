"""Twenty readers, each on a thread with its own connection to the database."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection
from django.db.models import Count, Q

from adjudication.review import assignments, queue
from adjudication.review.models import Question, Read
from adjudication.review.refreshing import refresh_stale
from projects.models import Member, Role
from tests.factories import Team, case_entry, complete, member, result_entry

PRIMARY = Q(reads__purpose="primary", reads__state__in=(Read.State.DRAFT, Read.State.SUBMITTED))


def test_twenty_readers_get_no_question_more_often_than_the_protocol_asks(transactional_db, tmp_path):
    wanted = 3
    keys = [f"c{number}" for number in range(3)]
    team = Team.create(tmp_path, cases=[case_entry(key) for key in keys])
    team.import_run([result_entry(key) for key in keys])
    team.set_protocol(readers=wanted, depth="final", repeat_share=0.2, repeat_after_days=0)
    readers = [team.first, team.second, *(member(team.project, f"R{n}", Role.READER) for n in range(18))]
    refresh_stale(team.project)
    assignments.assign(readers[-1], Role.READER, [team.case("c0").pk], by=team.lead)
    together = Barrier(len(readers), timeout=60)

    def claim(pk, submits):
        try:
            reader = Member.objects.select_related("project").get(pk=pk)
            together.wait()
            read = queue.next_read(reader, Role.READER)
            if read and submits:
                complete(read)
            return read
        finally:
            connection.close()

    asked = Question.objects.filter(asked=True).annotate(given=Count("reads", PRIMARY))
    with ThreadPoolExecutor(len(readers)) as pool:
        for round_ in range(30):
            # Two in three submit while others still claim, and the rest keep their leases.
            submits = [(index + round_) % 3 > 0 for index in range(len(readers))]
            reads = list(pool.map(claim, [reader.pk for reader in readers], submits))
            assert max(asked.values_list("given", flat=True)) <= wanted
            if not any(reads):
                break

    assert set(asked.values_list("phase", "given", "state")) == {
        ("case", wanted, "agreed"),
        ("trajectory", wanted, "agreed"),
    }
    assert set(readers[-1].reads.filter(case__key="c0").values_list("phase", flat=True)) == {
        "case",
        "trajectory",
    }
