import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from cases.formats.spreadsheet import write_sheet
from cases.models import Term
from cases.terms.ranking import Entry, matching
from scoring.words import searchable
from tests import factories

PAGE = "/p/bench/terminologies/"
TUMOURS = "Code;Term;Synonyms\n9440/3;Glioblastoma, IDH-wildtype;GBM|grade 4 glioma\n250.0;Méningiome;\n"


@pytest.fixture
def lead(team, client):
    client.force_login(team.lead.user)
    return client


def suggested(client, field, q="", slug="bench", **more):
    results = client.get(reverse("terms", args=[slug]), {"field": field, "q": q, **more}).json()["results"]
    return [(each["text"], each["code"]) for each in results]


def load(client, data, of="diagnosis", file_name="Tumours.csv"):
    return client.post(PAGE, {"file": SimpleUploadedFile(file_name, data), "of": of}, follow=True)


@pytest.mark.parametrize(
    "pair",
    [
        ("haemorrhage", "hemorrhage"),
        ("oedema", "edema"),
        ("tumours", "tumors"),
        ("goitre", "goiter"),
        ("generalised", "generalized"),
        ("grey matter", "gray matter"),
        ("disc", "disk"),
        ("leucoencephalopathy", "leukoencephalopathy"),
        ("Sjögren’s", "sjogren"),
    ],
)
def test_either_spelling_finds_the_other(pair):
    for typed, written in (pair, pair[::-1]):
        assert matching([Entry(written, "", "", searchable(written))], typed)


@pytest.mark.parametrize("word", ["gastroenteritis", "haemangioma", "distress", "tumour", "isolated"])
def test_a_term_stays_on_offer_at_every_keystroke(word):
    entries = [Entry(word, "", "", searchable(word))]
    assert all(matching(entries, word[:length]) for length in range(1, len(word) + 1))
    assert not matching(entries, word[1:])


def test_icd_10_cm_is_found_by_word_starts_in_any_order_and_by_code(lead):
    for query, first in {
        "scler mult": ("Multiple sclerosis", "G35"),
        "oedema cerebral": ("Cerebral edema", "G93.6"),
        "meningioma": ("Meningioma", "D32.9"),
        "gliobl": ("Glioblastoma", ""),
        "c71": ("Malignant neoplasm of brain", "C71"),
        "C719": ("Malignant neoplasm of brain, unspecified", "C71.9"),
    }.items():
        assert suggested(lead, "diagnosis", query)[0] == first
    texts = [text for text, _ in suggested(lead, "diagnosis", "subdural haem")]
    assert len(texts) == len(set(texts)) > 5
    assert not any("encounter" in text for text in texts)
    assert suggested(lead, "diagnosis", "%") == suggested(lead, "diagnosis", "zzzz") == []


def test_a_regions_own_substructures_come_first(lead):
    assert suggested(lead, "region", "MCA")[0] == ("Middle cerebral artery", "")
    assert suggested(lead, "substructure", within="Left temporal lobe")[0] == ("Hippocampus", "")
    assert suggested(lead, "substructure", "ver", within="cerebellum")[0] == ("Vermis", "")
    assert suggested(lead, "substructure", "ver", within="lumbar")[0] == ("Vertebral body", "")
    assert suggested(lead, "substructure", "hippoc", within="Unheard of") == [("Hippocampus", "")]
    assert lead.get(reverse("terms", args=["bench"]), {"field": "title"}).status_code == 400


def test_a_loaded_terminology_comes_first_in_its_own_field_and_project(team, lead, tmp_path):
    other = factories.Team.create(tmp_path, "other")
    assert "Loaded 2 terms as “Tumours”" in load(lead, TUMOURS.encode("cp1252")).text
    assert suggested(lead, "diagnosis", "gbm")[0] == ("Glioblastoma, IDH-wildtype", "9440/3")
    assert suggested(lead, "diagnosis", "meningiom")[:2] == [("Méningiome", "250.0"), ("Meningioma", "D32.9")]
    assert suggested(lead, "region", "gbm") == []
    lead.force_login(other.lead.user)
    assert suggested(lead, "diagnosis", "wildtype idh", "other") == []
    removal = reverse("remove-terminology", args=["other", team.project.terminologies.get().pk])
    assert lead.post(removal).status_code == 404


def test_a_code_that_was_saved_as_a_number_loses_its_point(lead):
    load(lead, b"code,term\n83901003.0,Sicca syndrome\n")
    assert Term.objects.get().code == "83901003"


def test_loading_again_replaces_and_removing_is_audited(team, lead):
    for term in ("Liver", "Urachus"):
        load(lead, write_sheet([["term"], [term]], "xlsx"), "site", "Abdomen.xlsx")
    assert [term.text for term in Term.objects.all()] == ["Urachus"]
    assert suggested(lead, "region", "urach") == [("Urachus", "")]
    lead.post(reverse("remove-terminology", args=["bench", team.project.terminologies.get().pk]))
    assert suggested(lead, "region", "urach") == []
    actions = team.project.events.filter(action__startswith="terminology").values_list("action", flat=True)
    assert sorted(actions) == ["terminology.loaded", "terminology.loaded", "terminology.removed"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code,word\n1,Glioma\n", "no column named term"),
        ("code,term\n1,Glioma\n2,\n", "row 3, column term: it is empty"),
        (f"code,term\n{'1' * 61},Glioma\n", "row 2, column code: it has more than 60"),
        ("code,term\n1.08E+16,Glioma\n", "row 2, column code: “1.08E+16” is a long number"),
        ("code,term\n", "has no terms"),
    ],
)
def test_a_faulty_file_is_explained_and_leaves_the_old_terms(lead, text, message):
    load(lead, TUMOURS.encode())
    assert message in load(lead, text.encode()).text
    assert Term.objects.count() == 2
