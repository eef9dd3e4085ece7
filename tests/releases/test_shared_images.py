"""A random draw keeps together the cases that share an image."""

import pytest

from adjudication.releases.placements import place
from adjudication.releases.shared_images import drawn_together, sharing_with
from tests.factories import Team, case_entry

# A chain of three, two pairs, and one that shares with a case which cannot be drawn.
PIXELS = {"a": {"1"}, "b": {"1", "2"}, "c": {"2"}, "d": {"3"}, "e": {"3"}, "f": {"4"}, "g": {"4"}}
PIXELS |= {"h": {"5"}, "public": {"5"}}
FREE = list("abcdefgh")


@pytest.mark.parametrize("count", range(1, 9))
def test_the_number_is_always_met_and_in_whole_groups_where_it_can_be(count):
    for _ in range(50):
        drawn = drawn_together(FREE, count, PIXELS)
        assert len(drawn) == len(set(drawn).intersection(FREE)) == count
        assert bool(sharing_with(drawn, PIXELS)) == (count in (1, 6, 8))


def test_each_group_can_be_drawn():
    assert {"".join(sorted(drawn_together(FREE, 5, PIXELS))) for _ in range(60)} == {"abcde", "abcfg"}


def test_a_project_draws_its_pair_together(db, tmp_path):
    twin = case_entry("c2", imaging_examinations=case_entry()["imaging_examinations"])
    team = Team.create(tmp_path, cases=[case_entry(), twin, case_entry("c3")])
    report = place(team.project, "held_out", at_random=2)
    assert (sorted(report["cases"]), report["warnings"]) == (["c1", "c2"], [])
