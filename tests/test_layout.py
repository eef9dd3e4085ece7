"""The core never names a kind of benchmark, or one of its file formats."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CORE = ("workup", "adjudication", "cases", "projects", "scoring", "templates", "static")
ENDINGS = {".py", ".html", ".jinja", ".md", ".js", ".css"}
EXEMPT = re.compile(r"adjudication/benchmarks/|workup/demo/|.*/(migrations|vendor)/")
REGISTRY_LINE = re.compile(r'(?m)^(    "(\w+)": "adjudication\.benchmarks\.\2",|DEFAULT_KIND = "\w+")$')

# The kinds' names are plain words too, so they count only where they are used as names.
KIND = "(?:workup|staged|explained|tools)"
NAMES_A_KIND = re.compile(
    "|".join(
        [
            r"(?i:ddx.?trace|live.?clin|open.?xddx|dual.?inf|chest.?agent.?bench)",
            # As a value, a module, a folder of templates, a flag, a selector or a class.
            rf"""["']{KIND}["']""",
            rf"benchmarks[./]{KIND}\b",
            rf"""["']{KIND}/""",
            rf"\b(?:is|holds|has|for)_{KIND}s?\b",
            rf"(?:kind|benchmark)[~=-]+{KIND}\b",
            r"\b(?:Workup|Staged|Explained|Tool)(?:Case|Trajectory|Form)\b",
            # In prose. The product is "Workup", and its command and package are never counted.
            r"\b(?:workups\b|(?:an?|each|one|per|diagnostic) workup\b(?![./_-]\w))",
            r"(?i:staged (?:question|case)|explained (?:differential|case)|tool-using)",
        ]
    )
)
# What only looks like a kind's name, and the files that may have it.
OTHER_USES = {
    # The product's name: of its app, command, package, queue and keys, and of its own fields in a file.
    '"workup"': {
        "cases/formats/own_fields.py",
        "cases/imaging/dicom_writing.py",
        *(f"workup/{name}.py" for name in ("apps", "cli", "dispatch", "logs", "settings", "usage")),
        "projects/job_queue.py",
    },
    # The product's description of itself.
    "workups": {"workup/usage.py"},
    # A step of an import.
    '"staged"': {"adjudication/trajectories/models.py"},
    "is_staged": {"cases/import_storing.py"},
    # A field of OpenAI's requests, and the viewer's toolbar.
    '"tools"': {"adjudication/episodes/chat/options.py", "templates/review/_viewer_tools.jinja"},
}


def test_only_the_registry_names_a_kind():
    found = set()
    for file in (file for folder in CORE for file in (ROOT / folder).rglob("*") if file.suffix in ENDINGS):
        if not EXEMPT.match(path := file.relative_to(ROOT).as_posix()):
            text = file.read_text(encoding="utf-8")
            text = REGISTRY_LINE.sub("", text) if path == "cases/benchmark_types.py" else text
            found |= {(path, name) for name in NAMES_A_KIND.findall(text)}
    # Equal, so that an exception goes when its reason does.
    assert found == {(path, name) for name, paths in OTHER_USES.items() for path in paths}


@pytest.mark.parametrize(
    "line",
    [
        'if project.kind == "explained":',
        "{% if benchmark.name == 'tools' %}",
        '{% include "staged/_card.html" %}',
        "[data-kind=workup] .viewer { display: none; }",
        "if project.holds_workups:",
        "isinstance(record, ToolCase)",
        "# As DDx-TRACE writes it.",
        "# Only a workup has turns.",
    ],
)
def test_each_way_of_naming_one_is_seen(line):
    assert NAMES_A_KIND.search(line)
