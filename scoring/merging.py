"""Merging two people's changes to one JSON value, given the value that both started from."""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple, TypeVar

from rapidfuzz.distance import Indel

Path = tuple[Hashable, ...]
Key = TypeVar("Key", bound=Hashable)

_ABSENT: Any = object()
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?=\s)|(?<=[。！？])|(?<!\s)(?=[^\S\n]*\n)")
_WORD = re.compile(r"\w+|\s+|.")
_FINISHED = re.compile(r"[.!?。！？]\W*$")
_STARTS_APART = re.compile(r"[.!?]|\s*\n")
_NEW_SENTENCE = re.compile(r"[.!?]\s|\s*\n|\s+[A-Z].*[.!?]\s*$", re.DOTALL)
# Changes to one sentence that are closer than this, as in "left frontal", are changes to one statement.
_WORDS_APART = 2
_WORDS_OF_PROSE = 4
# An entry that is this much like one that has gone is a rewrite of it.
_ALIKE = 0.6


class Clash(NamedTuple):
    """Both changed the same thing. A side that removed it has None."""

    path: Path
    mine: Any
    theirs: Any


class Merged(NamedTuple):
    value: Any
    clashes: list[Clash]


def merge(
    base: Any,
    mine: Any,
    theirs: Any,
    *,
    is_prose: Callable[[Path], bool] | None = None,
    yields: Callable[[Path], bool] = lambda path: False,
) -> Merged:
    """Keep the changes of both: dicts by key, lists by entry, and prose by sentence and then by word.

    At a clash the value has mine, or theirs if ``yields`` says so of its path. Text that is not prose, such
    as a diagnosis, is one value. Without ``is_prose``, prose is what both sides wrote in sentences.
    """
    clashes: list[Clash] = []

    def clash(path: Path, mine: Any, theirs: Any) -> None:
        clashes.append(Clash(path, *(None if each is _ABSENT else each for each in (mine, theirs))))

    def merged(path: Path, base: Any, mine: Any, theirs: Any) -> Any:
        if mine in (base, theirs):
            return theirs
        if theirs == base:
            return mine
        kind = type(mine)
        if kind in (dict, list, str) and (base is _ABSENT or base is None):
            base = kind()
        if isinstance(base, kind) and isinstance(theirs, kind):
            if kind is dict:
                return by_key(path, base, mine, theirs, theirs | mine)
            if kind is list:
                entries = _entries(base, base), _entries(mine, base), _entries(theirs, base)
                return list(by_key(path, *entries, merged_order(*entries)).values())
            if kind is str and (is_prose(path) if is_prose else _has_sentences(mine, theirs)):
                texts = [_prose(base, mine, theirs, yielding) for yielding in (False, True)]
                if texts[0] != texts[1]:
                    clash(path, mine, theirs)
                return texts[texts[0] != texts[1] and yields(path)]
        clash(path, mine, theirs)
        return theirs if yields(path) else mine

    def by_key(path: Path, base: Any, mine: Any, theirs: Any, keys: Iterable[Hashable]) -> dict[Any, Any]:
        values = {
            key: merged((*path, key), *(side.get(key, _ABSENT) for side in (base, mine, theirs)))
            for key in keys
        }
        return {key: value for key, value in values.items() if value is not _ABSENT}

    return Merged(merged((), base, mine, theirs), clashes)


def merged_order(base: Mapping[Key, Any], mine: Mapping[Key, Any], theirs: Mapping[Key, Any]) -> list[Key]:
    """The keys of both, in my order if I changed it and else in theirs. An addition keeps its neighbour."""
    i_moved = [key for key in mine if key in base] != [key for key in base if key in mine]
    first, second = (mine, theirs) if i_moved else (theirs, mine)
    order = list(first)
    place = len(order)
    for key in reversed(list(second)):
        if key in first:
            place = order.index(key)
        else:
            order.insert(place, key)
    return order


def _entries(entries: list[Any], base: list[Any]) -> dict[Hashable, Any]:
    """Each under its ``id``, or else under the place in the base of the entry that it is, or rewrites."""
    old, new = _names(base), _names(entries)
    places = {name: place for place, name in enumerate(old)}
    found = {name: places[name] for name in new if name in places}
    gone = [name for name in old if name not in found and not _has_id(base[places[name]])]
    added = [
        name for name, entry in zip(new, entries, strict=True) if name not in found and not _has_id(entry)
    ]
    pairs = [(_likeness(before[0], after[0]), before, after) for before in gone for after in added]
    for likeness, before, after in sorted(pairs, reverse=True):
        if likeness >= _ALIKE and after not in found and places[before] not in found.values():
            found[after] = places[before]
    return {
        entry["id"] if _has_id(entry) and not name[1] else found.get(name, name): entry
        for name, entry in zip(new, entries, strict=True)
    }


def _has_id(entry: Any) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("id"), str)


