"""Hiding a case's likely identifiers from everyone but leads and curators.

A bar stands for each character, so a highlight's offsets hold in the note as it is shown. Only pages are
masked: an answer that repeats hidden words gets them back before it is stored.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, TypeVar, cast

from django.utils.crypto import salted_hmac

from adjudication.gold.questions import QuestionKind
from adjudication.review.panes import Panes
from cases.anonymising import open_identifiers
from cases.models import Case
from cases.record_base import Record
from projects.models import Member
from scoring.values import Value

BAR = "░"
_SIGN = re.compile(r"\\u[0-9a-fA-F]{4}|\\[nrt]|.", re.DOTALL)
Shown = TypeVar("Shown")


@dataclass(frozen=True)
class IdentifierMask:
    pattern: re.Pattern[str] | None = None
    # The case's history, into which highlights point.
    note: str = ""

    def __call__(self, text: str) -> str:
        if not self.pattern:
            return text
        text = self.pattern.sub(lambda found: BAR * len(found[0]), text)
        if "\\" not in text:
            return text
        # A tool's result is JSON, which spells out accents and line breaks.
        signs = _SIGN.findall(text)
        decoded = "".join(json.loads(f'"{each}"') if len(each) > 1 else each for each in signs)
        for found in self.pattern.finditer(decoded):
            signs[found.start() : found.end()] = (BAR * len(each) for each in signs[slice(*found.span())])
        return "".join(signs)

    def over(self, shown: Shown) -> Shown:
        """A copy of a page's context with every text masked. Rows of the database are left as they are."""
        return cast(Shown, self._masked(shown, {})) if self.pattern else shown

    def normalised(self, text: str) -> str:
        """For text that has lost its capitals."""
        return IdentifierMask(self.pattern and re.compile(self.pattern.pattern, re.IGNORECASE))(text)

    def value(self, kind: QuestionKind, value: Value) -> Value:
        """An answer, a proposal or a choice, as the room holds it. `unmasked` is the way back."""
        if not self.pattern:
            return value
        if kind.choices and isinstance(value, str):
            # Bars alone would not tell two choices apart that differ only in a date.
            return value if self.normalised(value) == value else _token(value)
        if isinstance(value, list):
            return [self._passage(each) if _start_of(each) is not None else self.over(each) for each in value]
        return self.over(value)

    def unmasked(self, sent: Value, known: Sequence[Value]) -> Value:
        """``known`` are the values that the page may have held. Bars in a reader's own wording stay."""
        for each in known:
            if _stands_for(sent, each) or (isinstance(each, str) and sent == _token(each)):
                return each
        if isinstance(sent, list):
            parts = [part for each in known if isinstance(each, list) for part in each]
            return [self._from_note(self.unmasked(each, parts)) for each in sent]
        return sent

    def _passage(self, item: Value) -> Value:
        shown = self(self.note)[item["start"] :].ljust(len(item["text"]))
        text = "".join(BAR if there == BAR else own for own, there in zip(item["text"], shown, strict=False))
        return item | {"text": self(text)}

    def _from_note(self, item: Value) -> Value:
        """A passage that cuts into an identifier takes it in, since a part would not be known again."""
        if (start := _start_of(item)) is None or BAR not in item["text"]:
            return item
        end = start + len(item["text"])
        if not _stands_for(item["text"], self.note[start:end]):
            return item
        for found in self.pattern.finditer(self.note) if self.pattern else ():
            if found.start() < end and start < found.end():
                start, end = min(start, found.start()), max(end, found.end())
        return {"text": self.note[start:end], "start": start}

    def _masked(self, value: Any, done: dict[int, Any]) -> Any:
        """``done`` is by id, since many labels share one trajectory."""
        if isinstance(value, str):
            return value if (text := self(value)) == value else text
        if id(value) not in done:
            done[id(value)] = self._with_parts_masked(value, done)
        return done[id(value)]

    def _with_parts_masked(self, value: Any, done: dict[int, Any]) -> Any:
        def masked(names: Iterable[str]) -> dict[str, Any]:
            return {name: self._masked(getattr(value, name), done) for name in names if name != "kind"}

        if isinstance(value, Record):
            return value.model_copy(update=masked(type(value).model_fields))
        if is_dataclass(value) and not isinstance(value, QuestionKind | Panes | type):
            return replace(value, **masked(field.name for field in fields(value)))
        if isinstance(value, dict):
            return {key: self._masked(each, done) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return getattr(value, "_make", type(value))(self._masked(each, done) for each in value)
        return value


def identifier_mask(member: Member, case: Case) -> IdentifierMask:
    if member.manages:
        return IdentifierMask(note=case.revision.record.history)
    return IdentifierMask(open_identifiers(member.project, case), case.revision.record.history)


def has_bars(value: Value) -> bool:
    return any(BAR in text for text in _texts_in(value))


def _texts_in(value: Value) -> Iterator[str]:
    for each in value if isinstance(value, list) else [value]:
        if isinstance(text := each.get("text") if isinstance(each, dict) else each, str):
            yield text


def _token(choice: str) -> str:
    return BAR + salted_hmac("masked choice", choice, algorithm="sha256").hexdigest()[:16]


def _start_of(item: Value) -> int | None:
    """Of a highlighted passage. What a browser sends may be anything at all."""
    match item:
        case {"text": str(), "start": int(start)} if start >= 0:
            return start
    return None


def _stands_for(sent: Value, value: Value) -> bool:
    """Whether they differ only under bars. It asks no mask, which a waiver may have lifted meanwhile."""
    if isinstance(sent, dict) and isinstance(value, dict):
        return sent.keys() == value.keys() and all(_stands_for(sent[key], value[key]) for key in sent)
    if isinstance(sent, str) and isinstance(value, str):
        return len(sent) == len(value) and all(a in (BAR, b) for a, b in zip(sent, value, strict=True))
    if isinstance(sent, list) and isinstance(value, list):
        return len(sent) == len(value) and all(map(_stands_for, sent, value))
    return bool(sent == value)
