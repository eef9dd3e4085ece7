"""Physicians, curators and leads see their own words, and not the code's."""

import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
from django.urls import resolve, reverse

from tests.factories import case_entry, result_entry

ROOT = Path(__file__).resolve().parents[1]
JARGON = re.compile(
    r"\b(?:(?:unit|item|tier|lease|stamp|subject|alternative|episode)s?|vacanc\w+|basis|stale|hash(?:es)?"
    r"|reveal order|nobody is left|put (?:it |them )?right|give up \d+ cases?, and show)\b"
    # A question's name as files have it, and any name from the code, such as S_dx, that is no file's.
    r"|^supported$|\b(?-i:[a-z]+|[A-Z])_\w+\b(?!\.\w)",
    re.IGNORECASE | re.MULTILINE,
)
# What a script reads, what a person typed or a model was sent, and names that are marked as a file's.
NOT_PROSE = re.compile(r"<(script|style|textarea|pre|code)\b.*?</\1>", re.DOTALL)
SPOKEN = re.compile(r'\b(?:title|aria-label|placeholder|alt|data-confirm)="([^"]*)"')


def jargon_in(html):
    html = NOT_PROSE.sub("\n", html)
    texts = [*SPOKEN.findall(html), *re.split(r"<[^>]+>", html)]
    return {text for each in texts if JARGON.search(text := " ".join(unescape(each).split()))}


@pytest.mark.parametrize(
    "html",
    ["<p>2 hidden units</p>", "<th>Supported</th>", "<td>S_dx</td>", '<a title="Move to tier 2">Move</a>'],
)
def test_jargon_is_recognised(html):
    assert jargon_in(html)


def test_no_template_has_jargon_in_any_of_its_branches():
    folders = [ROOT / "templates", *ROOT.glob("adjudication/benchmarks/*/templates")]
    files = [
        path for folder in folders for ending in ("html", "jinja") for path in folder.rglob(f"*.{ending}")
    ]
    syntax = re.compile(r"\{#.*?#\}|\{% comment %\}.*?\{% endcomment %\}|\{%.*?%\}|\{\{.*?\}\}", re.DOTALL)
    found = {path.name: words for path in files if (words := jargon_in(syntax.sub(" ", path.read_text())))}
    assert len(files) > 200
    assert found == {}


def pages_from(client, *starts):
    """Follows links, to one page of each route and set of parameters."""
    seen, waiting = set(), list(starts)
    while waiting:
        url = urlsplit(waiting.pop())
        route = resolve(url.path).url_name
        if (key := (route, *sorted(parse_qs(url.query).keys() - {"judge", "metric"}))) in seen:
            continue
        seen.add(key)
        response = client.get(url.geturl(), follow=True)
        if response.status_code == 200 and response["Content-Type"].startswith("text/html"):
            yield route, (html := response.content.decode())
            links = re.findall(r'(?:<a [^>]*href|hx-get)="([/?][^"#]*)', html)
            waiting += [each for link in links if "/p/" in (each := urljoin(url.path, unescape(link)))]


def test_no_page_shows_jargon_to_any_role(team, client):
    team.import_cases([case_entry("c2"), case_entry("c3")])
    for model in ("one", "two"):
        team.import_run([result_entry(key) for key in ("c1", "c2", "c3")], model=model)
    team.read_twice()
    team.import_reads(
        [("c2", "Rater 1", "supported", "", "specifically"), ("c2", "Rater 2", "supported", "", "no")]
    )
    found, routes = {}, set()
    # The lead has all of a curator's pages.
    for member, work, *arguments in (
        (team.lead, "edit-case", team.case().pk),
        (team.first, "start-reading"),
        (team.adjudicator, "start-ruling"),
    ):
        client.force_login(member.user)
        opened = client.post(reverse(work, args=["bench", *arguments]))
        for route, html in pages_from(client, reverse("project", args=["bench"]), opened.url):
            routes.add(route)
            found |= dict.fromkeys(jargon_in(html), route)
    assert not found, "\n".join(f"{route}: {text}" for text, route in found.items())
    assert routes >= {"read", "editor", "case", "protocol", "progress", "results", "run-results", "releases"}
