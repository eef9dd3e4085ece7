"""Leaving likely identifiers out of what Workup only carries along: a source's own fields, and file names."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any, TypeVar
from urllib.parse import unquote

from cases.evidence import Picture
from cases.identifiers.field_titles import Holds, cell_spans, held_under
from cases.identifiers.file_names import PICTURE_ENDINGS, neutral_name
from cases.identifiers.name_words import is_listed_name, is_ordinary
from cases.identifiers.patient_names import is_just_a_name
from cases.identifiers.text import (
    GREAT_AGE,
    NAME,
    REDACTED,
    blanked,
    identifier_spans,
    likely_identifiers,
    recurrences,
    scrubbed,
    stated_spans,
)
from cases.records import BaseCase
from cases.vocabulary import Span
from scoring.wording import some_of

Case = TypeVar("Case", bound=BaseCase)
Sifted = TypeVar("Sifted")
FILE_NAMES = "pictures' file names"
_LEFT_OUT = object()
_LABELS = ("name", "key", "label", "field", "tag", "keyword")
_MORE_THAN_A_YEAR = re.compile(r"\d{5}|\d\D+\d")
_CODE = re.compile(r"[A-Z]{0,3}(?:\d[ -]?){4,}[A-Z]?|\d+(?:[.-]\d+){2,}")
_SHORT = 200
_HAS_OWN_NUMBERS = (Holds.PUBLICATION, Holds.BOOKKEEPING)


@dataclass
class Sieve:
    """It remembers where it found something, so that one warning can cover a whole file or project."""

    # In a run, a bare date or number is the program's own.
    is_for_runs: bool = False
    # So that a reader still sees what a tool was given, and what it gave.
    keeps_titles: bool = False
    places: set[str] = field(default_factory=set)
    # Of the case that was sifted last: all that was left out, and the part that was surely its patient's.
    _wordings: set[str] = field(default_factory=set)
    identities: set[str] = field(default_factory=set)

    def warnings(self) -> list[str]:
        if not self.places:
            return []
        return [f"Likely identifiers were left out of: {some_of(sorted(self.places), 30)}."]

    def case(self, case: Case) -> Case:
        """Nothing that a question rests on changes."""
        self._wordings, self.identities = set(), set()
        is_published = case.is_dated_by_source or bool(case.source or case.extra.keys() & {"case_url", "doi"})
        dated = {name: value for name, value in case.extra.items() if is_published and name.lower() == "date"}
        sifted = with_unread_changed(case, self.fields)
        if dated:
            self.places -= set(map(_place, dated))
            self._wordings -= set(map(str, dated.values()))
            kept = sifted.extra | dated
            sifted = sifted.model_copy(update={"extra": {n: kept[n] for n in case.extra if n in kept}})
        # A column "Name" may hold the disease's.
        of_the_answer = {each for each in self._wordings if each.casefold() in case.headline.casefold()}
        self.identities -= of_the_answer
        if again := recurrences(*self._wordings - of_the_answer):
            sifted = with_unread_changed(sifted, lambda extra: scrubbed(extra, again))
        return self._with_neutral_names(sifted)

    def arriving(self, case: Case) -> Case:
        """The history loses what other fields show to be the patient's, if the check would miss it."""
        case = self.case(case)
        again = recurrences(*self.identities)
        if again and again.search(case.history):
            flagged = (case.history[slice(*span)] for _, span in identifier_spans(case.history))
            if not any(map(again.search, flagged)):
                self.places.add("the history")
                return case.with_history(again.sub(REDACTED, case.history))
        return case

    def fields(self, fields: dict[str, Any], path: tuple[str, ...] = ()) -> dict[str, Any]:
        kept = {}
        # As in {"name": "MRN", "value": "4471234"}.
        label = next((fields[n] for n in _LABELS if n in fields), None) if "value" in fields else None
        for title, value in fields.items():
            if _spans(title, is_strict=False):
                self.places.add("a field's title")
                continue
            is_labelled = title == "value" and isinstance(label, str) and not _spans(label, is_strict=False)
            sifted = self._value(value, (*path, str(label) if is_labelled else title))
            if sifted is not _LEFT_OUT:
                kept[title] = sifted
            elif self.keeps_titles:
                kept[title] = REDACTED
        return kept

    def text(self, text: str, place: str, *, is_strict: bool = False) -> str:
        """For prose, and for the JSON that a tool takes or gives."""
        with suppress(ValueError, RecursionError):
            if text.startswith(("{", "[")):
                inner = Sieve(self.is_for_runs, keeps_titles=True)
                sifted = inner._value(json.loads(text), ("",))
                self.places.update([place] * bool(inner.places))
                return json.dumps(sifted, ensure_ascii=text.isascii()) if inner.places else text
        return self._redacted(text, [span for _, span in _spans(text, is_strict=is_strict)], place)

    def conversation(self, sifted: Callable[[Callable[[str, str], str]], Sifted]) -> Sifted:
        """``sifted`` passes each text through a function. A name that any of them shows goes from all."""
        names: set[str] = set()

        def noted(text: str, place: str) -> str:
            names.update(_names_in(text))
            return text

        def cleaned(text: str, place: str) -> str:
            text = self.text(text, place)
            if not again or (without := scrubbed(said := _parsed(text), again)) == said:
                return text
            self.places.add(place)
            return without if isinstance(without, str) else json.dumps(without, ensure_ascii=text.isascii())

        sifted(noted)
        again = recurrences(*names)
        return sifted(cleaned)

    def _value(self, value: Any, path: tuple[str, ...]) -> Any:
        holds = held_under(path[-1], path[-2] if path[1:] else "")
        if holds is Holds.CREDIT or value is None or isinstance(value, bool):
            return value
        if _is_given_away_by_its_title(value, holds):
            return self._leave_out(value, path, is_sure=holds is Holds.IDENTITY)
        if isinstance(value, dict):
            return self.fields(value, path)
        if isinstance(value, list):
            # Places in a list can matter.
            return [REDACTED if (new := self._value(each, path)) is _LEFT_OUT else new for each in value]
        if isinstance(value, str):
            return self._text_value(value, holds, path)
        is_number = not self.is_for_runs and holds not in _HAS_OWN_NUMBERS and abs(value) >= 10**6
        is_number = is_number and bool(_spans(str(value).removesuffix(".0"), is_strict=True))
        return self._leave_out(value, path) if is_number else value

    def _text_value(self, text: str, holds: Holds, path: tuple[str, ...]) -> Any:
        is_strict = not self.is_for_runs and holds not in _HAS_OWN_NUMBERS
        is_expected = holds is Holds.PERHAPS_A_NAME
        may_be_a_name = is_expected or (is_strict and holds is not Holds.THINGS)
        if may_be_a_name and is_just_a_name(text, is_expected=is_expected and not self.is_for_runs):
            return self._leave_out(text, path, is_sure=is_expected)
        if len(text) < 1000 and PICTURE_ENDINGS.search(text):
            if "://" not in text:
                text = self._path(text, path)
            elif _names_someone(unquote(text.rpartition("/")[2])):
                return self._leave_out(text, path)
        found = _spans(text, is_strict=is_strict)
        if found and is_strict and holds is Holds.THINGS:
            sure = identifier_spans(text, is_of_things=True)
            found = tuple(each for each in found if each in sure)
        spans = [span for what, span in found if what != NAME or holds is not Holds.PUBLICATION]
        if spans and not re.search(r"[^\W\d_]{2}", blanked(text, spans).replace(REDACTED, "")):
            return self._leave_out(text, path)
        return self._redacted(text, spans, _place(*path))

    def _path(self, text: str, path: tuple[str, ...]) -> str:
        """Folders are named for patients too."""
        label, between, written = text.rpartition("::")
        *folders, name = re.split(r"[/\\]", written)
        is_named = any(map(_names_someone, folders))
        if neutral_name(name) == name and not is_named:
            return text
        self.places.add(_place(*path))
        return f"{label}{between}{neutral_name(name)}"

    def _redacted(self, text: str, spans: list[Span], place: str) -> str:
        if not spans:
            return text
        self.places.add(place)
        wordings = {text[start:end] for start, end in spans}
        self._wordings |= wordings
        again = recurrences(*wordings)
        return again.sub(REDACTED, blanked(text, spans)) if again else blanked(text, spans)

    def _leave_out(self, value: Any, path: tuple[str, ...], *, is_sure: bool = False) -> object:
        self.places.add(_place(*path))
        telling = set(filter(_is_telling, _leaves(value)))
        self._wordings |= telling
        self.identities |= telling if is_sure else set()
        return _LEFT_OUT

    def _with_neutral_names(self, case: Case) -> Case:
        pictures = case.all_pictures()
        named = [each.name for each in pictures if neutral_name(each.name) != each.name]
        if not named and all(_figure_name(each.name) == each.name for each in case.figures):
            return case
        self.places.add(FILE_NAMES)
        # An export puts a case's pictures in one folder.
        taken, names = {each.name.casefold() for each in pictures}, {}
        for name in dict.fromkeys(named):
            stem, dot, ending = neutral_name(name).partition(".")
            forms = (f"{stem}{f'-{n}' * (n > 1)}{dot}{ending}" for n in count(1))
            names[name] = next(form for form in forms if form.casefold() not in taken)
            taken.add(names[name].casefold())

        def renamed(picture: Picture) -> Picture:
            return picture.model_copy(update={"name": names.get(picture.name, picture.name)})

        units = (u.model_copy(update={"pictures": tuple(map(renamed, u.pictures))}) for u in case.evidence)
        figures = (
            f.model_copy(update={"picture": f.picture and renamed(f.picture), "name": _figure_name(f.name)})
            for f in case.figures
        )
        return case.model_copy(update={"evidence": tuple(units), "figures": tuple(figures)})


