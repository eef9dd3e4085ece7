"""The manual names what the product has, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from django.core.management import BaseCommand, get_commands, load_command_class
from drf_spectacular.generators import EndpointEnumerator

from workup.logs import OWN_PACKAGES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = sorted(name for name, app in get_commands().items() if app.startswith(OWN_PACKAGES))
FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\(([^)\s]+)\)", prose(page)):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def flags_of(parser):
    return set(re.findall(FLAG, parser.format_usage()))


def parser_of(name):
    return load_command_class(get_commands()[name], name).create_parser("workup", name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_anchor_and_image_resolves(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_every_page_and_image_is_linked():
    linked = {file for page in PAGES for file, _ in links(page)}
    assert [file.name for file in ROOT.glob("docs/**/*.*") if file not in linked] == []


@pytest.mark.parametrize("guide", ["leading", "curating", "reading", "adjudicating"])
def test_a_roles_guide_is_at_most_1200_words(guide):
    assert len((ROOT / f"docs/{guide}.md").read_text().split()) <= 1200


def test_every_command_that_is_shown_exists_with_its_flags():
    text = "\n".join(page.read_text() for page in PAGES)
    shown = re.findall(r"(?m)(?:^ *|`|bin/|=\S+ )workup ([a-z_]+)([^`#|\n]*)", text)
    assert len(shown) > 50
    for name, arguments in shown:
        if name not in ("help", "version"):
            assert set(re.findall(FLAG, arguments)) <= flags_of(parser_of(name)), name


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_a_section_that_shows_its_command(name):
    sections = [section for page in PAGES for section in page.read_text().split("\n## ")]
    about = "".join(section for section in sections if f"workup {name}" in section)
    common = flags_of(BaseCommand().create_parser("workup", name)) | {"--json"}
    assert about
    assert flags_of(parser_of(name)) - common - set(re.findall(FLAG, about)) == set()


def test_the_api_pages_list_exactly_the_routes_that_exist():
    paths = {path for path, *_ in EndpointEnumerator().get_api_endpoints() if "{slug}/" in path}
    routes = {re.sub(r"\{\w+\}", "*", path.partition("{slug}/")[2]) for path in paths}
    text = (ROOT / "docs/api.md").read_text()
    listed = {re.sub("[A-Z]+", "*", route) for route in re.findall(r"SLUG/([\w/-]+)", text)}
    assert listed == routes
