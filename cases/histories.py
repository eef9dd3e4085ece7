"""What an import compares a file with: the project's cases, loaded only as the file names them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from cases.models import Revision
from cases.pictures import with_clean_copies
from cases.records import BaseCase
from cases.removed_images import RemovedImages
from cases.revisions import published_cases, published_revisions
from cases.shown_pictures import keep_pictures
from projects.models import Project

# A file that names more cases than this is likely to name most, and one query then does for all.
_ONE_BY_ONE = 20


class Histories(Mapping[str, list[Revision]]):
    """Each case's revisions, newest first. They have the clean copies that a file's pictures are given.

    An unknown key has none.
    """

    def __init__(self, project: Project | None) -> None:
        self._ids: dict[str, int] = {}
        self._loaded: dict[int, list[Revision]] = {}
        if project:
            self._ids.update(published_cases(project).values_list("key", "pk"))
            self._revisions = published_revisions(project).select_related("case").order_by("-number")
            self._removed = RemovedImages(project)

    def __getitem__(self, key: str) -> list[Revision]:
        if (pk := self._ids.get(key)) is None:
            return []
        if pk not in self._loaded:
            self._load(pk)
        return self._loaded[pk]

    def __contains__(self, key: object) -> bool:
        return key in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def __len__(self) -> int:
        return len(self._ids)

    def _load(self, pk: int) -> None:
        found: dict[int, list[Revision]] = defaultdict(list)
        is_few = len(self._loaded) < _ONE_BY_ONE
        for revision in self._revisions.filter(case=pk) if is_few else self._revisions.all():
            (revisions := found[revision.case_id]).append(revision)
            if (
                self._removed
                and (clean := with_clean_copies(revision.record, self._removed)) != revision.record
            ):
                revision.record = keep_pictures(clean, revisions[0].record) if revisions[1:] else clean
        # What the import has already seen of a case must not change under it.
        self._loaded = {**found, **self._loaded}


class CurrentRecords(Mapping[str, BaseCase]):
    def __init__(self, histories: Histories) -> None:
        self._histories = histories

    def __getitem__(self, key: str) -> BaseCase:
        if key not in self._histories:
            raise KeyError(key)
        return self._histories[key][0].record

    def __iter__(self) -> Iterator[str]:
        return iter(self._histories)

    def __len__(self) -> int:
        return len(self._histories)
