"""The apps above this one add, at start-up, how they record that a member knows a case's answers.

Every process loads this module, so it imports no imaging code.
"""

from collections.abc import Callable

from cases.models import Case
from projects.models import Member

SAW_ANSWERS: set[Callable[[Member, Case], None]] = set()
