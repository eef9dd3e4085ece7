"""What Croissant 1.0 requires of a data set: its address, its creator and its licence."""

import pytest
from django.urls import reverse

from adjudication.releases.contents.croissant import licence_address
from tests import factories
from tests.release_files import document
from tests.results.test_results import Viewer


@pytest.mark.parametrize(
    ("stated", "known"),
    [
        ("CC BY 4.0", "CC-BY-4.0"),
        ("cc-by-nc-sa-4.0", "CC-BY-NC-SA-4.0"),
        ("Creative Commons Attribution-NonCommercial 4.0 International License", "CC-BY-NC-4.0"),
        ("Apache License, Version 2.0", "Apache-2.0"),
        ("CC0", "CC0-1.0"),
        ("CC BY", None),
        ("CC BY 4.0, for research alone", None),
        ("", None),
    ],
)
def test_a_licence_gets_its_address_only_if_that_is_sure(stated, known):
    assert licence_address(stated) == (known and f"https://spdx.org/licenses/{known}.html")


def state(team, **given):
    return Viewer(team.lead).client.patch(reverse("api-statement", args=["bench"]), given, "application/json")


def test_the_lead_states_them_and_the_defaults_name_nobody(team, release):
    def described(version):
        found = document(release("--provisional", version=version, out=version), "croissant.json")
        return found["version"], found["url"], found["creator"]["name"], found["license"]

    version, url, creator, licence = described("2025-h1")
    assert (version, url, creator) == ("0.0.0+2025-h1", "README.md", f"The team of {team.project.name}")
    assert (licence["@type"], licence["name"]) == ("sc:CreativeWork", "Not stated")
    given = {"url": "https://example.org/data", "creator": "A department", "licence": "https://example.org/l"}
    assert state(team, **given).status_code == 200
    assert described("1.0") == ("1.0", *given.values())

    factories.member(team.project, "Ysolde Quillon", "reader")
    for bad in (
        {"creator": "Ysolde Quillon"},
        {"url": "https://example.org/Ysolde-Quillon"},
        {"url": "ftp://a.org"},
    ):
        assert state(team, **bad).status_code == 400
