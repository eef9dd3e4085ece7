"""What can be wrong with an explained differential."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from adjudication.benchmarks.explained.records import ExplainedCase
from cases.checks.findings import Check, Finding
from cases.checks.leaks import LEAK, Stance, leak_of, mentions_of
from cases.checks.passages import Passage, shown_of
from scoring.terms.synonyms import NO_SYNONYMS, Synonyms
from scoring.text import normalise


def _stated_diagnoses(record: ExplainedCase, synonyms: Synonyms = NO_SYNONYMS) -> Iterator[Finding]:
    """A note rightly names the complaint and known conditions, which a differential may list too."""
    units = (passage for unit in record.requestable for passage in shown_of(unit))
    for passage in (Passage("history", "the note", record.history), *units):
        for each in record.by_diagnosis.values():
            telling = [
                mention
                for mention in mentions_of(each.diagnosis, passage.text, synonyms)
                if mention.stance == Stance.CONCLUDED or (mention.is_whole and mention.stance == Stance.PLAIN)
            ]
            if telling:
                is_sure = any(one.is_whole and one.stance == Stance.CONCLUDED for one in telling)
                what = f"“{each.diagnosis}” of the differential"
                yield leak_of(each.diagnosis, what, passage, telling, is_sure=is_sure)


def _repeated_diagnoses(record: ExplainedCase) -> Iterator[Finding]:
    times = Counter(normalise(each.diagnosis) for each in record.explanations)
    for name, each in record.by_diagnosis.items():
        if name and times[name] > 1:
            message = f"“{each.diagnosis}” is listed more than once. Put its findings under one."
            yield REPEATED.finding(message, name)


def _unsupported_diagnoses(record: ExplainedCase) -> Iterator[Finding]:
    for name, each in record.by_diagnosis.items():
        if name and not each.findings:
            message = f"No finding supports “{each.diagnosis}”. Add some, or leave that to the readers."
            yield UNSUPPORTED.finding(message, name)


UNSUPPORTED = Check("unsupported", "Diagnosis with no finding", _unsupported_diagnoses)
REPEATED = Check("repeated", "Option or diagnosis given twice", _repeated_diagnoses)

CHECKS = (replace(LEAK, find=_stated_diagnoses), UNSUPPORTED, REPEATED)
