"""The same image, or nearly the same history or questions, in another case."""

import json
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz

from cases.checks.findings import Check, Finding
from cases.evidence import Evidence
from cases.records import BaseCase
from scoring.digests import digest
from scoring.wording import some_of
from scoring.words import WORD, spell

SAME_IMAGE = Check("same_image", "Image in another case")
SAME_HISTORY = Check("same_history", "History in another case")
SAME_CONTENT = Check("same_content", "Questions or findings in another case")

# Unrelated patients share a history as short as "Headache and vomiting".
_FEWEST_WORDS = 5
_SIMILARITY = 90
_SKETCH_SIZE = 12
# These bound the work for one case, however many others were written from the same template.
_MOST_COMPARED = 40
_MOST_NAMED = 3
# No more of a mark's holders are ever looked at. One of them may be the case itself.
MOST_HOLDERS = _MOST_COMPARED + 1

Mark = int | str


class Wording(NamedTuple):
    # The words alone, in one spelling.
    words: str = ""
    # The lowest hashes of its word pairs. Similar texts share most of them.
    sketch: tuple[int, ...] = ()
    # It is compared only with others of the same scope.
    scope: str = ""

    @classmethod
    def of(cls, text: str, scope: str = "") -> "Wording":
        words = [spell(word) for word in WORD.findall(text)]
        if len(words) < _FEWEST_WORDS:
            return cls()
        hashes = {zlib.crc32(f"{scope}{first} {second}".encode()) for first, second in pairwise(words)}
        return cls(" ".join(words), tuple(sorted(hashes)[:_SKETCH_SIZE]), scope)

    def marks(self) -> list[Mark]:
        return [self.scope + self.words, *self.sketch] if self.words else []

    def is_close_to(self, other: "Wording") -> bool:
        # Also with the words sorted, so that moving a sentence hides nothing.
        scorers = (fuzz.ratio, fuzz.token_sort_ratio)
        return self.scope == other.scope and any(
            scorer(self.words, other.words, score_cutoff=_SIMILARITY) for scorer in scorers
        )


class Likeness(NamedTuple):
    """What a case is compared by."""

    history: Wording
    # Its questions, or its diagnoses and findings.
    content: Wording
    # Each unit's id, key and pixel hashes.
    units: tuple[tuple[str, str, tuple[str, ...]], ...]

    @classmethod
    def of(cls, record: BaseCase) -> "Likeness":
        content = "\n".join(record.own_texts())
        if record.shares_material:
            # Many questions are put about one film, and one question about many. Only both together repeat.
            shown = sorted(picture.pixels or picture.name for picture in record.all_pictures())
            return cls(Wording(), Wording.of(f"{record.history}\n{content}", digest(shown)), ())
        units = tuple((unit.id, unit.key, _pixels(unit)) for unit in record.evidence)
        return cls(Wording.of(record.history), Wording.of(content, "content:"), units)

    @classmethod
    def from_json(cls, text: str) -> "Likeness":
        *wordings, units = json.loads(text)
        history, content = (Wording(words, tuple(sketch), scope) for words, sketch, scope in wordings)
        return cls(history, content, tuple((id_, key, tuple(images)) for id_, key, images in units))

    def as_json(self) -> str:
        return json.dumps(self)

    def marks(self) -> set[Mark]:
        images = (image for _, _, images in self.units for image in images)
        return {*self.history.marks(), *self.content.marks(), *images}


class Neighbours(NamedTuple):
    """The keys, sorted, of the other cases that one is compared with."""

    # For each unit, also those of its images that another case has.
    units: list[tuple[list[str], list[str]]]
    history: list[str]
    content: list[str]


def neighbours_of(
    key: str, likeness: Likeness, count: Callable[[Mark], int], holders: Callable[[Mark], Iterable[str]]
) -> Neighbours:
    """``count`` says how many cases have a mark, and ``holders`` gives their keys, the oldest case first."""

    def others(marks: Iterable[Mark]) -> list[str]:
        rarest_first = chain.from_iterable(map(holders, sorted(marks, key=count)))
        return sorted(set(islice((other for other in rarest_first if other != key), _MOST_COMPARED)))

    def is_shared(image: str) -> bool:
        return count(image) > 1 or bool(others([image]))

    units = [(others(images), sorted(filter(is_shared, images))) for _, _, images in likeness.units]
    return Neighbours(units, others(likeness.history.marks()), others(likeness.content.marks()))


def duplicate_findings(
    likeness: Likeness, near: Neighbours, cases: Mapping[str, Likeness]
) -> Iterator[Finding]:
    """``cases`` has at least the neighbours by history and by content."""
    for (unit_id, unit_key, _), (others, shared) in zip(likeness.units, near.units, strict=True):
        if others:
            message = (
                f"An image of {unit_key} is also in {_cases(others)}. "
                "Check that it belongs here, and retire one case if they are the same."
            )
            yield SAME_IMAGE.finding(message, unit_id, shared, others)
    if others := [k for k in near.history if likeness.history.is_close_to(cases[k].history)]:
        message = (
            f"The history is nearly the same as that of {_cases(others)}. "
            "Retire one case if they are the same patient."
        )
        yield SAME_HISTORY.finding(message, likeness.history.words, others)
    if others := [
        k for k in near.content if k not in others and likeness.content.is_close_to(cases[k].content)
    ]:
        message = (
            f"Its questions or findings are nearly the same as those of {_cases(others)}. "
            "Retire one case if they are the same."
        )
        yield SAME_CONTENT.finding(message, likeness.content.words, others)


class DuplicateIndex:
    """Of cases by their keys, the oldest first."""

    def __init__(self, cases: Mapping[str, Likeness]) -> None:
        self.cases = cases
        self._holders: dict[Mark, list[str]] = defaultdict(list)
        for key, likeness in cases.items():
            for mark in likeness.marks():
                self._holders[mark].append(key)

    def neighbours(self, key: str, likeness: Likeness) -> Neighbours:
        return neighbours_of(key, likeness, lambda mark: len(self._holders[mark]), self._holders.__getitem__)

    def findings(self, key: str, likeness: Likeness) -> list[Finding]:
        return list(duplicate_findings(likeness, self.neighbours(key, likeness), self.cases))


def _pixels(unit: Evidence) -> tuple[str, ...]:
    """The stack's too, since two curators seldom pick the same key image."""
    return tuple(each.pixels or each.sha256 for each in (*unit.images, unit.stack) if each)


def _cases(keys: list[str]) -> str:
    if len(keys) > _MOST_NAMED:
        return f"cases {some_of(keys[:_MOST_NAMED])} and others"
    return f"{'case' if len(keys) == 1 else 'cases'} {some_of(keys)}"
