"""A note with a differential, and the findings that support each of its diagnoses."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field
from rapidfuzz.distance import Postfix, Prefix

from adjudication.benchmarks.former_fields import CaseWithFormerFields
from adjudication.trajectories.records import BaseTrajectory
from cases.kind_parts import Merger, Part
from cases.record_base import Document, Record, stored_as
from cases.records import BaseCase
from scoring.highlights import MAX_ITEMS, Item, anchored
from scoring.merging import merged_order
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


class ExplainedCase(CaseWithFormerFields):
    """``history`` is the note. There is no single final diagnosis."""

    required: ClassVar[dict[str, str]] = {"history": "a note"}
    section_title: ClassVar[str] = "Specialty"
    field_titles: ClassVar[dict[str, str]] = BaseCase.field_titles | {"specialty": section_title}

    kind: Literal["explained"] = "explained"
    specialty: Annotated[str, stored_as("section")] = ""
    explanations: tuple[Explanation, ...] = ()

    @classmethod
    def blank(cls) -> Self:
        return cls(history="", explanations=(Explanation(diagnosis=""),))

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

    @property
    def filed_under(self) -> str:
        return self.specialty

    def hidden_answers(self) -> tuple[str, ...]:
        return (*super().hidden_answers(), *(each.diagnosis for each in self.explanations if each.diagnosis))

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

    @classmethod
    def with_passages_moved(cls, data: Document, moved: Callable[[Any, str], Any]) -> Document:
        explanations = [
            each | {"findings": [moved(one, data["history"]) for one in each.get("findings", ())]}
            for each in data.get("explanations", ())
        ]
        return data | {"explanations": explanations}

    def merger(self, mine: Self, theirs: Self) -> Merger:
        return _ExplanationMerger(self, mine, theirs)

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

    def said_by_turn(self, pixels: Mapping[str, str]) -> Sequence[object]:
        return [
            [
                [[normalise(text) for text in (claim.diagnosis, *claim.findings)] for claim in each.claims],
                [normalise(note) for note in each.notes],
            ]
            for each in self.rounds
        ]


class _ExplanationMerger(Merger):
    def __init__(self, base: ExplainedCase, mine: ExplainedCase, theirs: ExplainedCase) -> None:
        self.cases = base, mine, theirs
        self.sides = [_identified(case, base) for case in self.cases]

    def label(self, path: tuple[Hashable, ...]) -> str:
        match path:
            case ("explanations", id_, *field):
                named = (side[id_].diagnosis for side in self.sides if id_ in side)
                return ", ".join([next(filter(None, named), "New diagnosis"), *map(str, field[:1])])
        return ""

    def add_to(self, documents: list[Document]) -> None:
        for document, side in zip(documents, self.sides, strict=True):
            document["explanations"] = {
                id_: {"diagnosis": each.diagnosis, "findings": [_entry(one) for one in each.findings]}
                for id_, each in side.items()
            }

    def take_from(self, merged: Document) -> None:
        listed, explanations = merged["explanations"], []
        anchored = [
            dict(zip(side, case.with_history(merged["history"]).explanations, strict=True))
            for case, side in zip(self.cases, self.sides, strict=True)
        ]
        for id_ in filter(listed.__contains__, merged_order(*self.sides)):
            # Each keeps its place in the note, which may not be the first with those words.
            known = [one for side in anchored[1:] if id_ in side for one in side[id_].findings]
            findings = []
            for entry in listed[id_]["findings"]:
                findings.append(next(one for one in known if _entry(one) == entry))
                known.remove(findings[-1])
            explanations.append(Explanation(diagnosis=listed[id_]["diagnosis"], findings=tuple(findings)))
        merged["explanations"] = explanations


def _entry(finding: Finding) -> object:
    """Without its place in the note, so that a finding which only moved is no change."""
    return (finding.evidence,) if finding.evidence else finding.text


def _identified(case: ExplainedCase, base: ExplainedCase) -> dict[Hashable, Explanation]:
    """Diagnoses have no ids. Each gets its place in the base, known by its name, findings or position."""

    def findings(each: Explanation) -> set[object]:
        return set(map(_entry, each.findings))

    signs: tuple[Callable[[Explanation, Explanation, bool], object], ...] = (
        lambda old, new, in_place: in_place and old.diagnosis == new.diagnosis,
        lambda old, new, in_place: old.diagnosis and normalise(old.diagnosis) == normalise(new.diagnosis),
        lambda old, new, in_place: old.findings and findings(old) == findings(new),
        lambda old, new, in_place: in_place and (not old.findings or findings(old) & findings(new)),
        lambda old, new, in_place: not old.diagnosis and not new.diagnosis,
    )
    found: dict[int, int] = {}
    for sign in signs:
        for place, each in enumerate(case.explanations):
            for before, old in enumerate(base.explanations):
                if place not in found and before not in found.values() and sign(old, each, before == place):
                    found[place] = before
    identified: dict[Hashable, Explanation] = {}
    for place, each in enumerate(case.explanations):
        name = normalise(each.diagnosis)
        identified[found.get(place, (name, place) if name in identified else name)] = each
    return identified
