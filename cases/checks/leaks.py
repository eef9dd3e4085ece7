"""Whether anything that a model or a blind reader sees names an answer.

`leaks` reports every mention. Where texts rightly name diseases, a kind weighs each of `mentions_of` instead.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from cases.checks.diagnosis_names import Name, Text, is_inside, names_of, whole_names_of
from cases.checks.findings import Check, Finding
from cases.checks.own_names import with_own_names
from cases.checks.passages import Passage, seen_blind
from cases.records import BaseCase
from cases.vocabulary import Span, is_common, lines, root
from scoring.lazy_patterns import lazy_pattern
from scoring.terms.synonyms import NO_SYNONYMS, Synonyms
from scoring.text import normalise

_REACH = 200
_FEWEST_IN_A_SENTENCE = 7
_SENTENCE_END = lazy_pattern(r"[.!?]\s|\n\s*\n")
_NO_NAMES = frozenset({"yes", "no", "true", "false", "none", "neither", "both", "all", "normal", "unknown"})
_DENIAL = r"no|not|never|denie[sd]|without|negative|excluded?|ruled out"
_CONCLUDED_BEFORE = lazy_pattern(
    r"\b(?:(?:diagnos[ie]s|dx|differential|impression|assessment|conclusion|answer)"
    r"(?: is| was| are| of| includes?| ?:)"
    r"|(?:consistent|compatible|in keeping) with|(?:diagnostic|suggestive|typical|characteristic) of"
    r"|(?:suspicious|concerning) for|(?:is|was then|now) (?:diagnosed (?:with|as)|found to have)"
    r"|confirm(?:s|ed|ing)|prove[sd]|show(?:s|ed)|reveal(?:s|ed)|demonstrate[sd]"
    r"|suspected|likely|probable|presumed|rule out|r/o)"
    rf"\s+(?:(?!(?:{_DENIAL}|and|of|in|with)\b)[\w-]+ ){{0,2}}\Z",
    re.IGNORECASE,
)
_CONCLUDED_AFTER = lazy_pattern(
    r" (?:is|was|are|were|has been) (?:diagnosed|confirmed|suspected|made|established"
    r"|(?:the )?(?:(?:most likely|likeliest|final) )?(?:diagnosis|answer|cause))",
    re.IGNORECASE,
)
# These hold even against a conclusion, which is then an earlier one or someone else's.
_LONG_PAST = lazy_pattern(
    r"\b(?:(?:years?|months?) (?:ago|earlier)|(?:past|last) year|in childhood|as an? (?:child|infant)"
    r"|(?:previous|prior|past|known|earlier) diagnosis"
    r"|(?:his|her|whose) (?:\w+ )?(?:mother|father|sister|brother|aunt|uncle|grand\w+)"
    r"(?:['’]s| (?:has|had|is|was|died|underwent)))\b",
    re.IGNORECASE,
)
_BACKGROUND_BEFORE = lazy_pattern(
    rf"\b(?:{_DENIAL}|history|h/o|hx|p?mh|fh|known|previous(?:ly)?|prior|had|family|mother|father|sister|brother"
    r"|contact|exposed|medications?|takes|taking|treated for|vaccinated)\b",
    re.IGNORECASE,
)
_BACKGROUND_AFTER = lazy_pattern(
    r"(?: \w+){0,3}?:? (?:not|negative|excluded|ruled out"
    r"|antibod|antigen|ig[gm]|serolog|tit(?:er|re)|vaccin)",
    re.IGNORECASE,
)


class Stance(IntEnum):
    """What a sentence makes of the name."""

    # A known or a relative's illness, a denial, or the name of a test.
    BACKGROUND = 0
    PLAIN = 1
    # As in "the diagnosis is", or "the biopsy shows".
    CONCLUDED = 2


class Mention(NamedTuple):
    # Whether it says all of the answer, and not just its core or its cause.
    is_whole: bool
    stance: Stance
    span: Span

    def outweighs(self, other: "Mention") -> bool:
        """Whether it accounts for the other's words at least as well."""
        covers = self.span == other.span or is_inside(other.span, self.span)
        return covers and self.is_whole >= other.is_whole


def gives_away(text: str, record: BaseCase) -> bool:
    return names_an_answer(text, record.hidden_answers())


@lru_cache(maxsize=50_000)
def names_an_answer(text: str, answers: tuple[str, ...]) -> bool:
    return bool(_spans(text, _names_of_all(answers)))


def leaks(record: BaseCase, synonyms: Synonyms = NO_SYNONYMS) -> Iterator[Finding]:
    """The first of the record's answers is its diagnosis."""
    answers = record.hidden_answers()
    names = _names_of_all(answers)
    for passage in seen_blind(record):
        by_wording: dict[str, list[Span]] = {}
        found = _spans(passage.text, names)
        for start, end in with_own_names(found, passage.text, answers, synonyms):
            by_wording.setdefault(normalise(passage.text[start:end]), []).append((start, end))
        in_history = passage.id == "history"
        for wording, spans in by_wording.items():
            quoted = _quoted(passage, spans[0])
            remedy = "Redact or reword it" if in_history else "Reword it"
            yield LEAK.finding(
                f"“{quoted}” in {passage.place} gives the diagnosis away, "
                f"and {passage.seen_by} see it. {remedy}.",
                passage.id,
                wording,
                normalise(answers[0]),
                [passage.sentence(span) for span in spans],
                redactable=in_history,
                spans=tuple(spans) if in_history else (),
                place=passage.id,
                quote=quoted,
                skip=passage.repeats_before(quoted, spans[0]),
            )


