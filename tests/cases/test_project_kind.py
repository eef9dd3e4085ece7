"""A project's first published case decides its kind."""

import pytest

from cases import drafts
from cases.revisions import benchmark_of, settle_benchmark
from projects.models import Project
from projects.transactions import writing
from scoring.errors import InputError
from tests.benchmarks.file_samples import question, write_lines
from tests.benchmarks.samples import empty_team


@pytest.fixture
def empty(db, tmp_path):
    return empty_team(tmp_path)


def import_a_question(command, folder, *flags):
    command("import_cases", "bench", write_lines(folder / "in.jsonl", [question(images=[])]), *flags)


def test_an_instance_from_before_the_first_case_learns_its_kind(
    empty, command, tmp_path, django_assert_num_queries
):
    assert benchmark_of(empty.project).name == "workup"
    import_a_question(command, tmp_path)
    assert benchmark_of(empty.project).name == "tools"
    fresh = Project.objects.get()
    with django_assert_num_queries(0):
        assert benchmark_of(empty.project) is benchmark_of(fresh)


def test_neither_a_draft_nor_a_dry_run_nor_what_is_undone_decides(empty, command, tmp_path):
    def undone():
        with writing(empty.project):
            settle_benchmark(empty.project, "staged")
            raise InputError(benchmark_of(empty.project).name)

    drafts.start_case(empty.curator, "explained")
    import_a_question(command, tmp_path, "--dry-run")
    with pytest.raises(InputError, match="staged"):
        undone()
    assert (Project.objects.get().kind, benchmark_of(empty.project).name) == ("", "workup")


def test_whoever_comes_second_with_another_kind_is_refused(empty, command, tmp_path):
    import_a_question(command, tmp_path)
    with pytest.raises(InputError, match="holds tool-using agents"), writing(empty.project):
        settle_benchmark(empty.project, "staged")
    assert Project.objects.get().kind == "tools"


def test_a_project_made_from_a_release_has_its_kind(empty, command, release, tmp_path):
    import_a_question(command, tmp_path)
    command("import_release", "copy", release("--provisional"))
    assert Project.objects.get(slug="copy").kind == "tools"
