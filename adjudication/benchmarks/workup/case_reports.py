"""A workup from what was taken out of a pasted report."""

from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.drafting.report import Extract


def from_report(extract: Extract) -> WorkupCase:
    site = {"side": extract.side or None, "side_wording": extract.side.capitalize(), "region": extract.region}
    return WorkupCase(
        history=extract.history,
        diagnosis=extract.diagnosis,
        site=Site.model_validate(site),
        differential=extract.differential,
        # Where the rules look for the side and the site.
        extra={"findings": extract.findings} if extract.findings else {},
    )
