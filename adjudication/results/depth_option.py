"""What the commands that bring a run share: `--depth`, and the table of what each depth would cost."""

from collections.abc import Collection
from typing import Any

from django.core.management.base import CommandParser

from adjudication.results.costs import basis_in_words, duration, run_costs
from adjudication.results.plans import checked_depth, set_depth
from adjudication.trajectories.runs import published_runs
from cases.revisions import benchmark_of
from projects.commands import WorkupCommand
from projects.models import Project
from scoring.protocol import DEPTHS

# More would push the report and its warnings off the screen.
_MOST_TABLES = 2


def add_depth_argument(parser: CommandParser) -> None:
    parser.add_argument(
        "--depth", choices=DEPTHS, help="How deeply physicians read it. By default, as the protocol says."
    )


def check_depth(project: Project, depth: str | None) -> None:
    """Before anything is stored."""
    if depth:
        checked_depth(benchmark_of(project), depth)


def apply_depth(project: Project, names: Collection[str], depth: str | None) -> list[int]:
    """Returns the runs' numbers."""
    numbers = list(published_runs(project).filter(name__in=names).values_list("number", flat=True))
    for number in numbers if depth else ():
        set_depth(project, number, depth or "")
    return numbers


def show_costs_of(command: WorkupCommand, project: Project, numbers: Collection[int]) -> None:
    if not benchmark_of(project).depths:
        return
    if len(numbers) > _MOST_TABLES:
        command.stdout.write("`workup depth` shows what it takes to read each run, and changes how deeply.")
        return
    for number in numbers:
        show_costs(command, run_costs(project, number))


def show_costs(command: WorkupCommand, costs: dict[str, Any]) -> None:
    command.stdout.write(f"Run {costs['run']} is read at the depth {costs['depth']}. Still to do at each:")
    rows = (
        [
            each["depth"],
            f"{each['answers']:,}",
            "–" if each["rulings"] is None else f"{each['rulings']:,}",
            duration(each["hours"]),
        ]
        for each in costs["choices"]
    )
    command.table(("depth", "answers", "rulings", "time"), rows)
    command.stdout.write(f"{basis_in_words(costs)} `workup depth` changes it.")
