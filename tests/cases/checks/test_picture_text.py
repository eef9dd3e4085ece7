import pytest

from cases.checks.picture_text import LineKind, covering_key, giving_away, sort_lines
from cases.imaging.burned_in.lines import Box, Line


def line(text, x=10, y=10, confidence=0.98, frames=()):
    return Line(text=text, box=Box(x, y, 7 * len(text) + 8, 20), confidence=confidence, frames=frames)


def kinds(*lines):
    return [each.kind for each in sort_lines(lines)]


def key(*texts):
    return sort_lines([line(text, y=100 * row) for row, text in enumerate(texts)])[-1].key


EXAMPLES = {
    LineKind.PATIENT: """
        D0B Sgg D2 20DD | 1945 Ju1 25 | 15.Mhy-1957 | KOWALCZYKAWEI | 14-Me2019X | 03Nv-1987
        DOE^JANE | Okafor^Thandiwe^^ | SMITH, John | SMITH,JOHN | WHITE, ZOFIA | O'BRIEN, K | JANE DOE
        Mark Brown | Zofia Lindqvist | J. Kowalczyk | DOEJANE | JaneDoe | SM1TH, J0HN | jane doe
        Müller, Jürgen | LI WEI | Name: Okafor | NAME:DOE | Pt Haddad | PatientName:Nakamura
        LINDQVIST 054Y F | 姓名:张伟 | DOE_JANE | MRN 4471 | MRN00123456 | MRN: 12O4S67 | ID:A-20391
        Acc# CT2100451 | 00482913 | H993147 | 943 476 5919 | 12-345-678 | DOB 3/4/56 | D0B:12.03.1961
        03/12/202114:22 | 2021-03-12 | 12MAR2021 | Mar 12 2021 | 2021 Mar 12 | 20210312 | 12.03.21
        2021年3月12日 | 12/O3/2021 | Age: 93 | SMITH, JOHN Mercy Hospital | DOE^JANE Ref: Dr Haddad
        DOE^JANE © Radiopaedia | SMITH, JOHN MedPix® | Courtesy of Dr Haddad MRN 4471902
        12/03/2021 www.example.org | Courtesy of the patient: Jane Doe | AX T2 FLAIR Jane Doe | Mr Okafor
        NGUYENWEI | O'BRIENANSEL | Näme: Ansel Okafor | 25-Fob-1966 | DAY, JOHN | Doris Day
        Lindqvist | OKONKWO | HALVORSENNGRID | Jankowski P | okonkwo | ELLISON | WHITE | Jovanovic | 张伟
        SMITH CHEST PA | Okonkwo left knee | OKONKWO Ref: Dr Haddad | OKONKWO MedPix® | COKOLOBA | αδπυλ
        St Mary Hospital OYELARAN | Mercy Hospital DOE, JANE | MERCY HOSPITAL SMITH JOHN
        OYELARAN Mercy Hospital | JANE DOE Mercy Hospital | City Imaging Center Kowalczyk, Anna | SIMPSON
        MERCY HOSPITAL OKONKWO 054Y F | Simpson 54 F | CHI WANG | Mercy Clinic Jane Doe
    """,
    LineKind.OTHER: """
        St Mary's Hospital | HENRY FORD HOSPITAL | MERCYHOSPITAL | Universitätsklinikum Essen
        Dr. Jane Haddad | Ref: SMITH^JOHN | Operator: Lindqvist | Peter Haddad, M.D. | Networks
        Boston, MA | 北京协和医院 | University Hospital Leuven | Mayo Clinic Rochester | Hospital Santa Maria
        Mercy Hospital Radiology | Mercy Hospital Boston, MA | Mercy Hospital Dr Jane Haddad
        UCSF Benioff Hospital | Henry Ford Hospital Detroit | Mercy Hospital LOGIQ E9
        Royal Hospital of Okehampton
    """,
    LineKind.CREDIT: """
        Source: Jane Doe,10-28-201
        MedPix® | MedPig | ploader: Jane N Doe | Source: Jane Doe,01-02-2009 | rce: Jane M Doe,03-01-2007
        © 2019 Jane Doe | Jane Doe © 2019 | 0a1b2c3d-1234-4d79-a8b9-931100921234,Uploader:Jane Doe
        7-43f7-4538-b965-529846014745,Uploader:Jan
        Case courtesy of Dr Jane Doe, Radiopaedia.org, rID: 123456 | Courtesy of Doe, Jane
        www.example.org | Doe, J. et al. 2019 | Copyright Mercy Hospital | doi:10.1000/1234567
    """,
    LineKind.HARMLESS: """
        R | L | A | (b) | LEFT | AP ERECT PORTABLE | W 1133:L 566 | W:400 L:40 | WW1500WL-600
        TR 2500.00 TE 98.3 | 120 kVp 250 mAs | 5 cm | 512x512 | AX T2 FLAIR | AXFLAIR | Sag T1 FSPGR +C
        AXIAL, FLAIR | Im: 12/120 | Se: 3 | 14:07:31 | 054Y F | Mar 2019 | SIEMENS Avanto
        GE MEDICAL SYSTEMS | Zoom 1.234567 | b=1000 | Name: Anonymous | ANONYMIZED | Patient 1
        Patient position: HFS | MRN: | Day 7-12 | 100 200 300 400 | White Matter | Optic Chiasm
        LEFT KIDNEY | Pathology | Cortisol(nmol/L) | GO:0008283: Cell proliferation | SYNTHETIC | 1000000
        Thk 5.0/1.5 | C5-6 | Figure 2 | DFOV 25.0cm | Loc: -123.45 | Wilson disease | FA 15-TR2000
        XRES | RT KIDNEY LONG | LINKS | Creatine (umol/L) | MSCSKEL | CHI | ISTH | Simpson EF 55% | Cobb 32°
        CTDlvol 9.8 mGy | XTABLE LAT | ANTIRADIAL | Van Gieson | Alcian blue | Melan-A
    """,
}


