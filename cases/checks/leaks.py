"""Whether anything that an agent or a blind reader sees names the diagnosis."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

from cases.checks.diagnosis_names import Name, Text, is_inside, names_of
from cases.checks.findings import Check, Finding, finding
from cases.checks.passages import seen_by_agents, seen_by_blind_readers
from cases.records import BaseCase
from cases.vocabulary import Span, lines
from scoring.text import normalise


def gives_away(text: str, record: BaseCase) -> bool:
    return bool(_mentions(text, _names(record)))


@lru_cache(maxsize=50_000)
def names_an_answer(text: str, answers: tuple[str, ...]) -> bool:
    return bool(_mentions(text, _names_of_all(answers)))


def _names(record: BaseCase) -> list[Name]:
    return _names_of_all(record.hidden_answers())


def _names_of_all(answers: tuple[str, ...]) -> list[Name]:
    return list(dict.fromkeys(name for each in answers for name in names_of(each)))


def leaks(record: BaseCase) -> Iterator[Finding]:
    names = _names(record)
    seen = [(each, "models") for each in seen_by_agents(record)]
    seen += ((each, "readers") for each in seen_by_blind_readers(record))
    for passage, who in seen:
        by_wording: dict[str, list[Span]] = {}
        for start, end in _mentions(passage.text, names):
            by_wording.setdefault(normalise(passage.text[start:end]), []).append((start, end))
        in_history = passage.id == "history"
        for wording, spans in by_wording.items():
            quoted = " ".join(passage.text[slice(*spans[0])].split())
            remedy = "Redact or reword it" if in_history else "Reword it"
            yield finding(
                Check.LEAK,
                f"“{quoted}” in {passage.place} gives the diagnosis away, and {who} see it. {remedy}.",
                passage.id,
                wording,
                normalise(record.headline),
                [passage.sentence(span) for span in spans],
                redactable=in_history,
                spans=tuple(spans) if in_history else (),
                place=passage.id,
                quote=quoted,
            )


def _merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def _mentions(passage: str, names: list[Name]) -> list[Span]:
    if not passage or not names:
        return []
    text = Text(passage)
    found = _merged(span for name in names for span in text.find(name))
    innocent = [match.span() for match in _innocent().finditer(passage)] if found else []
    return [
        (start, end) for start, end in found if not any(is_inside((start, end), each) for each in innocent)
    ]


@cache
def _innocent() -> re.Pattern[str]:
    return re.compile("|".join(rf"\b(?:{line})" for line in lines("innocent_phrases")), re.IGNORECASE)
