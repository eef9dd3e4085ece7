import json

import pytest

from adjudication.benchmarks.explained.formats.literals import Pairs, parse_literal
from adjudication.benchmarks.explained.formats.open_xddx import OPEN_XDDX, write_workbook
from adjudication.benchmarks.explained.records import Explanation, Finding
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.tools.records import ToolCase
from adjudication.benchmarks.workup.formats.case_sheet import read_case_table
from cases.benchmark_types import benchmark_type
from cases.case_files import read_case_file, read_known_table
from cases.evidence import Evidence, Picture
from cases.evidence_identity import keep_evidence_ids
from cases.formats.detection import is_sheet
from cases.formats.found_pictures import image_path
from cases.formats.pictures import picture_of_png
from cases.formats.spreadsheet import write_sheet
from projects.progress import silent
from scoring.errors import InputError
from tests.benchmarks import file_samples as files
from tests.benchmarks.file_samples import figure, liveclin_case, mcq, question
from tests.benchmarks.samples import NOTE, explained_case


def read(folder, *entries):
    return read_case_file(files.write_lines(folder / "given.jsonl", entries), None, silent)[0]


def read_sheet(data, folder=None):
    return read_known_table(OPEN_XDDX, read_case_table(data, name="x.xlsx"), folder)[0]


def only(file):
    (case,) = file.cases.values()
    return case


@pytest.mark.parametrize("folder", ["image", "images"])
def test_liveclin_gives_stages_with_their_figures_and_tables(tmp_path, folder):
    files.write_pictures(tmp_path / folder, "f1.png", "f2.png")
    file = read(tmp_path, liveclin_case(pub_date="2025/3/7"))
    case = file.cases["77"]
    assert (case.icd_chapter, case.diagnosis_code, case.rarity) == ("Chapter 9", "I60", "2")
    assert (case.published, file.warnings) == ("2025-03-07", [])
    assert [(unit.key, unit.modality, len(unit.images)) for unit in case.opening_units] == [
        ("Figure 1", "CT", 1)
    ]
    assert [unit.text for unit in case.units_of(case.stages[1])] == ["", "| INR | 1 |"]
    assert [(stage.label, stage.key) for stage in case.stages] == [("Assess", "B"), ("Treat", "A")]


@pytest.mark.parametrize(
    "entry",
    [
        liveclin_case(),
        liveclin_case(pmc=77, Rarity="2", title="", year=2024),
        liveclin_case(pmc=None, pmid="5", Rarity="rare"),
        liveclin_case([mcq("One", image_details=[], note={"a": 1}), mcq("Two", key=None)]),
        liveclin_case([mcq(label, image_details=[figure(1), figure(2)]) for label in ("One", "Two")]),
        liveclin_case(
            [mcq("One", image_details=[figure(2), figure(2, file="f1.png"), figure(2, caption="B")])]
        ),
        liveclin_case([mcq("One", image_details=[figure(2, file=None), figure(3, file="absent.png")])]),
    ],
)
def test_liveclin_is_written_as_it_came(tmp_path, entry):
    files.write_pictures(tmp_path / "images", "f1.png", "f2.png")
    ((case_id, case),) = read(tmp_path, entry).cases.items()
    assert len({unit.key for unit in case.evidence}) == len(case.evidence)
    assert case.opening_units[0].key == "Figure 1"
    assert (
        benchmark_type("staged").case_format.entry_of(case_id, case, lambda picture: f"images/{picture.name}")
        == entry
    )


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([liveclin_case(), liveclin_case()], "line 2: the id “77” is used twice"),
        ([liveclin_case(pmc="")], "give the case an id"),
        ([liveclin_case([mcq("One", key="Z")])], "case 77.*entry 1, “correct_answer”: “Z” is not one of"),
        ([liveclin_case([mcq("One", image_details=[figure(1, file="../f.png")])])], "leads outside"),
        ([liveclin_case(workup={"stack": {}})], "no such field"),
        ([liveclin_case(workup={"tags": 3})], "“tags”"),
        ([liveclin_case(workup={"published": "May"})], "“May” is not a date"),
        ([files.liveclin_results()], "is a run, not a case file"),
        ([question(answer="F")], "“F” is not one of the options"),
    ],
)
def test_a_faulty_case_is_refused_with_its_place(tmp_path, entries, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, *entries)


def test_a_sources_date_is_read_as_in_a_sheet(tmp_path):
    file = read(tmp_path, question(images=[], date="14 Mar 2024"))
    assert (only(file).published, file.warnings) == ("2024-03-14", [])


def test_a_date_that_would_need_a_guess_warns(tmp_path):
    file = read(tmp_path, question(images=[], date="01/02/2024"))
    assert only(file).published == ""
    assert "“01/02/2024” was not read" in file.warnings[0]


