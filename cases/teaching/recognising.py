"""Knowing a folder's or a deck's case again after pictures were added to it, or taken out."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cases.arriving import Hashed, Said, Sources
from cases.import_plans import CaseChange
from cases.models import DraftSource
from cases.teaching.found import TeachingCase


def said_by(case: TeachingCase, sources: Sources) -> Said:
    """Call this before any field is taken from it."""
    mark = sources.marker.mark
    # Many cases share a diagnosis or a title.
    is_told = case.fields.keys() - {"diagnosis", "title"}
    return {
        "images": sorted({mark(each) for each in case.images}),
        "text": [mark(sorted(case.fields.items()))] if is_told else [],
        "name": [mark(case.name)] if case.name else [],
    }


def recognised(slug: str, changes: Sequence[CaseChange], sources: Sources) -> list[CaseChange]:
    """A case takes the identity of an earlier one only if each is the other's one match."""
    present = {sources.hashed(change.identity) for change in changes}
    rows = DraftSource.objects.filter(project__slug=slug, said__has_key="images")
    earlier = {each: said for each, said in rows.values_list("identity", "said") if each not in present}
    by_mark = defaultdict(set)
    for identity, said in earlier.items():
        for mark in (*said["images"], *said["text"]):
            by_mark[mark].add(identity)

    def matches(change: CaseChange) -> list[str]:
        if sources.of(change.identity):
            return []
        near = {each for mark in (*change.said["images"], *change.said["text"]) for each in by_mark[mark]}
        return [each for each in near if _is_same(earlier[each], change.said)]

    found = [matches(change) for change in changes]
    claims = Counter(identity for each in found for identity in each)
    return [
        replace(change, identity=Hashed(each[0])) if len(each) == 1 == claims[each[0]] else change
        for change, each in zip(changes, found, strict=True)
    ]


def _is_same(one: Mapping[str, list[str]], other: Mapping[str, list[str]]) -> bool:
    """One sign is too little: cases share a logo, and every teaching file has a “Case 1”."""
    fewer, more = sorted((set(one["images"]), set(other["images"])), key=len)
    text, name = (bool(one[sign]) and one[sign] == other[sign] for sign in ("text", "name"))
    shared = len(fewer & more)
    if text:
        return name or fewer <= more or shared * 2 > len(more)
    return (name and shared * 2 > len(fewer)) or shared * 3 > len(more) * 2
