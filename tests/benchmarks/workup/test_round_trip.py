"""Export followed by import loses nothing."""

import copy
import json
import tempfile
from itertools import count
from pathlib import Path

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from adjudication.benchmarks.workup.formats.ddx_trace_case_export import write_case
from cases.case_files import read_case_file
from cases.formats.found_pictures import image_path
from cases.revisions import published_cases
from projects.models import Project
from projects.progress import silent
from tests.cases.bad_input import at, places_in
from tests.factories import case_entry, write_cases

WORDS = st.text("abé–|/,;\"' \n\u2028漢", max_size=6).map(lambda text: f"w{text}w")
UNKNOWN = st.sampled_from([None, 0, 1.5, False, "", " padded ", [], {}, [1, {"deep": [None]}], {"a": {}}])
IDS = st.sampled_from([7, "a", "A", "images", "../up", "a/b", "https://example.org/c?id=1", "漢", "x" * 300])
NAMES = ["a.png", "A.PNG", "b.jpg", "c.tif", "ü: x.png", "absent.png", "n" * 120 + ".bmp", "漢" * 82 + ".bmp"]
PATHS = st.builds("{}/{}".format, st.sampled_from(["images/1", "images/2"]), st.sampled_from(NAMES))
PROSE = {"3": WORDS, "0": WORDS}
projects = count()


def some(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


def rubrics(spelling):
    site = some(Laterality=st.sampled_from(["Left", "Both sides", "?"]), region=WORDS, substructure=WORDS)
    return some(
        {
            "Diagnosis": some(reference_answer=WORDS, **PROSE),
            spelling: some({"reference_answer": site}, **PROSE),
        }
    )


RUBRICS = st.sampled_from(["Localisation", "Localization"]).flatmap(rubrics)
EXAMINATIONS = some(
    {"image_paths": st.lists(PATHS, max_size=3)},
    image_caption=WORDS,
    key_findings=WORDS | st.lists(WORDS, max_size=2),
    preferred_order=st.sampled_from([1, 2, "2", 7.0, None, ""]),
    meta_info=some(
        modality=WORDS,
        contrast=st.sampled_from(["YES", "no", "MIXED"]),
        time_past=st.sampled_from([None, "n/a", 2, "-0.5", "two weeks later"]),
    ),
)
STEPS = some(
    {"source": st.sampled_from(["Figure 1", "fig 2", "History"])},
    essential=st.sampled_from(["Essential", "optional"]),
)
CASES = some(
    {
        "case_id": IDS,
        "clinical_history": WORDS,
        "final_diagnosis": WORDS,
        "imaging_examinations": st.lists(EXAMINATIONS, min_size=2, max_size=3),
    },
    case_title=WORDS,
    difficulty=st.sampled_from(["extrem hard", "odd"]),
    differential_diagnosis=WORDS,
    original_clinical_history=WORDS.map("Before redaction: {}".format),
    rubric_0_to_3=RUBRICS,
    item=some(
        mcq=some(options=st.lists(WORDS, max_size=2) | st.dictionaries(st.sampled_from("ABC"), WORDS)),
        open_ended=some(reference_answer=WORDS, rubric_0_to_3=RUBRICS),
    ),
    images=st.lists(
        some(name=st.sampled_from(["Figure 1a", "Fig 2"]), caption=WORDS, path=PATHS), max_size=2
    ),
    image_detail=some(Fig1=WORDS),
    diagnostic_steps=st.lists(STEPS, max_size=3),
    workup=some(
        proof=st.just("histology"),
        other_sites=st.lists(WORDS, max_size=2),
        alternatives=st.just([["Figure 2", "Figure 1"]]),
        unnecessary=st.just(["Figure 2"]),
        costs=st.just({"Figure 1": 12.5}),
        aliases=st.just({"Figure 1": ["stroke protocol", "the first scan; plain"]}),
    ),
)


@st.composite
def files(draw):
    """Cases with an unknown field in every object, and those fields by name."""
    entries = copy.deepcopy(
        draw(st.lists(CASES, min_size=1, max_size=2, unique_by=lambda case: case["case_id"]))
    )
    unknown = {}
    for path in list(places_in(entries)):
        if isinstance(at(entries, path), dict) and path[-1] != "options":
            name = f"unknown_{len(unknown)}"
            unknown[name] = at(entries, path)[name] = draw(UNKNOWN)
    return entries, unknown


def write_source(folder, entries):
    listed = [image["path"] for entry in entries for image in entry.get("images", []) if "path" in image]
    write_cases(folder, [{"imaging_examinations": [{"image_paths": listed}]}])
    return write_cases(folder, entries)


def unknown_fields(document):
    named = (path for path in places_in(document) if path and str(path[-1]).startswith("unknown_"))
    return {path[-1]: at(document, path) for path in named}


@given(files())
def test_an_exported_case_reads_back_as_the_same_record(file):
    entries, unknown = file
    with tempfile.TemporaryDirectory() as scratch:
        first, paths = read_case_file(write_source(Path(scratch, "in"), entries), None, silent)
        exported = [write_case(case_id, record) for case_id, record in first.cases.items()]
        out = Path(scratch, "out")
        out.mkdir()
        for case_id, record in first.cases.items():
            for picture in (picture for picture in record.all_pictures() if picture.sha256):
                (out / image_path(case_id, picture)).parent.mkdir(parents=True, exist_ok=True)
                (out / image_path(case_id, picture)).write_bytes(paths[picture.sha256].read_bytes())
        (out / "cases.json").write_text(json.dumps(exported))
        assert read_case_file(out, None, silent)[0].cases == first.cases
    assert unknown_fields(exported) == unknown


# Shrinking would make hundreds of releases.
@settings(max_examples=12, phases=[Phase.generate])
@given(file=files())
def test_a_release_imports_as_the_cases_that_it_was_made_from(command, tmp_path, file):
    entries, unknown = file
    slug = f"p{next(projects)}"
    command("import_cases", slug, write_source(tmp_path / slug, entries))
    command("release", slug, "1", "--provisional", "--out", out := tmp_path / f"{slug}-release")
    command("import_cases", f"{slug}-again", out / "cases.json")

    first, second = (
        {case.key: case.revision.record for case in published_cases(Project.objects.get(slug=name))}
        for name in (slug, f"{slug}-again")
    )
    # The one thing that no release holds.
    for record in first.values():
        record.extra.pop("original_clinical_history", None)
    assert (len(first), first) == (len(entries), second)
    assert unknown_fields(json.loads((out / "cases.json").read_text())) == unknown
    assert command("import_cases", slug, out)["unchanged"] == len(entries)
    assert command("verify_release", out)["labels"] > 0


def test_a_release_lacks_the_unredacted_history_and_importing_it_back_keeps_that(team, command, tmp_path):
    original = "Known glioblastoma, with headache."
    team.import_cases(
        [case_entry(original_clinical_history=original, quiz={"stem": [f"{original} What is it?"]})]
    )
    command("release", "bench", "1", "--provisional", "--out", out := tmp_path / "release")
    (case,) = json.loads((out / "cases.json").read_text())
    assert case["quiz"] == {"stem": [f"{case['clinical_history']} What is it?"]}
    assert "original_clinical_history" not in case
    assert command("import_cases", "bench", out)["unchanged"] == 1
    assert team.case().revision.record.extra["original_clinical_history"] == original
