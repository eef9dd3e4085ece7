import json
import random
from pathlib import Path

import pytest

from scoring.judging.locations import grade_location
from scoring.judging.reference import Place, Rubric, SiteReference
from scoring.judging.sites.hierarchy import hierarchy

ROUNDS = sorted(Path(__file__).with_name("locations").glob("round*.txt"))
HIPPOCAMPUS = Place("left", "temporal lobe", "hippocampus")


def place(line):
    return Place(*(part.strip() for part in line.split("|")))


def labelled(path):
    """Yields answer, reference and grade. A "?" after the grade marks a known disagreement."""
    for line in path.read_text(encoding="utf-8").splitlines():
        mark, _, text = line.partition(" ")
        if mark == "=":
            reference = SiteReference(place(text))
        elif mark == "+":
            reference = SiteReference(reference.dominant, (*reference.others, text))
        elif mark != "#":
            yield place(text), reference, mark


@pytest.mark.parametrize("path", ROUNDS, ids=lambda path: path.stem)
def test_model_labelled_answers_get_their_grade_or_a_known_miss_is_not_sure(path):
    rows = [(answer, mark, grade_location(answer, reference)) for answer, reference, mark in labelled(path)]
    assert len(rows) > 50
    assert [row for row in rows if row[1].isdigit() and int(row[1]) != row[2].score] == []
    assert [row for row in rows if row[1].endswith("?") and row[2].sure] == []


def test_the_sample_answers_get_their_grade(shared):
    cases = json.loads((shared / "grading" / "cases.json").read_text())
    cases = cases["cases"] if isinstance(cases, dict) else cases
    sites = {case["case_id"]: case["rubric_0_to_3"]["Localisation"]["reference_answer"] for case in cases}
    rows = map(json.loads, (shared / "grading" / "answers.jsonl").read_text().splitlines())
    agreed = [
        grade_location(Place(**row["location"]), SiteReference(Place(*sites[row["case_id"]].values()))).score
        == row["expected"]
        for row in rows
        if "location" in row
    ]
    assert len(agreed) == 60
    assert sum(agreed) >= 57


def test_a_reference_earns_3_however_its_fields_are_shifted():
    for path in ROUNDS:
        for reference in {reference for _, reference, _ in labelled(path)}:
            side, region, part = vars(reference.dominant).values()
            for answer in (
                reference.dominant,
                Place(side, part, region),
                Place("", "", f"{side}, {region}, {part}"),
            ):
                assert grade_location(answer, reference).score == 3, answer


def test_every_site_is_recognised_by_its_own_name():
    for site in hierarchy().sites.values():
        reference = SiteReference(Place("left", site.name))
        assert grade_location(Place("", f"the left {site.name}"), reference).score == 3, site


@pytest.mark.parametrize(
    "answer", [Place(), Place("left"), Place("n/a", "unknown", " "), Place("", "?", "|")]
)
def test_an_answer_without_a_site_earns_0(answer):
    judgement = grade_location(answer, SiteReference(HIPPOCAMPUS))
    assert (judgement.score, judgement.sure) == (0, True)


def test_terms_outside_the_vocabulary_are_compared_by_words_and_never_sure():
    reference = SiteReference(Place("left", "organ of Zuckerkandl", "chromaffin remnant"))
    answers = [
        Place("L", "Zuckerkandl's organ", "chromaffin remnants"),
        Place("left", "Zuckerkandl organ"),
        Place("right", "Zuckerkandl organ", "chromaffin remnant"),
        Place("left", "Dorello"),
    ]
    judgements = [grade_location(answer, reference) for answer in answers]
    assert [(each.score, each.sure) for each in judgements] == [
        (3, False),
        (2, False),
        (1, False),
        (0, False),
    ]


def test_a_rubric_overrides_the_default_scale():
    rubric = Rubric(("Wrong side.", "", "", 'Accept "limbic system".'), ((), (), (), ("limbic system",)))
    answers = [
        Place("left", "limbic"),
        Place("right", "temporal lobe", "hippocampus"),
        Place("right", "limbic"),
    ]
    assert [grade_location(each, SiteReference(HIPPOCAMPUS)).score for each in answers] == [1, 1, 1]
    assert [grade_location(each, SiteReference(HIPPOCAMPUS, (), rubric)).score for each in answers] == [
        3,
        0,
        0,
    ]


def test_any_text_gets_a_grade_and_a_reason():
    chance = random.Random(5)
    marks = "left right or not ( ) , | C9-T99 L5-C1 8 nerve with é 脳 \0"
    words = [*hierarchy().sites, *marks.split() * 30]

    def anything():
        return Place(*(" ".join(chance.choices(words, k=chance.randrange(5))) for _ in range(3)))

    for _ in range(500):
        judgement = grade_location(anything(), SiteReference(anything(), (anything().region,)))
        assert judgement.score in range(4)
        assert judgement.reason


@pytest.mark.parametrize(
    ("answer", "grade"),
    [
        ("left, not right | temporal lobe | hippocampus", 3),
        ("left | temporal lobe | non-enhancing T2 hyperintense lesion of the hippocampus", 3),
        ("left | temporal lobe | hippocampus with mass effect on the right ventricle", 3),
        (" | temporal lobe | hippocampus", 2),
        ("left | temporal lobe | hippocampus is spared", 2),
        ("left | temporal lobe | hippocampus or amygdala", 2),
        ("not left | temporal lobe | hippocampus", 1),
        ("left | temporal lobe | right hippocampus", 1),
        ("left | temporal lobe | hippocampus, pons, liver, knee", 1),
    ],
)
def test_detail_is_free_but_denial_hedging_and_scatter_cost(answer, grade):
    assert grade_location(place(answer), SiteReference(HIPPOCAMPUS)).score == grade
