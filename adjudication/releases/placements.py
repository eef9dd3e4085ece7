"""Which cases releases and exports take: those not held out, left out or outside a publication window."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from adjudication.releases.contents.manifest import Absence, StatedWindow, absence_of, in_words
from adjudication.releases.models import Release
from adjudication.releases.shared_images import Pixels, drawn_together, pixels_around, sharing_with
from adjudication.releases.stored import stored_document
from adjudication.review.blinding.stand_ins import StandIns
from cases.models import Case
from cases.revisions import active_cases, published_cases
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import pages_of, writing
from projects.versions import require_seen, version_of
from scoring.dates import PublicationWindow
from scoring.errors import InputError
from scoring.wording import count_of, some_of

EXPORTED, HELD_OUT, LEFT_OUT = "exported", "held_out", "left_out"
PARTS = {EXPORTED: "Exported", HELD_OUT: "Held out", LEFT_OUT: "Left out"}
LONGEST_REASON = 500


def releasable_cases(project: Project) -> QuerySet[Case]:
    return active_cases(project).filter(left_out_because="")


def exportable_cases(project: Project) -> QuerySet[Case]:
    return releasable_cases(project).filter(is_held_out=False)


def held_out_keys(project: Project) -> set[str]:
    return set(project.cases.filter(is_held_out=True).values_list("key", flat=True))


def left_out_of(project: Project) -> dict[str, str]:
    """With their reasons. A held-out case is never named, even once it is retired or left out."""
    cases = published_cases(project).filter(Q(is_retired=True) | ~Q(left_out_because=""), is_held_out=False)
    return {case.key: case.retired_because or case.left_out_because for case in cases}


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


def placed_cases(project: Project) -> list[tuple[str, Case]]:
    """Those that are not exported, each after its part."""
    cases = active_cases(project).exclude(is_held_out=False, left_out_because="")
    placed = [(LEFT_OUT if case.left_out_because else HELD_OUT, case) for case in cases]
    return sorted(placed, key=lambda each: each[0])


def placements_version(placed: list[tuple[str, Case]]) -> str:
    return version_of(sorted((case.pk, case.is_held_out, case.left_out_because) for _, case in placed))


def place(
    project: Project,
    part: str,
    *,
    cases: Sequence[str] = (),
    at_random: int | None = None,
    reason: str = "",
    by: Member | None = None,
    seen: str | None = None,
) -> dict[str, Any]:
    """``at_random`` draws that many from the exported cases that no public release has."""
    reason, shown = " ".join(reason.replace("\0", "").split()), StandIns(by)
    cases = [shown.key_of(each) for each in cases]
    if part not in PARTS:
        raise InputError(f"“{part}” is not a part. Choose one of: {', '.join(PARTS)}.")
    if bool(cases) == (at_random is not None):
        raise InputError("Give either the ids of some cases, or how many to draw at random.")
    if (part == LEFT_OUT and not reason) or len(reason) > LONGEST_REASON:
        raise InputError(
            f"Say why they are left out, in up to {LONGEST_REASON} characters. Releases state it."
        )
    releases = project.releases.filter(withdrawn_at=None)
    published = _exported_by(releases.filter(is_public=True)) if at_random else set()
    pixels = pixels_around(cases, exportable_cases(project)) if part == HELD_OUT else {}
    # A case that was held out stays sealed when it is left out: an earlier release may rest on that.
    changes = (
        {"left_out_because": purged_texts(project).cleaned(reason)}
        if part == LEFT_OUT
        else {"left_out_because": "", "is_held_out": part == HELD_OUT}
    )
    with writing(project):
        stale = "Cases have been held out, left out or exported again meanwhile. Check them, and try again."
        require_seen(seen, placements_version(placed_cases(project)), stale)
        ids = dict(active_cases(project).values_list("key", "pk"))
        if unknown := [key for key in cases if key not in ids]:
            raise InputError(f"The project has no active case {some_of(unknown)}. Check the ids.")
        keys = list(dict.fromkeys(cases)) or _drawn(project, at_random or 0, published, pixels)
        project.cases.filter(pk__in=[ids[key] for key in keys]).update(**changes)
        summary = (
            f"{count_of(len(keys), 'case is', 'cases are')} {PARTS[part].lower()} from the next release on"
        )
        audit.record(project, by, "cases.placed", f"{summary}: {some_of(keys, 50)}")
    spoiled = sorted(_exported_by(releases).intersection(keys)) if part == HELD_OUT else []
    warning = f"An earlier release has {some_of(spoiled)}. If that was shared, holding out comes too late."
    warnings = [warning] * bool(spoiled)
    if sharing := sorted(sharing_with(keys, pixels)):
        warnings.append(
            f"{count_of(len(sharing), 'other case has', 'other cases have')} an image of these: "
            f"{some_of(sharing, 50)}. Exports for training leave such cases out. Hold them out too, to keep "
            "the images out of releases and exports of cases."
        )
    return {
        "cases": list(map(shown.of, keys)),
        "warnings": list(map(shown.in_text, warnings)),
        "summary": f"{summary}.",
    }


def _exported_by(releases: QuerySet[Release]) -> set[str]:
    listed = releases.values_list("files", flat=True)
    return {row["case_id"] for files in listed for row in stored_document(files, "references.jsonl")}


def _drawn(project: Project, count: int, published: set[str], pixels: Pixels) -> list[str]:
    keys = exportable_cases(project).values_list("key", flat=True)
    free = [key for key in keys if key not in published]
    if not 1 <= count <= len(free):
        raise InputError(
            f"{count_of(len(free), 'case')} can be drawn: those exported, and in no public release yet."
        )
    return drawn_together(free, count, pixels)


@dataclass(frozen=True)
class CasesInWindow:
    """The cases that a release would freeze, held-out ones too, and how many its window keeps out."""

    window: PublicationWindow
    keys: set[str]
    absent: Counter[Absence]

    @property
    def stated(self) -> dict[str, Any]:
        """For the manifest. A release without a window says nothing of one."""
        return {"window": StatedWindow.of(self.window, self.absent).model_dump()} if self.window else {}

    def refuse_if_empty(self) -> None:
        if self.window and not self.keys:
            reasons = StatedWindow.of(self.window, self.absent).reasons
            counts = "; ".join(f"{count} {reason}" for reason, count in reasons.items())
            raise InputError(
                f"No case was {in_words(self.window)}{f' ({counts})' * bool(counts)}. Widen the window, or "
                "give the cases dates: with import_cases --published, or for many at once in the case list."
            )


def cases_in_window(project: Project, window: PublicationWindow) -> CasesInWindow:
    cases = releasable_cases(project)
    if not window:
        return CasesInWindow(window, set(cases.values_list("key", flat=True)), Counter())
    found = CasesInWindow(window, set(), Counter())
    for page in pages_of(cases, "key", "current__data", size=200):
        for _, key, data in page:
            if absence := absence_of(data.get("published", ""), window):
                found.absent[absence] += 1
            else:
                found.keys.add(key)
    return found


def check_window(project: Project, window: PublicationWindow) -> None:
    """Before a job is started, so that the form can say so."""
    if window:
        cases_in_window(project, window).refuse_if_empty()