def authored(kind, folder):
    """A case with everything that the formats have no place for. Its pictures are written as in an export."""
    pictures = []
    for shade in (1, 2):
        file = picture_of_png(files.png(shade))
        pictures.append(Picture(name=f"p{shade}.png", sha256=file.sha256, pixels=file.pixels))
        (path := folder / image_path("c1", pictures[-1])).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.data)
    common = {
        "title": "A title",
        "history": NOTE,
        "published": "2025-02",
        "tags": ("a, b", "c"),
        "licence": "CC0",
        "source": "A journal",
        "age": 4.5,
        "diagnosis": "Meningitis",
        "extra": {"year": 1999, "Remark": "=1", "remark": "Another", "nested": {"a": [1]}},
        "evidence": (
            Evidence(id="u7", key="Bloods", text="INR 1", time_past=2.0),
            Evidence(id="u3", key="Film", modality="X-ray", view="AP", pictures=pictures, text="Supine"),
            Evidence(id="u4", key="Empty", findings=("None",), extra={"k": 1}),
        ),
    }
    options = {"A": "One\nB) and more", "C": "Three"}
    stage = Stage(id="s5", label="Late", question="Which?", options=options, key="C", evidence=("u7", "u3"))
    stiff = NOTE.index("stiff")
    findings = [Finding(evidence="u3"), Finding(text="s", start=0), Finding(text="s", start=stiff)]
    explanations = [Explanation(diagnosis="It's this", findings=[*findings, Finding(text="Fever")])]
    return {
        "staged": StagedCase(**common, stages=[stage, Stage(id="s2", question="Open?", evidence=["u3"])]),
        "tools": ToolCase(**common, stages=[stage], explanation="Because."),
        "explained": explained_case(**common, explanations=explanations),
    }[kind]


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_what_a_curator_authored_imports_again(tmp_path, kind):
    case = authored(kind, tmp_path)
    again = read(
        tmp_path,
        benchmark_type(kind).case_format.entry_of("c1", case, lambda picture: image_path("c1", picture)),
    )
    assert keep_evidence_ids(again.cases["c1"], [case]) == case


def test_the_workbook_imports_again(tmp_path):
    cases = {"c1": authored("explained", tmp_path), "007": explained_case(), "8": explained_case(section="")}
    again = read_sheet(write_workbook(cases.items()), tmp_path).cases
    assert {key: keep_evidence_ids(case, [cases[key]]) for key, case in again.items()} == cases


def test_open_xddx_anchors_findings_and_warns_of_wrong_counts():
    file = read_sheet(write_sheet([*files.XDDX, ["3.0", "Pain.", "1", "5", '{"Gout": "pain"}', ""]], "csv"))
    starts = [finding.start for each in file.cases["1"].explanations for finding in each.findings]
    assert starts == [NOTE.index("Fever"), NOTE.index("neck"), None]
    (warning,) = file.warnings
    assert "case 3: rationale_num is 5, but it has 1 finding" in warning
    assert "workup" not in benchmark_type("explained").case_format.entry_of("1", file.cases["1"], str)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "{'a': [f'{1}']}",
        "{'a': ['b' * 9]}",
        "{'a': ['b'",
        "[" * 100_000,
        "-" * 100_000 + "1",
        "[1]" * 50_000,
        "9" * 5000 + ",",
        "['" + "x" * 200_000 + "']",
        "",
    ],
    ids=lambda text: text[:20],
)
def test_a_literal_holds_only_texts_in_shallow_brackets(text):
    with pytest.raises(InputError):
        parse_literal(text)


def test_a_literal_keeps_a_key_that_comes_twice():
    assert parse_literal(r"""{'a': ["it's [1]"], 'a': ('\ud800\x00',)}""") == Pairs(
        [("a", ["it's [1]"]), ("a", ["\ufffd"])]
    )


def test_a_question_names_its_figures_as_their_files_do(tmp_path):
    files.write_pictures(tmp_path / "figures/9", "figure_2.png", "figure_12.png")
    case = read(tmp_path, question()).cases["q1"]
    assert (case.stages[0].options, case.stages[0].key) == ({"A": "No", "B": "Yes"}, "B")
    assert (list(case.keys.values()), case.tags) == (["Figure 2", "Figure 12"], ("detection", "diagnosis"))
    assert (
        benchmark_type("tools").case_format.entry_of("q1", case, lambda picture: f"figures/9/{picture.name}")
        == question()
    )


def test_a_letter_without_options_warns(tmp_path):
    file = read(tmp_path, question(question="Which: no, or yes?", images=[]))
    assert (only(file).answer, "no options were found" in file.warnings[0]) == ("B", True)


def test_a_log_gives_each_question_once_and_nothing_of_the_model(tmp_path):
    asked = {
        "role": "user",
        "content": [{"type": "text", "text": "What?"}, {"type": "image", "url": files.data_url()}],
    }
    rows = [
        {
            "question_id": "q2",
            "model": "secret",
            "status": "skipped",
            "input": {"question": "Why? A) x B) y"},
        },
        {"task_id": 0, "model": "secret", "traj": [asked]},
        {"task_id": 0, "trial": 1, "traj": [asked]},
    ]
    lines = ["Starting the run, with 3 cases", *(f"{json.dumps(row)}\nHTTP 200 {{'a': 1}}" for row in rows)]
    (path := tmp_path / "log.json").write_text("\n".join(lines))
    file, pictures = read_case_file(path, None, silent)
    assert not is_sheet(path)
    assert {key: case.stages[0].question for key, case in file.cases.items()} == {"q2": "Why?", "0": "What?"}
    assert [picture.sha256 for picture in file.cases["0"].all_pictures()] == list(pictures) != []
    assert "secret" not in str(file.cases)


def test_stages_and_units_keep_their_ids_when_they_move(tmp_path):
    files.write_pictures(tmp_path / "images", "f1.png", "f2.png", "f3.png")
    first, second = mcq("One"), mcq("Two", image_details=[figure(2)])
    before = only(read(tmp_path, liveclin_case([first, second])))
    moved = [mcq("New", image_details=[figure(3)]), second, first | {"question": "Reworded?"}]
    after = keep_evidence_ids(only(read(tmp_path, liveclin_case(moved))), [before])
    assert [(stage.id, stage.evidence) for stage in after.stages] == [
        ("s3", ("u3",)),
        ("s2", ("u2",)),
        ("s1", ()),
    ]
    assert after.keys == {"u1": "Figure 1", "u2": "Figure 2", "u3": "Figure 3"}
