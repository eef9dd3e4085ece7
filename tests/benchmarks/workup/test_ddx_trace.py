import json

import pytest

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import write_case
from adjudication.benchmarks.workup.formats.ddx_trace_cases import parse_side, read_cases
from cases.evidence import Picture
from scoring.errors import InputError
from tests.cases.bad_input import with_wrong_types
from tests.factories import case_entry


def pictures(path, place):
    found = "" if "absent" in path else "hash"
    return Picture(name=path.rpartition("/")[2] or "picture", sha256=found, pixels=found)


def read(*entries):
    return read_cases(list(entries), name="cases.json", pictures=pictures)


def case(**changes):
    return read(case_entry(**changes)).cases["c1"]


def unit(exam, **changes):
    file = read(
        case_entry(imaging_examinations=[{"image_paths": ["a.png"]} | exam], diagnostic_steps=[]) | changes
    )
    return file.cases["c1"].evidence[0], file.warnings


@pytest.mark.parametrize(
    ("fields", "case_id"),
    [
        ({"case_id": 18821, "id": "x"}, "18821"),
        ({"case_id": 18821.0}, "18821"),
        ({"case_id": 0}, "0"),
        ({"case_id": "007"}, "007"),
        ({"case_id": None, "id": 7, "case_url": "x"}, "7"),
        ({"case_id": "", "case_url": "https://example.org/case/1"}, "https://example.org/case/1"),
    ],
)
def test_a_case_is_known_by_its_case_id_or_id_or_url(fields, case_id):
    assert list(read(case_entry() | fields).cases) == [case_id]


@pytest.mark.parametrize("word", ["extrem", "extreme", "Extremely"])
def test_the_spellings_of_extreme_are_one_level(word):
    found = case(difficulty=f"{word} hard", rarity=f"{word} rare")
    assert (found.difficulty, found.rarity) == ("extreme_hard", "extreme_rare")


def test_the_diagnosis_and_the_rubric_may_lie_under_the_item():
    item = {"open_ended": {"reference_answer": "Abscess", "rubric_0_to_3": case_entry()["rubric_0_to_3"]}}
    found = case(final_diagnosis=None, rubric_0_to_3=None, item=item)
    assert (found.diagnosis, found.site.region) == ("Abscess", "Temporal lobe")
    assert found.diagnosis_rubric == {"2": "High-grade glioma."}


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (["A, b", "C"], "X", ("A, b", "C")),
        ({"A": "One", "B": "Two"}, "X", ("One", "Two")),
        (None, "One, Two;Three\r\nFour,", ("One", "Two", "Three", "Four")),
        ([], ["One, two", "Three"], ("One, two", "Three")),
    ],
)
def test_the_differential_is_the_options_or_else_the_text_split(options, text, expected):
    assert case(item={"mcq": {"options": options}}, differential_diagnosis=text).differential == expected


def test_empty_options_are_not_taken_for_an_unknown_field():
    assert case(item={"mcq": {"options": {}}}).extra == {}


def test_an_unknown_field_under_the_american_spelling_does_not_hide_the_exported_site():
    found = case(rubric_0_to_3={"Localization": {"reference_answer": {"region": "Pons"}, "weight": 1}})
    assert read(write_case("c1", found)).cases["c1"] == found


@pytest.mark.parametrize("spelling", ["Localisation", "Localization"])
def test_a_site_may_use_the_short_names_and_keeps_its_wording(spelling):
    answer = {"laterality": "Left-sided", "region": ["Pons", "Medulla"], "substructure": None}
    site = case(rubric_0_to_3={spelling: {"reference_answer": answer}}).site
    assert (site.side, site.side_wording, site.region) == ("left", "Left-sided", "Pons, Medulla")


@pytest.mark.parametrize(
    ("wording", "side"),
    [
        ("RIGHT", "right"),
        ("Bilateral, left more than right", "bilateral"),
        ("Left and right", "bilateral"),
        ("Mid-line", "midline"),
        ("N/A", "not_applicable"),
        ("Midline, extending left", None),
        ("Cleft", None),
    ],
)
def test_a_side_is_parsed_only_when_it_is_clear(wording, side):
    assert parse_side(wording) == side


def test_an_examination_needs_nothing_but_its_images():
    found, warnings = unit({})
    assert (found.key, found.need, found.rank, found.can_be_requested) == ("Figure 1", "optional", None, True)
    assert warnings == []


@pytest.mark.parametrize(("order", "rank"), [(2, 2), ("2", 2), (1.5, 1.5), (0, 0), (None, None), ("", None)])
def test_the_preferred_order_is_a_number_or_nothing(order, rank):
    assert unit({"preferred_order": order})[0].rank == rank


