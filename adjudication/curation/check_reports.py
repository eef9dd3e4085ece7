"""A project's findings, as a member may see them and as JSON."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from adjudication.review.blinding.visibility import references_shown
from adjudication.review.eligibility import avoids_references
from cases.checks.common import MISSING_LICENCE, check_titles
from cases.models import Case
from cases.project_checks import CaseFinding, project_findings
from cases.revisions import active_cases
from projects.models import Member

# Well within the limit on the fields of a request.
MOST_IN_A_FORM = 5000


def without_licence(rows: Iterable[CaseFinding]) -> list[int]:
    """Their cases, or as many as one form can name."""
    found = [row for row in rows if row.finding.check == MISSING_LICENCE.name and not row.finding.waived]
    return [row.case_id for row in found[:MOST_IN_A_FORM]]


def findings_open_to(member: Member) -> tuple[list[CaseFinding], int]:
    """The findings that the member may be shown, and how many cases are left out.

    Even that a case has a leak, or no essential unit, is a hint. So a case that the member may yet
    read blind is left out whole, and counted whether or not it has findings.
    """
    rows = project_findings(member.project)
    if not avoids_references(member):
        return rows, 0
    cases = list(active_cases(member.project).only("pk", "project"))
    shown = references_shown(member, cases)
    return [row for row in rows if row.case_id in shown], len(cases) - len(shown)


def record_showing(member: Member, rows: Iterable[CaseFinding]) -> None:
    """Call before showing findings, since a message can quote the diagnosis."""
    references_shown(member, [Case(pk=case_id) for case_id in {row.case_id for row in rows}])


def report(rows: list[CaseFinding]) -> dict[str, Any]:
    counts = Counter(row.finding.check for row in rows if not row.finding.waived)
    return {
        "counts": {check: counts[check] for check in check_titles()},
        "findings": [
            {
                "case_id": row.key,
                "check": row.finding.check,
                "message": row.finding.message,
                "fingerprint": row.finding.fingerprint,
                "blocks": row.finding.blocks,
                "waived": row.finding.waived or None,
            }
            for row in rows
        ],
    }
