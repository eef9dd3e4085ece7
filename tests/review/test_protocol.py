import pytest
from pydantic import ValidationError

from adjudication.gold.protocol import checked_settings
from cases.benchmark_types import benchmark_type, benchmark_types

USUAL = [
    "first_impression",
    "usable",
    "diagnosis",
    "supported",
    "laterality",
    "region",
    "substructure",
    "other_sites",
    "evidence_need",
    "alternatives",
    "reveal_order",
]


def test_a_new_project_stores_the_questions_that_it_asks(team):
    assert team.project.protocols.earliest("version").values["case_kinds"] == USUAL


@pytest.mark.parametrize("benchmark", benchmark_types(), ids=lambda each: each.name)
def test_a_protocol_of_any_kind_may_name_the_default_kinds_questions(benchmark):
    assert checked_settings({}, benchmark).case_kinds == tuple(USUAL)
    assert checked_settings({"case_kinds": ["rarity"]}, benchmark).case_kinds == ("rarity",)


@pytest.mark.parametrize("names", [["colour"], ["diagnosis_grade"], ["answer_key"], None, "usable"])
def test_a_protocol_from_outside_names_only_optional_questions(names):
    with pytest.raises(ValidationError):
        checked_settings({"case_kinds": names}, benchmark_type("staged"))
