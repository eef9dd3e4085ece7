"""The apps above this one add, at start-up, what a revision that only files a case carries over.

Every process loads this module, so it imports no imaging code.
"""

from collections.abc import Callable

from cases.models import Case

# Each gets the case, with its new revision, and the number of the one before.
CARRIED_OVER: set[Callable[[Case, int], None]] = set()
