import pytest

from tests.benchmarks import samples


@pytest.fixture
def crew(db, tmp_path):
    """The usual cast, in a project that has no case yet."""
    return samples.empty_team(tmp_path)


@pytest.fixture
def staged(crew):
    """Case "c1", and a run that gets its first question right and its second wrong."""
    samples.add_case_and_run(crew.project, "staged")
    return crew


@pytest.fixture
def explained(crew):
    samples.add_case_and_run(crew.project, "explained")
    return crew


@pytest.fixture
def tools(crew):
    """Case "c1" with an AP film, and a run that measures the heart on it and answers wrongly."""
    samples.add_case_and_run(crew.project, "tools")
    return crew