@pytest.mark.parametrize("kind", EXAMPLES)
def test_a_line_is_sorted_by_its_words(kind):
    texts = [text.strip() for row in EXAMPLES[kind].strip().splitlines() for text in row.split("|")]
    assert {text: found for text in texts if (found := kinds(line(text))) != [kind]} == {}


def test_a_value_is_known_by_its_label():
    assert kinds(line("4471", x=90)) == [LineKind.HARMLESS]
    assert kinds(line("MRN:"), line("4471", x=90)) == [LineKind.HARMLESS, LineKind.PATIENT]
    assert kinds(line("Name"), line("Lindqvist", y=28)) == [LineKind.HARMLESS, LineKind.PATIENT]
    assert kinds(line("MRN:"), line("4471", y=300)) == [LineKind.HARMLESS] * 2
    assert kinds(line("MRN:", frames=(0,)), line("4471", x=90, frames=(5,))) == [LineKind.HARMLESS] * 2


def test_a_word_of_the_dictionary_is_a_surname_among_a_patients_details():
    assert kinds(line("PICKLES")) == [LineKind.OTHER]
    assert kinds(line("PICKLES"), line("054Y F", y=28)) == [LineKind.PATIENT, LineKind.HARMLESS]
    assert kinds(line("PICKLES"), line("ID 0048291", y=28)) == [LineKind.PATIENT] * 2


def test_terms_that_no_list_has_keep_no_picture_from_readers():
    texts = "Circle of Willis|Cobb angle|Baker cyst|Hemopoiesis|PORTABLF|KEAP1|ATPase|Reference Lines|LONG"
    assert [text for text in texts.split("|") if kinds(line(text)) == [LineKind.PATIENT]] == []


def test_a_gene_is_no_surname_in_a_chart_of_genes():
    chart = [line("KEAP1", y=100), line("SMAD4", y=200)]
    assert kinds(line("MECOM")) == [LineKind.PATIENT]
    assert kinds(line("MECOM"), *chart)[0] == LineKind.OTHER
    for name in ("OKONKWO", "SMITH", "Szabo"):
        assert kinds(line(name), *chart)[0] == LineKind.PATIENT


def test_the_end_of_a_faint_credit_line_is_no_patients_name():
    start = line("0a1b2c3d-1234-4")
    assert kinds(start, line("Lindqvist", x=300)) == [LineKind.CREDIT] * 2
    assert kinds(start, line("LINDQVIST", x=300))[1] == LineKind.PATIENT
    assert kinds(start, line("Lindqvist", y=300))[1] == LineKind.PATIENT
    cut = line(":Jane F Doe,07-19-2009", y=300)
    assert kinds(cut) == [LineKind.PATIENT]
    assert kinds(line("MedPix®"), cut) == [LineKind.CREDIT] * 2
    assert kinds(line("Medixa", confidence=0.72), line("Medina", y=300)) == [
        LineKind.CREDIT,
        LineKind.PATIENT,
    ]
    assert kinds(line("Physician:"), line("Lindqvist", x=100))[1] == LineKind.OTHER


def test_a_name_after_a_credit_or_a_staff_label_is_not_the_patients():
    assert kinds(line("Courtesy of"), line("Jane Doe", y=28)) == [LineKind.CREDIT] * 2
    assert kinds(line("Source: Jane Doe,"), line("07-02-2003", x=130)) == [LineKind.CREDIT] * 2
    assert kinds(line("Physician:"), line("Jane Doe", x=100)) == [LineKind.HARMLESS, LineKind.OTHER]


@pytest.mark.parametrize("label", ["DOE^JANE", "SMITH, JOHN", "MRN 4471902", "DOB 01/02/1960", "00482913"])
@pytest.mark.parametrize("credit", ["Courtesy of", "Source: Peter Haddad", "MedPix®"])
def test_no_waiver_of_a_credit_covers_a_patients_label_beside_it(label, credit):
    for place in ({"x": line(credit).box.right}, {"y": 28}):
        mark, patient = sort_lines([line(credit), line(label, **place)])
        assert (mark.kind, patient.kind) == (LineKind.CREDIT, LineKind.PATIENT)
        assert covering_key(patient.key, [mark.key, ""]) is None


