"""Hiding the names of models, their makers and their runs inside what the models wrote."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from django.db.models import QuerySet

from adjudication.review.panes import Mask
from adjudication.trajectories.models import Run
from adjudication.trajectories.runs import ON_RECORD
from projects.models import Project
from projects.prepared import prepared
from scoring.terms.tables import disease_entries, organ_words

MASKED = "[model]"
_DASH = r"[-_:\u2010-\u2013]"
_GAP = r"[-_:\s\u2010-\u2013]"
# Not \b, since Chinese has no spaces and Markdown puts underscores around a word.
_START, _END = r"(?<![a-zà-ÿ0-9])", r"(?![a-zà-ÿ0-9])"
_NO_MEASUREMENT = r"(?![.,]?\d|\s?(?:%|(?:[cm]m|ml|i?u|x|times|days?|weeks?|months?|years?)\b))"
_VERSION = rf"{_GAP}?v?\d(?:\.\d+)*[a-z]?{_END}{_NO_MEASUREMENT}"
_INTRODUCTION = (
    r"\b(?:I am|I['\u2019]m|my name is|(?:model|assistant) from)\s+"
    r"|\b(?:made|built|created|developed|trained) by\s+"
    r"|(?:^|(?<=[.!?(]\s)|(?<=\())as\s+(?=\w+(?:,|\s+I\b))"
)


def name_mask(project: Project) -> Mask:
    names = {each for name, values in _named_runs(project.pk) for each in (values["model"], name)}
    return mask_for(frozenset(names))


@prepared
def _named_runs(project_id: int) -> QuerySet[Run, tuple[str, Any]]:
    """With the withdrawn ones, since they can come back."""
    return Run.objects.filter(project=project_id, state__in=ON_RECORD).values_list("name", "values")


@lru_cache(maxsize=64)
def mask_for(names: frozenset[str]) -> Mask:
    """Hides these names, and the well-known ones of ``model_names.toml``."""
    table = _table()
    # "openai/gpt-5" calls itself "GPT-5", and "llava:13b" may leave out its size.
    short = {name.rpartition("/")[2] for name in names}
    forms = names | short | {name.partition(":")[0] for name in short}
    certain = _any_of([*filter(_is_distinctive, forms), *table["families"], *table["makers"]])
    ambiguous = _any_of(table["ambiguous"])
    tail = (
        rf"(?:{_VERSION}|{_GAP}?{_any_of(table['editions'])}{_END}|{_GAP}\d+b{_END}|{_DASH}\d+[a-z]?{_END})*"
    )
    pattern = re.compile(
        rf"{_START}(?P<medical>{_any_of(table['medical'])}){_END}"
        rf"|(?P<introduction>{_INTRODUCTION})(?:{certain}|{ambiguous}){tail}{_END}"
        rf"|{_START}(?:{certain}|{ambiguous}(?={_VERSION})){tail}{_END}",
        re.IGNORECASE,
    )
    company = re.compile(_any_of(table["eponym_company"]), re.IGNORECASE)
    eponyms = {name.casefold() for name in table["eponyms"]}

    def replace(found: re.Match[str]) -> str:
        if found["medical"] or (found[0].casefold() in eponyms and company.search(found.string)):
            return found[0]
        return (found["introduction"] or "") + MASKED

    return lambda text: pattern.sub(replace, text)


def _any_of(names: Iterable[str]) -> str:
    """Longest first, so that no part of a name is left standing."""
    forms = (
        f"{_GAP}?".join(re.escape(word).replace("'", "['\u2019]") for word in re.split(_GAP, name) if word)
        for name in sorted(names, key=lambda name: (-len(name), name))
    )
    return f"(?:{'|'.join(forms)})"


def _is_distinctive(name: str) -> bool:
    """A name of one or two letters, or one such as "MRI only", would mask ordinary text."""
    words = set(re.findall(r"[^\W_]+", name.casefold()))
    return len(name) > 2 and any(word not in _clinical_words() and not word.isdecimal() for word in words)


@cache
def _clinical_words() -> set[str]:
    phrases = [name for entry in disease_entries() for name in entry.names]
    phrases += [word for names, parts in organ_words() for word in (*names, *parts)]
    return {*re.findall(r"\w+", " ".join(phrases).casefold()), *_table()["ordinary"]}


@cache
def _table() -> dict[str, list[str]]:
    return tomllib.loads(Path(__file__).with_name("model_names.toml").read_text(encoding="utf-8"))
