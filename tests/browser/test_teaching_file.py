"""From a teaching file, as it is, to open cases. `bench.curating` says how inputs count."""

import json
import sys

import pytest
from PIL import Image

from adjudication.benchmarks.workup.records import WorkupCase
from bench.curating import TARGET, Curator, Wanted, median_inputs, sample_labels
from tests.homes import empty_home
from tests.site import running_site, workup

pytestmark = pytest.mark.browser

_OPEN_CASES = (
    "import json; from cases.models import Case; "
    "print(json.dumps({case.key: case.revision.data for case in Case.objects.all()}))"
)


def curate(person, tmp_path, folder, labels, **manner):
    with running_site(empty_home(tmp_path)) as site:
        lead = person(site.link("Create the lead's account")).sign_up("The lead")
        lead.page.get_by_role("link", name="New project").click()
        lead.page.get_by_label("Name", exact=True).fill("Teaching")
        lead.click("Create project")
        curator = Curator(lead.page)
        bringing, cases = curator.bring(folder), dict(curator.review(labels, **manner))
        assert lead.page.locator("h1").inner_text() == "No draft is left"
        opened = json.loads(workup(site.home, "shell", "--no-imports", "-c", _OPEN_CASES).stdout)

    assert opened.keys() == labels.keys()
    for key, data in opened.items():
        record = WorkupCase.model_validate(data)
        assert (record.site.side, record.proposed) == (labels[key].side, {})
        assert record.site.region.casefold() in record.rubric("location")["3"].casefold() != ""
        assert record.diagnosis.casefold() in record.rubric("diagnosis")["3"].casefold()
        assert all((record.site.region, record.licence))
        assert any(unit.need == "essential" and unit.images for unit in record.requestable)
    median = median_inputs(bringing, cases)
    sys.stdout.write(
        f"{len(cases)} cases took {bringing} inputs to bring, and a median of {median:g} each.\n"
    )
    return median


def test_the_sample_teaching_file_becomes_twenty_open_cases(person, tmp_path, shared):
    labels = sample_labels()
    assert len(labels) == 20
    # The search of 77 pictures for text would take most of the time, and finds nothing here that blocks.
    assert curate(person, tmp_path, shared / "medpix-raw", labels, is_patient=False) <= TARGET


def test_a_small_teaching_file_becomes_open_cases(person, tmp_path):
    cases = {
        "T1": ("A man of 61 with a known meningioma.", "Meningioma", "A mass over the left frontal lobe."),
        "T2": ("A 34-year-old woman with diplopia.", "Cavernoma", "A dark rim round a small lesion."),
        "T3": ("A boy of 9 who vomits.", "Medulloblastoma", "A midline mass in the cerebellar vermis."),
    }
    (folder := tmp_path / "teaching" / "images").mkdir(parents=True)
    entries, pictures = [], []
    for number, (key, texts) in enumerate(cases.items()):
        entries.append(
            {"id": key, "Case": dict(zip(("History", "Diagnosis", "Findings"), texts, strict=True))}
        )
        for shade, modality in enumerate(("CT - noncontrast", "MR - T2 weighted")):
            Image.new("L", (32, 32), 40 * number + 20 * shade).save(folder / f"{key}_{shade}.png")
            pictures.append({"id": key, "image": f"{key}_{shade}", "Modality": modality, "Plane": "Axial"})
    (folder.parent / "topics.json").write_text(json.dumps(entries))
    (folder.parent / "pictures.json").write_text(json.dumps(pictures))
    labels = {
        "T1": Wanted("left", "Frontal lobe", "frontal", "CT"),
        "T2": Wanted("midline", "Pons", "pons", "T2"),
        "T3": Wanted("midline", "Vermis", "vermis", "T2"),
    }
    assert curate(person, tmp_path, folder.parent, labels) <= TARGET