def mentions_of(answer: str, text: str, synonyms: Synonyms = NO_SYNONYMS) -> list[Mention]:
    """An answer such as "Yes" or "3" names nothing, and a general word such as "Stroke" is at most a hint."""
    name = Name.of(answer)
    if len(name.words) < 2 and all(is_common(root(word)) or _is_no_name(word) for word in name.words):
        spans = [] if all(map(_is_no_name, name.words)) else _spans(text, [name])
        return [Mention(False, Stance.CONCLUDED, at) for at in spans if _stance(text, at) == Stance.CONCLUDED]
    whole = _spans(text, whole_names_of(answer)) or _verbatim(answer, text)
    whole = with_own_names(whole, text, [answer], synonyms, whole=True)
    parts = (
        span
        for span in _spans(text, names_of(answer))
        if not any(span[0] < end and start < span[1] for start, end in whole)
    )
    return [Mention(span in whole, _stance(text, span), span) for span in (*whole, *parts)]


def leak_of(answer: str, what: str, passage: Passage, found: Sequence[Mention], *, is_sure: bool) -> Finding:
    """``what`` says which answer it is. Rewording the sentence makes no new finding unless it tells more."""
    worst = max(found, key=lambda each: (each.is_whole, each.stance))
    quoted = _quoted(passage, worst.span)
    return LEAK.finding(
        f"“{quoted}” in {passage.place} {'gives' if is_sure else 'may give'} away {what}, "
        f"and {passage.seen_by} see it. Reword it.",
        passage.id,
        normalise(answer),
        is_sure,
        worst.stance == Stance.CONCLUDED,
        is_advice=not is_sure,
        place=passage.id,
        quote=quoted,
        skip=passage.repeats_before(quoted, worst.span),
    )


def _stated_answers(record: BaseCase, synonyms: Synonyms = NO_SYNONYMS) -> Iterator[Finding]:
    """For a kind with no leak check of its own."""
    for passage in seen_blind(record):
        for answer in dict.fromkeys(record.hidden_answers()):
            if found := [each for each in mentions_of(answer, passage.text, synonyms) if each.is_whole]:
                is_sure = any(each.stance != Stance.BACKGROUND for each in found)
                yield leak_of(answer, "the answer", passage, found, is_sure=is_sure)


def _is_no_name(word: str) -> bool:
    return word.casefold() in _NO_NAMES or word.isdigit() or len(word) < 2


def _verbatim(answer: str, text: str) -> list[Span]:
    """A whole sentence repeats its words, and so is not found as a name is."""
    words = answer.rstrip(". ").split()
    if len(words) < _FEWEST_IN_A_SENTENCE:
        return []
    return [match.span() for match in re.finditer(r"\s+".join(map(re.escape, words)), text, re.IGNORECASE)]


def _stance(text: str, span: Span) -> Stance:
    start, end = span
    before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])[-1]
    after = _SENTENCE_END.split(text[end : end + _REACH])[0]
    if _LONG_PAST.search(before) or _LONG_PAST.search(re.split("[,;]", after)[0]):
        return Stance.BACKGROUND
    if _CONCLUDED_BEFORE.search(before) or _CONCLUDED_AFTER.match(after):
        return Stance.CONCLUDED
    is_background = _BACKGROUND_BEFORE.search(before) or _BACKGROUND_AFTER.match(after)
    return Stance.BACKGROUND if is_background else Stance.PLAIN


def _quoted(passage: Passage, span: Span) -> str:
    start, end = span
    # A name ends with its last word, which may stand in brackets.
    if passage.text.count("(", start, end) > passage.text.count(")", start, end):
        end += passage.text.startswith(")", end)
    return " ".join(passage.text[start:end].split())


def _names_of_all(answers: tuple[str, ...]) -> list[Name]:
    return list(dict.fromkeys(name for each in answers for name in names_of(each)))


def _spans(passage: str, names: Sequence[Name]) -> list[Span]:
    if not passage or not names:
        return []
    text = _indexed(passage)
    found = _merged(span for name in names for span in text.find(name))
    innocent = [match.span() for match in _innocent().finditer(passage)] if found else []
    return [span for span in found if not any(is_inside(span, each) for each in innocent)]


def _merged(spans: Iterable[Span]) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


# Each of a case's answers is sought in the same few passages.
_indexed = lru_cache(maxsize=64)(Text)


@cache
def _innocent() -> re.Pattern[str]:
    return re.compile("|".join(rf"\b(?:{line})" for line in lines("innocent_phrases")), re.IGNORECASE)


LEAK = Check("leak", "Diagnosis given away", _stated_answers, takes_synonyms=True, blocks=True)
