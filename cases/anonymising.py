"""Keeping likely identifiers out of the copies of cases that others get. The project stays as it is."""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache, partial
from typing import Any, Self, TypeVar

from cases.checks.common import identifiers
from cases.checks.findings import Finding
from cases.checks.passages import KEPT_HISTORY, all_passages
from cases.identifiers.text import REDACTED, likely_identifiers, recurrences
from cases.identifiers.unread_fields import Sieve
from cases.models import Case
from cases.record_base import Record
from cases.records import BaseCase
from cases.revisions import published_revisions
from cases.source_copies import as_kept, deleted_words, without_words
from projects.identifier_pattern import unused, with_texts_cleaned
from projects.models import Project
from scoring.wording import count_of, some_of

R = TypeVar("R", bound=Record)
Value = TypeVar("Value")


class Anonymiser:
    """One for each release or export. It then says where it found something, and never what."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._waived = set(project.waivers.values_list("case_key", "fingerprint"))
        self._revised = set(project.cases.filter(current__number__gt=1).values_list("key", flat=True))
        self._start()

    def _start(self) -> None:
        self.places: set[str] = set()
        self.redacted_cases: set[str] = set()
        self.for_cases, self.for_runs = Sieve(places=self.places), Sieve(is_for_runs=True, places=self.places)

    def afresh(self) -> Self:
        """Another for the same work, which has found nothing yet. It makes no query."""
        other = copy(self)
        other._start()
        return other

    def facts(self) -> dict[str, list[str]]:
        return {"places": sorted(self.places), "redacted_cases": sorted(self.redacted_cases)}

    def warnings(self) -> list[str]:
        return warnings_of(self.facts())

    def prose(self, text: str, place: str, *, is_strict: bool = False) -> str:
        """For text on which nothing rests. ``is_strict`` takes bare dates and numbers too."""
        return text and self.for_runs.text(text, place, is_strict=is_strict)

    def revisions_of(self, key: str) -> list[BaseCase]:
        """Empty for a case that was never revised."""
        if key not in self._revised:
            return []
        return [each.record for each in published_revisions(self._project).filter(case__key=key)]

    def of_case(
        self, key: str, record: BaseCase, revisions: list[BaseCase] | None = None
    ) -> "CaseAnonymiser":
        """``record`` is the current one, without gold. Given ``revisions_of`` the case, it makes no query."""
        revisions = self.revisions_of(key) if revisions is None else revisions
        earlier = [each for each in revisions if each != record]
        wordings, waived = set[str](), set[str]()
        for each in (record, *earlier):
            (sieve := Sieve()).case(each)
            wordings |= sieve.identities
            for found in _to_redact(each):
                (waived if (key, found.fingerprint) in self._waived else wordings).add(found.quote)
        deleted = deleted_words([*earlier, *as_kept(record)], record)
        return CaseAnonymiser(self, key, wordings - waived - {""}, deleted)


def _to_redact(record: BaseCase) -> list[Finding]:
    if not any(_may_identify(passage.text) for passage in all_passages(record)):
        return []
    # An age over 89 holds up a public release, and no other.
    return [
        found
        for found in identifiers(record)
        if found.place != KEPT_HISTORY and not found.quote.lower().startswith("ninety")
    ]


def redactor_for(project: Project, key: str, record: BaseCase) -> Callable[[str], str]:
    """Redacts a case's open findings, as a release does, in what a model, an agent or a judge is sent."""
    wordings = _unwaived(project, key, _to_redact(record))
    return partial(wordings.sub, REDACTED) if wordings else str


def open_identifiers(project: Project, case: Case) -> re.Pattern[str] | None:
    """The words of its open findings, and those that were taken out of it, which a run may still quote."""
    revision = case.revision
    # With its data, which a purge rewrites.
    known = _checked(revision.pk, revision.created_at, hash(str(revision.data)))
    if known.findings is None:
        findings = _to_redact(revision.record)
        if revision.number > 1:
            earlier = published_revisions(project).filter(case=case, number__lt=revision.number)
            # What the case still says without a finding could never be waived.
            kept = "\n".join(passage.text for passage in all_passages(revision.record))
            findings += (
                found for each in earlier for found in _to_redact(each.record) if found.quote not in kept
            )
        known.findings = findings
    return _unwaived(project, case.key, known.findings)