def with_unread_changed(case: Case, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Case:
    def changed(part: Any) -> Any:
        unread = {name: value for name in ("extra", "step_extra") if (value := vars(part).get(name))}
        new = {name: change(value) for name, value in unread.items()}
        return part if new == unread else part.model_copy(update=new)

    lists = case.lists_with_extra
    parts = {name: tuple(map(changed, getattr(case, name))) for name in lists}
    result: Case = changed(case)
    return (
        result
        if all(parts[name] == getattr(case, name) for name in lists)
        else result.model_copy(update=parts)
    )


def _parsed(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        if text.startswith(("{", "[")):
            return json.loads(text)
    return text


def _names_in(text: str) -> set[str]:
    """Unknown words that are a whole text are sooner an answer or a label."""
    said, sieve = _parsed(text), Sieve(is_for_runs=True)
    if not isinstance(said, str):
        sieve.fields({"": said})
    return {each for each in sieve.identities if not re.search(r"[\d@]", each)} | {
        name
        for leaf in _leaves(said)
        for found in likely_identifiers(leaf)
        if found.what == NAME
        and not ((name := leaf[slice(*found.span)]) == leaf.rstrip(".") and found.is_guessed)
    }


def _names_someone(name: str) -> bool:
    return bool(_spans(name.replace("_", " "), is_strict=False))


def _figure_name(name: str) -> str:
    """It is mostly "Figure 1a", and sometimes the file's."""
    return neutral_name(name) if PICTURE_ENDINGS.search(name) or _names_someone(name) else name


def _is_given_away_by_its_title(value: Any, holds: Holds) -> bool:
    if holds is Holds.PERHAPS_A_CODE:
        return isinstance(value, str | int) and _CODE.fullmatch(str(value).strip()) is not None
    if holds not in (Holds.IDENTITY, Holds.CONTACT, Holds.PATIENTS_DATE, Holds.PATIENTS_CODE):
        return False
    texts = [text for text in _leaves(value) if text.strip() not in ("", REDACTED)]
    if holds is Holds.CONTACT:
        # A lesion can be mobile too.
        texts = [text for text in texts if text.lower() not in ("yes", "no")]
    if holds is Holds.PATIENTS_DATE:
        return len(texts) > 1 or any(map(_MORE_THAN_A_YEAR.search, texts))
    if holds is Holds.PATIENTS_CODE:
        return any(len(re.sub(r"\D", "", text).lstrip("0")) > 3 or is_just_a_name(text) for text in texts)
    return any("://" not in text for text in texts)


def _leaves(value: Any) -> Iterable[str]:
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in _leaves(each)
        ]
    return [] if value is None or isinstance(value, bool) else [str(value).strip()]


def _is_telling(text: str) -> bool:
    """A patient's name given as “Unknown” says nothing of that word elsewhere."""
    if re.search(r"\d", text):
        return len(text) > 4
    words = re.findall(r"[^\W\d_]{3,}", text)
    return len(text) < _SHORT and any(is_listed_name(word) or not is_ordinary(word) for word in words)


def _place(*path: str) -> str:
    return f"“{'.'.join(title[:40] for title in path[-2:] if title)}”"


def _spans(text: str, *, is_strict: bool) -> tuple[tuple[str, Span], ...]:
    # Prompts repeat most of their lines.
    lines = text.split("\n")
    if lines[1:] and not any(_cached_spans(line, is_strict) for line in lines) and not any(cell_spans(text)):
        return ()
    return _cached_spans(text, is_strict)


@lru_cache(maxsize=8192)
def _cached_spans(text: str, is_strict: bool) -> tuple[tuple[str, Span], ...]:
    """An age alone singles nobody out within a team. It holds up only a public release."""
    found = identifier_spans(text) if is_strict else stated_spans(text)
    return tuple(each for each in found if each[0] != GREAT_AGE)
