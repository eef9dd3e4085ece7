"""A workup from what was taken out of a pasted report."""

from adjudication.benchmarks.workup.formats.differential_lists import entries_in
from adjudication.benchmarks.workup.records import Site, WorkupCase
from adjudication.drafting.report import Extract


def from_report(extract: Extract) -> WorkupCase:
    site = {"side": extract.side or None, "side_wording": extract.side.capitalize(), "region": extract.region}
    listed = extract.differential
    # In a list with a line for each entry, the commas are the entries' own.
    if len(listed) == 1 and "differential" not in extract.by_model:
        listed = tuple(entries_in(listed[0], extract.diagnosis.rstrip(".")))
    return WorkupCase(
        history=extract.history,
        diagnosis=extract.diagnosis,
        site=Site.model_validate(site),
        differential=listed,
        # Where the rules look for the side and the site.
        extra={"findings": extract.findings} if extract.findings else {},
    )
