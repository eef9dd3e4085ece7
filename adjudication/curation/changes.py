"""What a page shows of the difference between two records."""

from collections.abc import Callable
from functools import partial

from cases.diffs import Change, differences
from cases.merging import CaseClash
from cases.records import BaseCase
from cases.text_search.places import replacements
from cases.text_search.withholding import withheld_hashes
from projects.models import Project


def comparer(project: Project) -> Callable[[BaseCase, BaseCase], list[Change]]:
    """It shows no picture that was blacked out or purged, or that may identify a patient."""
    return partial(differences, copies=replacements(project), withheld=withheld_hashes(project))


def clashes_as_shown(project: Project, clashes: list[CaseClash]) -> list[CaseClash]:
    """With the same care for pictures."""
    copies, withheld = replacements(project), withheld_hashes(project)
    return [clash._replace(change=clash.change.as_shown(copies, withheld)) for clash in clashes]
