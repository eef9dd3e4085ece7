"""Drafts as an import leaves them."""

import io

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from adjudication.benchmarks.workup.records import WorkupCase
from cases.arriving import Arriving, store_drafts
from cases.evidence import Evidence
from cases.pictures import store_uploads


def pictures(project, *shades):
    files = []
    for shade in shades:
        Image.new("L", (64, 64), shade).save(buffer := io.BytesIO(), "PNG")
        files.append(SimpleUploadedFile("scan.png", buffer.getvalue()))
    return tuple(store_uploads(project, files))


def arrive(project, *changes, first=1):
    """A draft for each of ``changes``, with a CT of two pictures and an MRI of one, and no site."""
    cases = []
    for number, own in enumerate(changes, first):
        shown = pictures(project, *(number * 10 + each for each in range(3)))
        units = (
            Evidence(id="u1", key="Figure 1", modality="CT", pictures=shown[:2], caption="Dense."),
            Evidence(id="u2", key="Figure 2", modality="MRI", pictures=shown[2:], caption="Bright."),
        )
        fields = {"history": f"Unwell for {number} weeks.", "diagnosis": "Meningioma", "evidence": units}
        cases.append(Arriving(WorkupCase(**fields | own), f"d{number}"))
    return [project.drafts.get(pk=pk) for pk in store_drafts(project, cases, by=None).ids]
