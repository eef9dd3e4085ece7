"""A note with a differential, and the findings that support each of its diagnoses."""

from typing import Literal, Self

from cases.records import CaseRecord, Record
from scoring.highlights import Item
from scoring.text import normalise


class Finding(Record):
    """Words, with where the note has them if it does, or else a unit of evidence."""

    text: str = ""
    start: int | None = None
    evidence: str = ""

    @property
    def highlight(self) -> Item:
        return {"evidence": self.evidence} if self.evidence else {"text": self.text, "start": self.start}


class Explanation(Record):
    diagnosis: str
    findings: tuple[Finding, ...] = ()


class ExplainedCase(CaseRecord):
    """``history`` is the note, and ``section`` the specialty. There is no single final diagnosis."""

    kind: Literal["explained"] = "explained"
    diagnosis: str = ""
    explanations: tuple[Explanation, ...] = ()

    @property
    def by_diagnosis(self) -> dict[str, Explanation]:
        """By the normalised diagnosis. A source may spell one twice, and both lists then count."""
        found: dict[str, Explanation] = {}
        for each in self.explanations:
            earlier = found.get(normalise(each.diagnosis))
            merged = earlier and earlier.model_copy(update={"findings": earlier.findings + each.findings})
            found[normalise(each.diagnosis)] = merged or each
        return found

    def wording(self, finding: Finding) -> str:
        return self.keys.get(finding.evidence, finding.text)

    def wordings(self, diagnosis: str) -> list[str]:
        """The findings of a normalised diagnosis. One that the source repeats is here twice."""
        return [self.wording(finding) for finding in self.by_diagnosis[diagnosis].findings]

    def with_findings(self, diagnosis: str, findings: tuple[Finding, ...]) -> Self:
        changed = self.by_diagnosis[diagnosis].model_copy(update={"findings": findings})
        explanations = tuple((self.by_diagnosis | {diagnosis: changed}).values())
        return self.model_copy(update={"explanations": explanations})

    @property
    def headline(self) -> str:
        return "; ".join(each.diagnosis for each in self.explanations)

    def own_texts(self) -> list[str]:
        return [
            text for each in self.explanations for text in (each.diagnosis, *(f.text for f in each.findings))
        ]

    def own_counts(self) -> dict[str, int]:
        findings = [finding for each in self.explanations for finding in each.findings]
        anchored = sum(finding.start is not None for finding in findings)
        return {"diagnoses": len(self.explanations), "findings": len(findings), "anchored": anchored}

    def posed(self) -> list[object]:
        return [sorted(self.by_diagnosis)]
