"""A note with a differential, and the findings that support each of its diagnoses."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field
from rapidfuzz.distance import Postfix, Prefix

from adjudication.trajectories.records import BaseTrajectory
from cases.records import BaseCase, Part, Record
from scoring.highlights import MAX_ITEMS, Item, anchored
from scoring.text import normalise
from scoring.values import MAX_TEXT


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


class ExplainedCase(BaseCase):
    """``history`` is the note, and ``section`` the specialty. There is no single final diagnosis."""

    required: ClassVar[dict[str, str]] = {"history": "a note"}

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
        placed = sum(finding.start is not None for finding in findings)
        return {"diagnoses": len(self.explanations), "findings": len(findings), "anchored": placed}

    def posed(self) -> list[object]:
        return [sorted(self.by_diagnosis)]

    def own_parts(self) -> dict[str, Part]:
        parts, seen = {}, Counter[str]()
        for each in self.explanations:
            seen[name := normalise(each.diagnosis)] += 1
            id_, findings = f"{name} #{seen[name]}", "\n".join(map(self.wording, each.findings))
            parts[f"{id_}.diagnosis"] = Part("Diagnosis", each.diagnosis)
            parts[f"{id_}.findings"] = Part(f"{each.diagnosis or 'No name'}, findings", findings)
        return parts

    def own_lacks(self) -> dict[str, str]:
        found = {} if self.explanations else {"diagnoses": "The case needs a diagnosis."}
        for number, each in enumerate(self.explanations, 1):
            name = normalise(each.diagnosis)
            if not name:
                found["name"] = f"Diagnosis {number} needs a name."
            # A reader could not confirm more.
            if len(each.findings) > MAX_ITEMS or any(len(one.text) > MAX_TEXT for one in each.findings):
                found[f"{name}.findings"] = (
                    f"Diagnosis {number} can have {MAX_ITEMS} findings, of {MAX_TEXT:,} characters each."
                )
        return found

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        def repointed(finding: Finding) -> Finding | None:
            if finding.evidence in new_id:
                return finding.model_copy(update={"evidence": new_id[finding.evidence]})
            return None if finding.evidence else finding

        return self._with_each_finding(repointed)

    def with_history(self, history: str) -> Self:
        """Findings follow their words. Where the note has them twice, they stay with the same mention."""
        old = self.history
        same_start = Prefix.similarity(old, history)
        same_end = Postfix.similarity(old[same_start:], history[same_start:])

        def followed(finding: Finding) -> Finding:
            if finding.evidence:
                return finding
            start = finding.start
            if start is not None and start >= len(old) - same_end:
                start += len(history) - len(old)
            return Finding.model_validate(anchored({"text": finding.text, "start": start}, history))

        return super().with_history(history)._with_each_finding(followed)

    def _with_each_finding(self, change: Callable[[Finding], Finding | None]) -> Self:
        explanations = tuple(
            each.model_copy(update={"findings": tuple(filter(None, map(change, each.findings)))})
            for each in self.explanations
        )
        return self.model_copy(update={"explanations": explanations})


class Claim(Record):
    diagnosis: str
    findings: tuple[str, ...] = ()


class Round(Record):
    # What this step did, such as "Inference 2" or "Examination 2".
    title: str = ""
    claims: tuple[Claim, ...] = ()
    # What else the step gave or was given, such as the findings recalled or the diagnoses fed back.
    notes: tuple[str, ...] = ()


class ExplainedTrajectory(BaseTrajectory):
    kind: Literal["explained"] = "explained"
    rounds: tuple[Round, ...] = Field(min_length=1)

    @property
    def claims(self) -> tuple[Claim, ...]:
        return self.rounds[-1].claims