@dataclass
class _Checked:
    findings: list[Finding] | None = None


@lru_cache(maxsize=20_000)
def _checked(revision_id: int, created_at: datetime, data_hash: int) -> _Checked:
    return _Checked()


def _unwaived(project: Project, key: str, found: Sequence[Finding]) -> re.Pattern[str] | None:
    """Most cases have no finding, and then this makes no query."""
    if not recurrences(*(quotes := {each.quote for each in found} - {""})):
        return None
    waived = set(project.waivers.filter(case_key=key).values_list("fingerprint", flat=True))
    return recurrences(*quotes - {each.quote for each in found if each.fingerprint in waived})


# Every turn of every run asks this of the same texts.
@lru_cache(maxsize=8192)
def _may_identify(text: str) -> bool:
    return bool(likely_identifiers(text))


def warnings_of(facts: Mapping[str, Sequence[str]]) -> list[str]:
    found = Sieve(places=set(facts["places"])).warnings()
    if keys := facts["redacted_cases"]:
        cases = f"{count_of(len(keys), 'case')}: {some_of(keys)}"
        found.append(
            f"Likely identifiers were redacted in this copy of {cases}. "
            "Fix each finding under Checks, or waive it to keep the words."
        )
    return found


class CaseAnonymiser:
    """``wordings`` are likely identifiers, and go from every text. ``deleted`` only go from hidden copies."""

    def __init__(self, whole: Anonymiser, key: str, wordings: set[str], deleted: set[str]) -> None:
        self.whole, self.key, self._hidden = whole, key, wordings | deleted
        self.identifiers, self._gone = recurrences(*wordings), recurrences(*self._hidden)

    def exported(self, record: BaseCase) -> BaseCase:
        return self.redacted(self.sifted(record))

    def sifted(self, record: BaseCase) -> BaseCase:
        """Changes only what no question rests on."""
        sifted = self.whole.for_cases.case(record)
        if (result := without_words(sifted, self._hidden)) != sifted:
            self.whole.places.add("hidden copies of the cases' texts")
        return result

    def as_seen(self, record: BaseCase) -> BaseCase:
        """For a revision that a run saw, whose evidence may have had other labels."""
        record = self.sifted(record)
        units = tuple(each.model_copy(update={"key": self.unquoted(each.key)}) for each in record.evidence)
        return record.model_copy(update={"evidence": units})

    def redacted(self, record: BaseCase) -> BaseCase:
        if not self.identifiers:
            return record
        # Findings follow their words.
        result = self.cleaned(record.with_history(self.text(record.history)))
        if result == record:
            return record
        self.whole.redacted_cases.add(self.key)
        units, keys = [], set[str]()
        for unit in result.evidence:
            keys.add(key := unused(unit.key, keys))
            units.append(unit.model_copy(update={"key": key}))
        return result.model_copy(update={"evidence": tuple(units)}).with_history(result.history)

    def text(self, text: str) -> str:
        return self.identifiers.sub(REDACTED, text) if self.identifiers else text

    def cleaned(self, record: R) -> R:
        if not self.identifiers:
            return record
        data = record.model_dump(mode="json")
        return (
            record
            if (result := with_texts_cleaned(data, self.text)) == data
            else record.model_validate(result)
        )

    def carried(self, fields: dict[str, Any]) -> dict[str, Any]:
        """For prompts, and the other fields that a run only carries along."""
        return self.whole.for_runs.fields(self.unquoted(fields))

    def unquoted(self, value: Value) -> Value:
        if not (gone := self._gone):
            return value
        result: Value = with_texts_cleaned(value, lambda text: gone.sub(REDACTED, text))
        if result != value:
            self.whole.places.add("what runs quote of the cases")
        return result