@pytest.mark.parametrize(
    ("written", "time", "prior", "requestable", "warned"),
    [
        (3, 3, True, True, False),
        ("-2", -2, False, False, False),
        (0, 0, False, True, False),
        *((word, None, False, True, False) for word in (None, "null", "None", "N/A", "")),
        ("unspecified", "unspecified", False, True, False),
        ("3 months later", "3 months later", False, True, True),
    ],
)
def test_time_past_marks_priors_and_follow_ups(written, time, prior, requestable, warned):
    found, warnings = unit({"meta_info": {"time_past": written}})
    assert (found.time_past, found.is_prior, found.can_be_requested) == (time, prior, requestable)
    assert bool(warnings) == warned


@pytest.mark.parametrize(
    ("word", "need", "warned"),
    [
        (" ESSENTIAL", "essential", False),
        ("non-essential", "optional", False),
        (None, "optional", False),
        (["x"], "optional", False),
        (True, "optional", True),
    ],
)
def test_only_the_word_essential_makes_a_unit_essential(word, need, warned):
    found, warnings = unit({}, diagnostic_steps=[{"source": "Figure 1", "essential": word}])
    assert (found.need, bool(warnings)) == (need, warned)


def test_a_step_for_no_examination_is_reported_and_kept():
    step = {"source": "Clinical history", "essential": "essential"}
    file = read(case_entry(diagnostic_steps=[step]))
    assert "names no examination" in file.warnings[0]
    assert write_case("c1", file.cases["c1"])["workup"] == {"other_steps": [step]}


@pytest.mark.parametrize("paths", [[], None, ["absent.png"]])
def test_a_unit_without_usable_paths_takes_the_images_with_its_figure_number(paths):
    images = [
        {"name": "Figure 1a", "path": "a.png"},
        {"name": "scan", "caption": "Fig. 1: axial", "path": "b.png"},
        {"name": "Figure 12", "caption": "Compare Figure 1", "path": "c.png"},
    ]
    found, _ = unit({"image_paths": paths}, images=images)
    assert [picture.name for picture in found.images] == ["a.png", "b.png"]


@pytest.mark.parametrize("name", ["Fig1", "Fig 1", "Figure 1"])
def test_image_detail_supplies_findings_only_where_there_are_none(name):
    details = {name: ["Oedema"], "Fig 11": "Other"}
    assert unit({"key_findings": ""}, image_detail=details)[0].findings == ("Oedema",)
    assert unit({"key_findings": "Mass"}, image_detail=details)[0].findings == ("Mass",)


@pytest.mark.parametrize(
    ("meta", "imaging"),
    [
        ({"modality": "Histopathology"}, False),
        ({"modality": "Other", "acquisition": "Clinical PHOTOGRAPH"}, False),
        ({"modality": "CT", "acquisition": "photon-counting"}, True),
    ],
)
def test_pathology_and_photographs_are_not_imaging(meta, imaging):
    assert unit({"meta_info": meta})[0].is_imaging == imaging


def test_fractional_ranks_are_exported_as_whole_numbers_in_the_same_order():
    exams = [{"preferred_order": order} for order in (2.5, 0.5, None, 2.5)]
    written = write_case("c1", case(imaging_examinations=exams))["imaging_examinations"]
    assert json.dumps([exam["preferred_order"] for exam in written]) == "[2, 1, null, 2]"


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "holds no cases"),
        ([case_entry(), case_entry()], "entry 2: the id “c1” is used twice"),
        ([case_entry("")], "entry 1, “case_id”: give the case an id"),
        ([case_entry(final_diagnosis="")], "case c1, “final_diagnosis”"),
        ([case_entry(imaging_examinations=[{"figure": "Figure 2"}, {}])], "“Figure 2” is used twice"),
        ([case_entry(imaging_examinations=[{"preferred_order": "first"}])], "“first” is not a number"),
    ],
)
def test_a_case_that_cannot_be_read_is_refused_with_its_place(entries, message):
    with pytest.raises(InputError, match=f"cases.json.*{message}"):
        read(*entries)


def test_a_wrong_type_in_any_field_is_refused_by_name_or_read_and_exported():
    ours = {"proof": "surgery", "other_sites": ["Cord"], "unnecessary": ["Figure 1"], "other_steps": [{}]}
    entry = case_entry(
        images=[{"name": "Figure 1", "caption": "", "path": "a.png"}],
        image_detail={"Fig1": ["Mass"]},
        differential_diagnosis="A, B",
        workup=ours | {"alternatives": [["Figure 2", "Figure 3"]], "costs": {"Figure 1": 1}},
    )
    entry["item"]["open_ended"] = {"reference_answer": "Glioblastoma"}
    entry["imaging_examinations"][0]["meta_info"] |= {"time_past": 1, "contrast": "NO", "view": "axial"}
    outcomes = set()
    for document in with_wrong_types([entry]):
        try:
            ((case_id, record),) = read(*document).cases.items()
        except InputError as error:
            outcomes.add(str(error)[:12])
        else:
            assert read(write_case(case_id, record)).cases[case_id].site == record.site
            outcomes.add("read")
    assert outcomes == {"read", "cases.json, "}
