"""Rule 2: one answer each, and nobody judges their own work."""

import pytest

from adjudication.releases.freezing import freeze
from adjudication.review import queue
from cases.revisions import revise
from projects.models import Role
from projects.storage import open_blob
from scoring.errors import InputError
from tests import factories


def test_a_reader_is_never_asked_the_same_question_twice(team):
    team.read(team.first)
    assert queue.next_read(team.first, Role.READER) is None
    assert team.labels()["diagnosis", None]["state"] == "open"


def test_nobody_rules_on_a_question_that_they_read(team):
    both = factories.member(team.project, "Both", Role.READER, Role.ADJUDICATOR)
    team.read(both, {"laterality": "right"})
    team.read(team.first)
    assert queue.next_read(both, Role.ADJUDICATOR) is None
    with pytest.raises(InputError, match="someone else must rule"):
        queue.rule_again(both, team.case().questions.get(kind="laterality"))


def test_a_small_team_may_relax_that_and_the_release_says_so(team):
    both = factories.member(team.project, "Both", Role.READER, Role.ADJUDICATOR)
    team.set_protocol(readers_may_rule=True)
    team.read(both, {"laterality": "right"})
    team.read(team.first)
    factories.complete(queue.next_read(both, Role.ADJUDICATOR))
    team.set_protocol(readers_may_rule=False)
    release = freeze(team.project, "1.0", provisional=False)
    with open_blob(release.files["README.md"]) as readme:
        assert b"A reader may rule on a question that they answered." in readme.read()


def test_tightening_the_protocol_stops_a_ruling_that_is_under_way(team):
    both = factories.member(team.project, "Both", Role.READER, Role.ADJUDICATOR)
    team.set_protocol(readers_may_rule=True)
    team.read(both, {"laterality": "right"})
    team.read(team.first)
    ruling = queue.next_read(both, Role.ADJUDICATOR)
    team.set_protocol(readers_may_rule=False)
    with pytest.raises(InputError, match="someone else must rule"):
        factories.complete(ruling)


def test_nobody_reads_a_case_that_they_wrote(team):
    author = factories.member(team.project, "Author", Role.CURATOR, Role.READER)
    case = team.case()
    revise(
        case,
        case.revision.record.model_copy(update={"history": "Rewritten."}),
        based_on=1,
        by=author,
        reason="",
    )
    assert queue.next_read(author, Role.READER) is None
    team.set_protocol(authors_may_read=True)
    assert queue.next_read(author, Role.READER).case == case
