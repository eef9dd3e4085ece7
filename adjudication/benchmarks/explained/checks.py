"""What can be wrong with an explained differential."""

from collections import Counter
from collections.abc import Iterator

from adjudication.benchmarks.explained.records import ExplainedCase
from cases.checks.findings import Check, Finding, finding
from scoring.text import normalise


def weak_explanations(record: ExplainedCase) -> Iterator[Finding]:
    times = Counter(normalise(each.diagnosis) for each in record.explanations)
    for name, each in record.by_diagnosis.items():
        if name and times[name] > 1:
            message = f"“{each.diagnosis}” is listed more than once. Put its findings under one."
            yield finding(Check.REPEATED, message, name)
        if name and not each.findings:
            message = f"No finding supports “{each.diagnosis}”. Add some, or leave that to the readers."
            yield finding(Check.UNSUPPORTED, message, name)