def _names(entries: list[Any]) -> list[tuple[str, int]]:
    """With a count, since a list may hold the same thing twice."""
    seen: Counter[str] = Counter()
    names = []
    for entry in entries:
        text = json.dumps(entry["id"] if _has_id(entry) else entry, sort_keys=True, ensure_ascii=False)
        names.append((text, seen[text]))
        seen[text] += 1
    return names


def _likeness(before: str, after: str) -> float:
    """Of two entries as JSON. One that was only typed further is the same entry, however much longer."""
    before, after = before.strip('"'), after.strip('"')
    if before and after.startswith(before):
        return 1
    return Indel.normalized_similarity(before, after)


def _has_sentences(*texts: str) -> bool:
    return all(
        "\n" in text or (len(text.split()) >= _WORDS_OF_PROSE and re.search(r"\w\w[.!?](\s|$)", text))
        for text in texts
    )


class _Edit(NamedTuple):
    start: int
    end: int
    text: str
    is_mine: bool


def _prose(base: str, mine: str, theirs: str, yielding: bool) -> str:
    """Where the changes overlap, it has those of one side."""

    def sentences(old: str, my: str, their: str) -> str:
        if not old:
            return _both(my, their)
        # A line that was put in front leaves the sentence itself alone, however unfinished the line is.
        line = f"\n{old.lstrip()}"
        if old.strip() and my.endswith(line) != their.endswith(line):
            ahead, changed = (my, their) if my.endswith(line) else (their, my)
            return ahead.removesuffix(line) + (changed and f"\n{changed.lstrip()}")
        return _spliced(_WORD.findall(old), _WORD.findall(my), _WORD.findall(their), _are_near, words)

    def words(old: str, my: str, their: str) -> str:
        if my.startswith(old) and their.startswith(old):
            added = my[len(old) :], their[len(old) :]
            if all(map(_NEW_SENTENCE.match, added)):
                return old + _both(*added)
        return their if yielding else my

    # With a space before it, the first sentence is like the others, and one can be put in front of it.
    split = (
        list(filter(None, _SENTENCE_BREAK.split(f" {text}"))) if text else [] for text in (base, mine, theirs)
    )
    old, my, their = split
    return _spliced(old, my, their, _overlap, sentences).removeprefix(" ")


def _both(mine: str, theirs: str) -> str:
    """Two additions at one place. An unfinished one of theirs comes last, where they are still typing it."""
    told = _SENTENCE_BREAK.split(theirs)
    mine = "".join(sentence for sentence in _SENTENCE_BREAK.split(mine) if sentence not in told)
    first, second = (theirs, mine) if _FINISHED.search(theirs) else (mine, theirs)
    if _FINISHED.search(first):
        return first + second.lstrip(".!?")
    # Run together, two half sentences would read as one that nobody wrote, and both would go on to clash.
    if first.strip() and second.strip() and not _STARTS_APART.match(second):
        return f"{first.rstrip()}\n{second.lstrip()}"
    return first + second


def _overlap(base: Sequence[str], earlier: _Edit, later: _Edit) -> bool:
    return later.start < earlier.end or earlier.start == later.end


def _are_near(base: Sequence[str], earlier: _Edit, later: _Edit) -> bool:
    between = "".join(base[earlier.end : later.start])
    if between and earlier.start == earlier.end and _FINISHED.search(earlier.text):
        return False
    return len(re.findall(r"\w+", between)) < _WORDS_APART and not _FINISHED.search(between)


def _spliced(
    base: Sequence[str],
    mine: Sequence[str],
    theirs: Sequence[str],
    meet: Callable[[Sequence[str], _Edit, _Edit], bool],
    settle: Callable[[str, str, str], str],
) -> str:
    """Make both sides' edits. ``settle`` gets each stretch in which they ``meet``, as all three have it."""
    groups: list[list[_Edit]] = []
    for edit in sorted([*_edits(base, mine, True), *_edits(base, theirs, False)]):
        if groups and any(each.is_mine != edit.is_mine and meet(base, each, edit) for each in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    settled = []
    for group in groups:
        start, end = group[0].start, max(edit.end for edit in group)
        old = "".join(base[start:end])
        my, their = (
            _edited(base, [edit for edit in group if edit.is_mine == side], start, end)
            for side in (True, False)
        )
        text = their if my in (old, their) else my if their == old else settle(old, my, their)
        settled.append(_Edit(start, end, text, True))
    return _edited(base, settled, 0, len(base))


def _edits(base: Sequence[str], changed: Sequence[str], is_mine: bool) -> list[_Edit]:
    return [
        _Edit(start, end, "".join(changed[first:last]), is_mine)
        for tag, start, end, first, last in SequenceMatcher(None, base, changed).get_opcodes()
        if tag != "equal"
    ]


def _edited(base: Sequence[str], edits: list[_Edit], start: int, end: int) -> str:
    parts: list[str] = []
    for edit in edits:
        parts += [*base[start : edit.start], edit.text]
        start = edit.end
    return "".join([*parts, *base[start:end]])
