"""The cases that an export may hold."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from django.db.models import QuerySet

from adjudication.gold.labels import CaseGold, derive
from adjudication.releases.publishing.placements import HELD_OUT, LEFT_OUT, releasable_cases
from adjudication.review.loading import each_case_data
from cases.models import Case
from cases.revisions import published_cases
from projects.models import Project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of, some_of


def exportable_cases(project: Project) -> QuerySet[Case]:
    return releasable_cases(project).filter(is_held_out=False)


def each_exported(project: Project, progress: Progress) -> Iterator[CaseGold]:
    """Call this inside ``snapshot``."""
    if not (wanted := list(exportable_cases(project).order_by("pk").values_list("pk", flat=True))):
        raise InputError("The project has no case to export. Import cases, or hold or leave fewer out.")
    return (derive(case_data) for _, case_data in each_case_data(project, wanted, "Deriving gold", progress))


def withheld_counts(project: Project) -> dict[str, int]:
    """How many cases stay behind. A held-out case is never named."""
    rows = published_cases(project).values_list("is_held_out", "is_retired", "left_out_because")
    found = Counter(
        HELD_OUT if held_out else "retired" if retired else LEFT_OUT if reason else ""
        for held_out, retired, reason in rows
    )
    return {part: found[part] for part in (HELD_OUT, LEFT_OUT, "retired")}


def withheld_sentence(counts: dict[str, int]) -> str:
    parts = [f"{count} {part.replace('_', ' ')}" for part, count in counts.items() if count]
    return f" Cases that stay behind: {', '.join(parts)}." if parts else ""


def sharing_warnings(project: Project, pictures: Mapping[str, Collection[str]]) -> list[str]:
    """``pictures`` has the hashes of each exported case. Several questions are often asked of one patient."""
    held_out = published_cases(project).filter(is_held_out=True).select_related("current")
    sealed = {each.sha256 for case in held_out.iterator() for each in case.revision.record.all_pictures()}
    if not (keys := [key for key, hashes in pictures.items() if sealed.intersection(filter(None, hashes))]):
        return []
    return [
        f"{count_of(len(keys), 'exported case has', 'exported cases have')} an image of a held-out case: "
        f"{some_of(keys)}. Hold out all the cases of one patient together."
    ]
