"""Restoring the synonyms that a release's grades rest on, so that the rule judge gives those grades again."""

from collections import Counter
from contextlib import suppress

from adjudication.gold.case_data import CaseData
from cases.models import Terminology
from cases.terms.quotes import Swap, quoted_in
from cases.terms.terminologies import change_synonym
from projects.models import Member, Project
from scoring.errors import InputError
from scoring.terms.synonyms import key_of


def synonyms_in(case_data: CaseData) -> set[tuple[bool, Swap]]:
    verdicts = (each.verdicts["rules"] for each in case_data.trajectories if "rules" in each.verdicts)
    reasons = {remark.reason for verdict in verdicts for remark in verdict.remarks}
    return {each for reason in reasons for each in quoted_in(reason)}


def restore_synonyms(project: Project, quoted: set[tuple[bool, Swap]], by: Member | None) -> None:
    """As changes by hand, since those merge with the original lists if the lead loads them too."""
    for of in Terminology.Of:
        swaps = sorted(swap for is_site, swap in quoted if is_site == (of == Terminology.Of.SITE))
        for term, *synonyms in _concepts(swaps):
            for synonym in synonyms:
                # The project's own lists may give the term several meanings.
                with suppress(InputError):
                    change_synonym(project, term, synonym, of=of, by=by)


def _concepts(swaps: list[Swap]) -> list[list[str]]:
    """The names of each, the one most often meant first. Cases may word one disease differently."""
    written = {key_of(name): name for swap in swaps for name in swap}
    groups = {key: frozenset([key]) for key in written}
    for said, meant in swaps:
        joined = groups[key_of(said)] | groups[key_of(meant)]
        groups |= dict.fromkeys(joined, joined)
    uses = Counter(key_of(swap.meant) for swap in swaps)
    return [
        [written[key] for key in sorted(group, key=lambda key: (-uses[key], key))]
        for group in dict.fromkeys(groups.values())
    ]
