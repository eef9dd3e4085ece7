"""A prepared query gives what the same queryset gives."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Count, Exists, OuterRef, Q
from django.db.models.functions import Reverse, Upper

from adjudication.review import queue
from adjudication.review.models import Question, Read
from projects.append_only import AppendOnlyError
from projects.models import Member, Project, Protocol, Role
from projects.prepared import prepared, prepared_update


def test_every_type_of_argument_and_of_row(team):
    read = queue.next_read(team.first, Role.READER)
    end, second = read.lease_until, timedelta(seconds=1)
    ids = [team.first.pk, team.second.pk]
    cases = [
        (lambda pk: Read.objects.filter(pk=pk).values_list("pk", "draft", "lease_until"), [read.pk]),
        (lambda at: Read.objects.filter(lease_until__gt=at), [end - second, end, end + second]),
        (lambda role: Read.objects.filter(role=role).values("was_shown"), [Role.READER, "adjudicator"]),
        (lambda text: Member.objects.filter(name__contains=text), ["reader", "%", "_", "' OR 1=1 --"]),
        (lambda pks: Read.objects.filter(member__in=pks), [ids, ids[:1], ids[1:], []]),
        (lambda pks: Member.objects.exclude(pk__in=pks).values_list("pk", flat=True), [ids, []]),
        (lambda pk: Member.objects.filter(Q() if pk is None else Q(pk=pk)), [None, *ids]),
        (lambda pk: Question.objects.filter(reads=pk).values_list("case").annotate(Count("pk")), [read.pk]),
        (
            lambda pk: Member.objects.filter(Exists(Read.objects.filter(member=OuterRef("pk"), pk=pk))),
            [read.pk],
        ),
    ]
    for build, values in cases:
        rows = prepared(build)
        assert any(rows(value) for value in values)
        assert [rows(value) for value in values] == [list(build(value)) for value in values]


def test_postgresql_keeps_its_plan_and_that_of_no_other_query(team):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite's driver keeps statements by itself.")
    rows = prepared(lambda pk: Member.objects.filter(pk=pk).values_list(Upper("name")))
    for _ in range(3):
        assert rows(team.first.pk) == [(team.first.name.upper(),)]
        assert Member.objects.values_list(Reverse("name"))
    with connection.cursor() as cursor:
        cursor.execute("SELECT statement FROM pg_prepared_statements WHERE statement ~ 'UPPER|REVERSE'")
        assert ["UPPER" in statement for (statement,) in cursor] == [True]


def test_it_is_built_once_and_its_rows_are_always_fresh(team, django_assert_num_queries):
    built = []

    @prepared
    def members(pk):
        built.append(pk)
        return Member.objects.select_related("project").filter(pk=pk)

    with django_assert_num_queries(1):
        assert members(team.first.pk)[0].project.name == team.project.name
    Project.objects.update(name="Renamed")
    assert members(team.first.pk)[0].project.name == "Renamed"
    assert members(team.second.pk) == [team.second]
    assert len(built) == 1


@pytest.mark.django_db(transaction=True)
def test_each_thread_uses_its_own_connection_and_values(join):
    people = [join(Role.READER), join(Role.LEAD)]
    members = prepared(lambda pk: Member.objects.filter(pk=pk))
    assert members(people[0].pk) == people[:1]

    def ask(person):
        try:
            return all(members(person.pk) == [person] for _ in range(20))
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        assert all(pool.map(ask, people))


def test_an_update_changes_the_rows_that_match_each_time_and_none_that_are_append_only(join):
    one, other = join(Role.LEAD), join(Role.READER)

    @prepared_update
    def rename(slug, members, name, roles):
        found = Member.objects.filter(project__slug=slug, pk__in=members).exclude(name=name)
        return found, {"name": name, "roles": roles}

    slug = one.project.slug
    assert [rename(slug, [one.pk], "A", {"a": "100%s"}) for _ in range(2)] == [1, 0]
    assert (rename(slug, [other.pk], "B", {}), rename(slug, [], "C", {})) == (1, 0)
    assert list(one.project.members.values_list("name", "roles")) == [("A", {"a": "100%s"}), ("B", {})]
    with pytest.raises(AppendOnlyError):
        prepared_update(lambda: (Protocol.objects.all(), {"reason": ""}))()
