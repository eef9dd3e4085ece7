"""What holds a project's pictures besides its cases. The apps above this one add theirs at start-up.

Every process loads this module and those that add to it, so they import no imaging code.
"""

from collections.abc import Callable, Collection, Iterable

from cases.models import Revision
from projects.models import Project

# Each gives the pictures that only conversations hold, and that tools may have drawn from some images.
DRAWN_FROM: set[Callable[[Project, set[str]], Iterable[str]]] = set()
# Each says whether something besides a case shows a picture.
OTHER_HOLDERS: set[Callable[[Project, str], bool]] = set()
# Each gives those of some hashes that tools returned, after the case's id.
TOOL_PICTURES: set[Callable[[Project, Collection[str]], Iterable[tuple[int, str]]]] = set()
# Each gives the earlier revisions that someone has yet to finish playing.
PINNED_REVISIONS: set[Callable[[Project], Iterable[Revision]]] = set()
# Each gives the boxes that answers have put round a lesion, on the picture with these pixels.
DRAWN_BOXES: set[Callable[[Project, str], Iterable[dict[str, float]]]] = set()
