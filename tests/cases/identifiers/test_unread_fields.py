"""What a source's own fields and file names lose on the way in. Every name here is made up."""

import json

import pytest

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase
from adjudication.benchmarks.workup.records import WorkupCase
from cases.evidence import Evidence, Figure
from cases.identifiers.file_names import neutral_name
from cases.identifiers.unread_fields import Sieve
from cases.importing import import_cases
from cases.source_copies import in_step_with_edits
from scoring.errors import InputError
from tests.factories import case_entry, result_entry

IDENTIFYING = {
    "Patient name": "ottoline",
    "PatientName": "x",
    "Nachname": "Marrable",
    "MRN": 471,
    "MRN#": "A-1",
    "IPP": "800412",
    "NHC": 551234,
    "Chart": "77-12-903",
    "N° de dossier": "24-1187",
    "Codice fiscale": "QLLTLN57C42Z000X",
    "住院号": "ZY00912",
    "Фамилия": "Воронцова",
    "Soyadı": "Marrable",
    "Doğum tarihi": "2.3.57",
    "Pt. ID": "88214",
    "D.O.B.": "2.3.57",
    "Accession (PACS)": "X77",
    "Study date": 20210314,
    "StudyInstanceUID": "1.2.840.113619.2",
    "Referring physician": "Li",
    "Name": "Quillfeather",
    "Column 7": "Quillfeather, Ottoline",
    "Column 8": "ZEBEDEE QUILLFEATHER",
    "Column 9": 44712345,
    "Seen": "2021-03-14 00:00:00",
    "Date": "14/03/2021",
    "url": "https://pacs.example/Susan_Marrable.jpg",
    "Reach": "someone@example.org",
    "00100010": {"Value": [{"Alphabetic": "X"}]},
}
HARMLESS = {
    "pmid": 12345678,
    "PMC": "11577515",
    "doi": "10.1000/12345678",
    "publication_date": "2024-05-31",
    "authors": [{"first_name": "Susan", "last_name": "Marrable"}],
    "patient_id": "P012",
    "Birth year": 1957,
    "Patient age": "54",
    "Mobile": "yes",
    "Chart": {"x": [1200, 2400]},
    "IPP": "12.55",
    "unit_id": "12345-2",
    "Volume mm3": 1234567,
    "has_mrn": False,
    "MRN": "",
    "name": "Axial T2",
    "other_diagnosis": "Lhermitte Duclos",
    "Scanner": "Magnetom Vida",
    "note": "Ann Arbor stage II, since March 2019.",
}


@pytest.mark.parametrize(("title", "value"), IDENTIFYING.items())
def test_a_field_is_left_out_by_its_title_or_its_contents(title, value):
    sieve = Sieve()
    case = sieve.case(WorkupCase(history="", diagnosis="", extra={title: value, "ward": "nine"}))
    assert case.extra == {"ward": "nine"}
    assert sieve.warnings() == [f"Likely identifiers were left out of: “{title}”."]


def test_a_table_in_a_tools_result_loses_its_patients():
    table = "Surname\tSex\tHb\n{}\tM\t9.1"
    assert Sieve(is_for_runs=True).text(table.format("Marrable"), "") == table.format("[redacted]")


def test_harmless_fields_stay():
    sieve, case = Sieve(), WorkupCase(history="", diagnosis="", extra=HARMLESS)
    assert (sieve.case(case), sieve.warnings()) == (case, [])


def test_every_part_of_a_case_is_sifted_at_any_depth_and_only_once():
    nested = {
        "patient": {"id": "88214", "sex": "F", "name": {"first_name": "Ottoline"}},
        "tags": [{"name": "MRN", "value": "471"}],
        "note": "ottoline was seen by Dr Quillfeather.",
        "MARRABLE^ZEBEDEE": 1,
    }
    left = {
        "patient": {"sex": "F"},
        "tags": [{"name": "MRN"}],
        "note": "[redacted] was seen by Dr [redacted].",
    }

    def case(extra):
        return StagedCase(
            history="",
            extra=extra,
            evidence=[Evidence(id="u1", key="CT", extra=extra, step_extra=extra)],
            figures=[Figure(extra=extra)],
            stages=[Stage(id="s1", question="?", extra=extra)],
        )

    assert Sieve().case(case(nested)) == case(left) == Sieve().case(case(left))


