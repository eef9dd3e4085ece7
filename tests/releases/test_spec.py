"""What a kind gets from a ReleaseSpec that says nothing, and what its schemas keep whatever it says."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

import pytest
from django.template.loader import render_to_string

from adjudication.releases import card
from adjudication.releases.contents.schemas import SCHEMA_PATHS, schema_documents
from adjudication.releases.contents.spec import ReleaseSpec
from adjudication.releases.verification import verify_release
from adjudication.trajectories.records import BaseTrajectory
from cases.benchmark_types import benchmark_type
from cases.record_base import Record
from scoring.errors import InputError
from tests.benchmarks import samples
from tests.benchmarks.released import change, holding, read_all, start, written
from tests.release_files import document, update_checksums

EARLIER = Path(__file__).parents[1] / "compatibility/releases"


@pytest.fixture
def crew(db, tmp_path, monkeypatch):
    """Of an empty project, while two kinds say nothing of their releases and have no card of their own."""
    monkeypatch.setattr(card, "render_to_string", lambda names, context: render_to_string(names[1:], context))
    for kind in ("staged", "tools"):
        monkeypatch.setitem(vars(benchmark_type(kind)), "release", ReleaseSpec())
    schema_documents.cache_clear()
    yield samples.empty_team(tmp_path)
    schema_documents.cache_clear()


def test_it_has_internal_releases_that_withhold_earlier_revisions_and_no_public_ones(crew):
    case = samples.staged_case(crew.project)
    old = case.with_stage(case.stages[0].model_copy(update={"question": "Is it Quillfeather's?"}))
    start(crew, old, samples.staged_trajectory(old))
    change(crew, stages=case.stages)
    read_all(crew)
    folder = written(crew)

    assert verify_release(folder)["labels"]
    assert document(folder, "tables/cases.jsonl")[0]["history"] == case.history
    assert not holding(folder, "Quillfeather")
    assert "`, `images/` | The cases, with gold written in |" in (folder / "README.md").read_text()
    with pytest.raises(
        InputError, match="A public release is for diagnostic workups and explained differentials"
    ):
        written(crew, public=True)

    manifest = document(folder, "manifest.json")
    for changes, message in (
        ({"benchmark": "sonnets"}, "the kind “sonnets”, which this Workup does not have"),
        ({"format_version": 2}, "“format_version” does not follow"),
    ):
        (folder / "manifest.json").write_text(json.dumps(manifest | changes))
        update_checksums(folder)
        with pytest.raises(InputError, match=message):
            verify_release(folder)


def test_a_label_is_not_lost_with_the_revision_that_it_rests_on(crew):
    case = samples.tool_case(crew.project)
    old = case.with_stage(case.stages[0].model_copy(update={"question": "Is it large?"}))
    start(crew, old, samples.tool_trajectory(old))
    change(crew, stages=case.stages)
    read_all(crew)
    with pytest.raises(InputError, match="A label of case c1 rests on an earlier revision"):
        written(crew)


def test_no_name_or_docstring_of_a_class_shows_in_a_schema():
    class Internal(Record):
        """A remark for programmers."""

        description: str

    class InternalToo(BaseTrajectory):
        """Another remark for programmers."""

        kind: Literal["staged"] = "staged"
        first_move: Internal
        selection: tuple[Internal, ...]

    benchmark = replace(benchmark_type("staged"), trajectory_record=InternalToo, release=ReleaseSpec())
    schema = schema_documents(benchmark)[SCHEMA_PATHS["trajectories"]]
    assert not [word for word in ("Internal", "programmers") if word in json.dumps(schema)]
    assert schema["$defs"]["Record"]["properties"]["selection"]["items"] == {"$ref": "#/$defs/FirstMove"}
    assert list(schema["$defs"]["FirstMove"]["properties"]) == ["description"]


@pytest.mark.parametrize("kind", ["staged", "explained", "tools"])
def test_the_schemas_keep_the_names_and_descriptions_of_format_2(kind):
    def headings(schema):
        parts = schema["$defs"] | {"": schema}
        older = parts.keys() - {"Reformat", "Placement", "InStack", "Plane", "Midline"}
        older -= {"ModelDraft", "Questions", "OnlyIf"}
        return {name: (parts[name]["title"], parts[name].get("description")) for name in older}

    with zipfile.ZipFile(EARLIER / f"failures-{kind}.zip") as kept:
        for path, schema in schema_documents(benchmark_type(kind)).items():
            then = json.loads(kept.read(next(each for each in kept.namelist() if each.endswith(path))))
            assert headings(schema).items() <= headings(then).items()
