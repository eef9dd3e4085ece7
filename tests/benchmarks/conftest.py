import pytest

from tests.benchmarks import samples


@pytest.fixture
def crew(db, tmp_path):
    """The usual cast, in a project that has no case yet."""
    return samples.empty_team(tmp_path)


@pytest.fixture
def staged(crew):
    """Case "c1", and a run that gets its first question right and its second wrong."""
    case = samples.add_case(crew.project, samples.staged_case(crew.project)).revision.record
    samples.add_run(crew.project, {"c1": samples.staged_trajectory(case, "BB")})
    return crew


@pytest.fixture
def explained(crew):
    samples.add_case(crew.project, samples.explained_case())
    samples.add_run(crew.project, {"c1": samples.explained_trajectory()})
    return crew


@pytest.fixture
def tools(crew):
    """Case "c1" with an AP film, and a run that measures the heart on it and answers wrongly."""
    case = samples.add_case(crew.project, samples.tool_case(crew.project)).revision.record
    samples.add_run(crew.project, {"c1": samples.tool_trajectory(case)})
    return crew