@pytest.mark.parametrize(
    "name",
    [
        "Smith_John_CT.png",
        "quillfeather.jpg",
        "DOE^JANE.png",
        "mrn4471.png",
        "ct_44712345.png",
        "IMG_2021-03-14.jpg",
        "rose-white.png",
        "WeiLi.tif.png",
        "Şebnem 2.png",
        "某某某.png",
    ],
)
def test_a_file_name_that_may_identify_is_replaced_and_keeps_its_endings(name):
    new = neutral_name(name)
    assert (new.partition("-")[0], new.partition(".")[2]) == ("picture", name.partition(".")[2])
    assert neutral_name(new) == new


@pytest.mark.parametrize(
    "name",
    [
        "f1_a.png",
        "MPX1941_synpic24519.png",
        "100158-g003.jpg",
        "figure_1.jpg",
        "10.1177_2050313X241311316-fig1.jpg",
        "fneur-12-654321-g001.jpg",
        "Axial T2 FLAIR.png",
        "glioblastoma-2.png",
        "Wilson_disease.png",
        "white_matter.png",
        "3fa2c9d01b77.png",
        "IMG_0042.JPG",
    ],
)
def test_a_harmless_file_name_stays(name):
    assert neutral_name(name) == name


def test_a_sheets_columns_are_left_out_by_name_and_a_second_import_changes_nothing(db, tmp_path):
    sheet = tmp_path / "log.csv"
    sheet.write_text(
        "id,history,diagnosis,Patient name,MRN,PMID\n1,Ottoline limps.,Gout,Ottoline Q,471,12345678\n"
    )
    report = import_cases("p", sheet)
    assert report["warnings"] == ["Likely identifiers were left out of: the history, “MRN”, “Patient name”."]
    assert import_cases("p", sheet)["unchanged"] == 1
    with pytest.raises(InputError, match="ids are in every release"):
        import_cases("p", sheet, columns={"id": "MRN"})


def test_a_run_finds_a_picture_by_the_name_that_it_had(team):
    entry = case_entry("c2")
    entry["imaging_examinations"][0]["image_paths"] = [
        "images/Quillfeather_1.png",
        "images/Quillfeather_2.png",
    ]
    assert team.import_cases([entry])["warnings"] == [
        "Likely identifiers were left out of: pictures' file names."
    ]
    result = result_entry("c2") | {"mrn": "471"}
    result["turns"][1]["attached_images"] = [{"label": "Figure 1::Quillfeather_2.png"}]
    assert "“attached_images.label”, “mrn”" in team.import_run([result])["warnings"][-1]
    stored, record = team.case("c2").trajectories.get(), team.case("c2").revision.record
    assert stored.record.turns[1].shown[0].pictures == (record.evidence[0].pictures[1].sha256,)
    assert "Quillfeather" not in json.dumps([stored.extra, record.model_dump()])


def test_a_name_that_a_curator_deletes_goes_from_the_copies_but_a_redacted_diagnosis_stays():
    history = "Ottoline has a Rathke cleft cyst."
    before = WorkupCase(
        history=history,
        diagnosis="Rathke cleft cyst",
        figures=[Figure(caption="Ottoline, sagittal.")],
        extra={"original_clinical_history": history, "item": {"stem": "What ails OTTOLINE?"}},
    )
    after = in_step_with_edits(before, before.with_history("She has a [redacted]."))
    assert after.figures[0].caption == "[redacted], sagittal."
    assert after.extra == {
        "original_clinical_history": "[redacted] has a Rathke cleft cyst.",
        "item": {"stem": "What ails [redacted]?"},
    }


def test_a_name_that_one_text_of_a_conversation_shows_goes_from_all():
    def sifted(texts):
        return Sieve(is_for_runs=True).conversation(lambda sift: [sift(each, "messages") for each in texts])

    said = [
        "54M, Kowalczyk, headache",
        '{"patient_name": "\\u0141ucja Marrable", "size": 10485761}',
        '{"note": "For KOWALCZYK and \\u0141ucja"}',
        "So Kowalczyk needs a scan, as does Marrable.",
        "Zorvak Pellum",
    ]
    left = [
        "54M, [redacted], headache",
        '{"patient_name": "[redacted]", "size": 10485761}',
        '{"note": "For [redacted] and [redacted]"}',
        "So [redacted] needs a scan, as does [redacted].",
        "Zorvak Pellum",
    ]
    assert sifted(said) == left == sifted(left)
