import pytest

from adjudication.benchmarks.workup.records import WorkupCase
from cases.checks.common import identifiers
from cases.checks.leaks import leaks
from cases.checks.redaction import redact
from cases.evidence import Evidence
from cases.identifiers.text import identifier_spans
from scoring.errors import InputError


@pytest.mark.parametrize(
    "marked",
    [
        "Seen by Dr. <J. Doe> today.",
        "Mrs <Jane Doe> has a headache.",
        "Patient name: <DOE, JANE>",
        "DOB: <01.02.53>",
        "Born on <3rd of March 1961>.",
        "Admitted on <03/14/2021>.",
        "Admitted <2021-03-14>.",
        "Admitted on <March 14, 2021>.",
        "Scanned <14-Mar-21>.",
        "MRN <00123456>.",
        "Hospital no. <AB-12345>",
        "NHS number <000 111 2222>",
        "SSN <000-12-3456>",
        "Filed as <X1234567>.",
        "Ring <(202) 555-0100>.",
        "Ring <+44 20 7946 0000>.",
        "Tel: <555 0100>",
        "Write to <jane.doe@example.org>.",
        "Lives at <12 Example Street>.",
        "Lives in <ZZ9 9ZZ>.",
        "A <93>-year-old woman.",
        "A <101> y/o man.",
        "A man aged <90>.",
        "A <ninety-two>-year-old.",
    ],
)
def test_a_likely_identifier_is_found(marked):
    text = marked.replace("<", "").replace(">", "")
    assert [span for _, span in identifier_spans(text)] == [(marked.index("<"), marked.index(">") - 1)]


@pytest.mark.parametrize(
    "text",
    [
        "An 89-year-old woman, treated in March 2019 and in 2021.",
        "BP 120/80, GCS 14/15, power 4/5, vision 20/200, 3/12 of pain. Temperature 101 F.",
        "MR Angiography and MS Contin. MR Spectroscopy at C5/6/7.",
        "A mass of 10/12/15 mm, or 1.2 x 3.4 x 5.6 cm.",
        "Platelets 250000, viral load 1234567 copies, range 150-400.",
        "An infant aged 92 days, born at 32 weeks.",
        "See doi:10.1000/12345678 and PMID 12345678.",
        "T2 3DT, IDH1 R132H, patient no 3.",
    ],
)
def test_clinical_numbers_and_abbreviations_are_not_identifiers(text):
    assert identifier_spans(text) == []


def test_identifiers_are_found_in_texts_that_no_agent_sees_and_in_the_age():
    unit = Evidence(id="u1", key="CT", caption="MRN 123456", findings=("Read by Dr Doe",))
    record = WorkupCase(
        history="", diagnosis="", title="Mr Doe", source="Prof Doe, 1 May 2020", age=90, evidence=(unit,)
    )
    found = list(identifiers(record))
    places = ("the title", "the caption of CT", "the findings of CT", "The age is 90")
    assert all(place in each.message for place, each in zip(places, found, strict=True))
    assert all(each.blocks and not each.redactable for each in found)


def redact_first(check, record):
    return redact(record, next(check(record)).fingerprint)


def test_redacting_leaks_keeps_the_history_from_before_the_first():
    record = WorkupCase(history="Known GBM. The GBM, a glioblastoma, grew.", diagnosis="Glioblastoma")
    once = redact_first(leaks, record)
    twice = redact_first(leaks, once)
    assert once.history == "Known [redacted]. The [redacted], a glioblastoma, grew."
    assert twice.history == "Known [redacted]. The [redacted], a [redacted], grew."
    assert twice.extra == {
        "original_clinical_history": record.history,
        "clinical_history_redacted": True,
        "clinical_history_redaction_reason": "The history named the diagnosis.",
    }


@pytest.mark.parametrize("checks", [(leaks, identifiers), (identifiers, leaks)])
def test_an_identifier_survives_nowhere_whichever_is_redacted_first(checks):
    history = "Mr Doe has GBM. Doe is well."
    record = WorkupCase(
        history=history, diagnosis="Glioblastoma", extra={"item": {"stem": f"{history} What?"}}
    )
    for check in checks:
        record = redact_first(check, record)
    assert "Doe" not in record.model_dump_json()
    assert record.extra["original_clinical_history"] == "Mr [redacted] has GBM. [redacted] is well."


def test_keeping_the_original_does_not_copy_an_identifier():
    record = WorkupCase(history="Mr Doe has GBM. Doe is well.", diagnosis="Glioblastoma")
    assert "Doe" not in redact_first(leaks, record).extra["original_clinical_history"]


def test_an_identifier_in_an_imported_original_can_be_redacted():
    record = WorkupCase(
        history="Pain.", diagnosis="", extra={"original_clinical_history": "MRN 123456. Pain."}
    )
    assert redact_first(identifiers, record).extra == {"original_clinical_history": "MRN [redacted]. Pain."}


def test_redacting_an_age_leaves_the_same_number_elsewhere():
    record = WorkupCase(history="A 92-year-old, pulse 92.", diagnosis="")
    assert redact_first(identifiers, record).history == "A [redacted]-year-old, pulse 92."


def test_redacting_what_is_no_longer_there_is_refused():
    with pytest.raises(InputError, match="no longer"):
        redact(WorkupCase(history="Pain.", diagnosis="Gout"), "0" * 32)
