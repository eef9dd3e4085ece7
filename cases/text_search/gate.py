"""No picture leaves the server for a model, a release or an export unsearched, or with an identifier."""

import time
from collections.abc import Iterable

from cases.shown_pictures import plain_copies
from cases.text_search.searching import STAGE, search_now, unsearchable_hashes
from cases.text_search.withholding import withheld_hashes
from projects.models import Project
from projects.progress import Progress
from scoring.errors import InputError
from scoring.wording import count_of

_PATIENCE_SECONDS = 15


def why_held_back(project: Project, hashes: Iterable[str], rendered_from: Iterable[str] = ()) -> str:
    """Why a case with these pictures cannot go to a model, if it cannot.

    What is known of the stacks that they were ``rendered_from`` counts too, though no model gets those.
    """
    wanted, stacks = set(hashes), set(rendered_from)
    plain = project.text_searches.filter(sha256__in=wanted | stacks, has_failed=False, identifier=None)
    if plain.count() == len(wanted | stacks):
        return ""
    search_now(project, wanted)
    held, failed = (wanted | stacks) & withheld_hashes(project), unsearchable_hashes(project)
    if held - failed:
        return (
            "It is held back, since one of its images shows text that may identify a patient. "
            "Black that out or waive it under Checks, and resume the run."
        )
    if wanted & failed:
        return (
            "One of its images is missing from the server, or could not be searched for text. "
            "Import the case again or waive that under Checks, and resume the run."
        )
    return ""


def require_clear(project: Project, hashes: Iterable[str], progress: Progress) -> None:
    """Call before writing pictures or stacks out."""
    # A release has plain copies of some pictures, and the findings and waivers are their originals'.
    originals = {copy: original for original, copy in plain_copies(project).items()}
    search_now(project, wanted := {originals.get(each, each) for each in hashes}, progress)
    failed = unsearchable_hashes(project)
    if held := (wanted & withheld_hashes(project)) - failed:
        raise InputError(
            f"Nothing was written: {count_of(len(held), 'image shows', 'images show')} text that may "
            "identify a patient. The Checks page and check_cases list them. Black out or waive each, or "
            "leave its case out. One that a frozen release has must be waived or purged."
        )
    if held := wanted & failed:
        raise InputError(
            f"Nothing was written: {count_of(len(held), 'image')} could not be searched for text. "
            "The Checks page and check_cases list them. Replace or waive each, or leave its case out."
        )


def within_a_request() -> Progress:
    """Gives up a search that would keep a browser waiting. What it has done is kept."""
    started: list[float] = []

    def report(stage: str, done: int, total: int) -> None:
        if not done:
            started[:] = [time.monotonic()]
        if stage == STAGE and done < total and time.monotonic() - started[0] > _PATIENCE_SECONDS:
            raise InputError(
                f"{count_of(total - done, 'image has', 'images have')} yet to be searched for text. "
                "Try again when the Checks page shows that the search has ended."
            )

    return report
