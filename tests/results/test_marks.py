"""The marks on the leaderboard's figures, and what it says of first impressions that are not graded."""

import pytest
from django.urls import reverse

from adjudication.results.marks import key_to_marks, marks_of, ranks_follow_figures
from tests.results.test_first_impressions import read_case


def run(sources=("physicians",), rank=1, **estimate):
    return {
        "rank": rank,
        "ranked_on": {"metric": "m"},
        "metrics": {"m": {"mean": 0.5, "n": 10, "ungraded": 0} | estimate},
        "metric_sources": {"m": dict.fromkeys(sources, 5)},
    }


@pytest.mark.parametrize(
    ("row", "marks"),
    [
        (run(), ""),
        (run(["physicians", "by_definition"]), ""),
        (run([]), ""),
        *((run(["physicians", each]), "*") for each in ("imported", "simulated", "proposed", "llm:mine")),
        (run(n=9), "†"),
        (run(unjudged=2), "‡"),
        (run(["rules"], n=5, ungraded=5), "*†‡"),
        (run(["rules"], mean=None, n=0), ""),
    ],
)
def test_a_figure_is_marked_for_each_way_in_which_it_differs(row, marks):
    assert "".join(marks_of(row, "m", 10)) == marks


def test_the_key_has_only_the_marks_in_use_and_names_what_stands_in_for_physicians():
    rows = [run(["rules", "physicians"]), run(["imported"]), run(["llm"], mean=None)]
    assert key_to_marks((row, "m", 10) for row in rows) == {
        "*": "not all by physicians (rules); some answers were imported, not read here"
    }


@pytest.mark.parametrize(
    ("rank", "mean", "follows"),
    [(2, 0.4, True), (1, 0.5, True), (None, 0.9, True), (2, 0.6, False), (1, 0.4, False), (2, None, False)],
)
def test_ranks_that_the_figures_do_not_explain_are_noticed(rank, mean, follows):
    assert ranks_follow_figures([run(), run(rank=rank, mean=mean)]) is follows


def test_the_way_to_the_readers_row_is_shown_only_while_it_would_add_one(team, client):
    def page():
        return client.get(reverse("results", args=["bench"])).text

    client.force_login(team.lead.user)
    team.import_run(model="earlier")
    assert 'id="impressions"' not in page()
    read_case(team, "Lymphoma", "Abscess", grade_impressions=False)
    assert 'id="impressions"' in page()
    assert 'id="readers"' not in page()
    team.set_protocol(grade_impressions=True)
    assert 'id="impressions"' not in page()
    assert 'id="readers"' in page()