def test_one_waiver_covers_a_sites_mark_and_its_credit_lines():
    waived = [key("MedPix®")]
    for texts in (["MedPix"], ["MedPlx"], ["MedPix®", "Source: Jane Doe,01-02-2009"]):
        assert covering_key(key(*texts), waived) == waived[0]
    for texts in (
        ["Radiopaedia.org"],
        ["Source: Jane Doe"],
        ["MedPix®", "Mercy Hospital"],
        ["OKAFOR MedPix®"],
    ):
        assert covering_key(key(*texts), waived) is None


def test_a_waiver_allows_for_misreading_but_not_for_another_name():
    waived = [key("Courtesy of Dr Jane Haddad, 2019"), key("Dr Smith")]
    assert covering_key(key("Courtesyof Dr.Jane Hadad,2021"), waived) == waived[0]
    assert covering_key(key("Courtesy of Dr John Okafor"), waived) is None
    assert covering_key(key("Dr Smyth"), waived) is None


@pytest.mark.parametrize(
    ("read", "written"),
    [
        ("loader: Jane Doe", "Uploader: Jane Doe"),
        ("Uplaadar:Jane Doe", "Uploader: Jane Doe"),
        ("Sourca: Jane Doe,01-02-2009", "Source: Jane Doe,01-02-2009"),
        ("Caurtesv of Jane Doe", "Courtesy of Jane Doe"),
        ("Copyrlght 2019 Jane Doe", "Copyright 2019 Jane Doe"),
        ("Radlopaedla", "Radiopaedia.org"),
    ],
)
def test_a_misread_credit_line_is_one_and_has_the_same_waiver(read, written):
    (found,) = sort_lines([line(read)])
    assert (found.kind, found.line.text, found.key) == (LineKind.CREDIT, read, key(written))


def test_no_patients_label_is_taken_for_a_misread_credit_line():
    texts = """Courtney of Okonkwo|Bourke: Jane Doe|Course: Jane Doe|Uploaded: Jane Doe|loader: DOE, JANE
        |Sourca: Jane Doe MRN 4471902|Sourca: Doe^Jane|DOE, JANE Uplaader: Peter Haddad
        |Cartwright 2019 Jane"""
    assert [text for text in texts.split("|") if kinds(line(text.strip())) != [LineKind.PATIENT]] == []


def test_only_a_bare_unknown_word_can_be_waived_everywhere():
    assert key("XQORVA") == key("XQ0RVA") == key("XQORVA 5.2") == key("AX XQORVA") != ""
    assert key("XQORVA") not in (key("XQORVO"), key("XQORVA OKONKWO"), key("© Xqorva"))
    for text in (
        "Name: XQORVA",
        "XQORVA^A",
        "XQORVA, JANE",
        "XQORVA 054Y F",
        "XQORVA 44719",
        "SMITH",
        "3/4/2021",
    ):
        assert (kinds(line(text)), key(text)) == ([LineKind.PATIENT], ""), text
    for above in ("Name", "054Y F", "MRN 4471902"):
        assert sort_lines([line(above), line("XQORVA", y=28)])[1].key == ""
    assert sort_lines([line("XQORVA").model_copy(update={"has_unread_part": True})])[0].key == ""


@pytest.mark.parametrize(
    "texts", [["Vestibular schwannoma"], ["ACOUSTICNEUROMA"], ["SCHWANN0MA"], ["Acoustic", "neuroma"]]
)
def test_the_diagnosis_is_found_however_it_is_read(texts):
    lines = [(text, line(text, y=18 * row).box) for row, text in enumerate(["AX T2", *texts])]
    assert giving_away(lines, ("Vestibular schwannoma",)) == set(range(1, len(lines)))
    assert giving_away(lines, ("Cerebral abscess",)) == set()


@pytest.mark.parametrize(
    ("text", "confidence", "how", "kind"),
    [
        ("", 0, {}, LineKind.PATIENT),
        ("OA M.C", 0.78, {}, LineKind.PATIENT),
        ("F54", 0.97, {"has_unread_part": True}, LineKind.PATIENT),
        ("5 cm", 0.97, {"has_unread_part": True}, LineKind.HARMLESS),
        ("TR 500 TE 12", 0.85, {}, LineKind.HARMLESS),
        ("", 0, {"is_writing": False}, LineKind.OTHER),
        ("aa", 0.9, {}, LineKind.OTHER),
    ],
)
def test_writing_that_could_not_be_read_may_be_a_name(text, confidence, how, kind):
    (found,) = sort_lines([Line(text=text, box=Box(0, 0, 90, 20), confidence=confidence, **how)])
    assert (found.kind, found.key) == (kind, "")


def test_what_may_be_a_pattern_is_the_patients_beside_a_record_number():
    unread = line("", confidence=0).model_copy(update={"is_writing": False})
    assert kinds(unread, line("ID 0048291", y=28)) == [LineKind.PATIENT] * 2
