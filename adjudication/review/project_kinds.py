"""The kinds of question that a project has, with its lead's own."""

from adjudication.gold.own_kinds import Kinds, kinds_under
from adjudication.gold.questions import QuestionKind
from cases.revisions import benchmark_of
from projects.models import Project
from projects.protocols import protocols_of


def kinds_of(project: Project) -> Kinds:
    return kinds_under(benchmark_of(project), {each.version: each.settings for each in protocols_of(project)})


def kind_titles(project: Project) -> dict[str, str]:
    return {name: kind.listed_title for name, kind in kinds_of(project).items()}


def kind_named(project: Project, name: str) -> QuestionKind:
    """A built-in one costs no query."""
    return benchmark_of(project).questions_by_name.get(name) or kinds_of(project)[name]
