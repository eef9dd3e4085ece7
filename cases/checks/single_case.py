"""The checks that need no other case."""

from cases.checks.evidence import essential_units, indistinguishable_units, missing_images, unchecked_imports
from cases.checks.findings import Check, Finding, finding
from cases.checks.identifiers import identifiers
from cases.checks.leaks import leaks
from cases.checks.sides import contradicted_side
from cases.records import CaseRecord


def own_findings(record: CaseRecord, budget: int) -> list[Finding]:
    found = [
        *leaks(record),
        *identifiers(record),
        *essential_units(record, budget),
        *indistinguishable_units(record),
        *contradicted_side(record),
        *missing_images(record),
        *unchecked_imports(record),
    ]
    if not record.licence.strip():
        message = "No licence is given, so nobody can tell whether the case may be shared. Add it."
        found.append(finding(Check.MISSING_LICENCE, message, record.source))
    return found
