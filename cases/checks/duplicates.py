"""The same image, or nearly the same history or questions, in another case."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from rapidfuzz import fuzz

from cases.checks.findings import Check, Finding
from cases.records import BaseCase, Evidence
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


@dataclass(frozen=True)
class Wording:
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

    def marks(self) -> list[int | str]:
        return [self.scope + self.words, *self.sketch] if self.words else []

    def is_close_to(self, other: "Wording") -> bool:
        # Also with the words sorted, so that moving a sentence hides nothing.
        scorers = (fuzz.ratio, fuzz.token_sort_ratio)
        return self.scope == other.scope and any(
            scorer(self.words, other.words, score_cutoff=_SIMILARITY) for scorer in scorers
        )


@dataclass(frozen=True)
class Likeness:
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

    def marks(self) -> set[int | str]:
        images = (image for _, _, images in self.units for image in images)
        return {*self.history.marks(), *self.content.marks(), *images}


class DuplicateIndex:
    def __init__(self) -> None:
        self.cases: dict[str, Likeness] = {}
        self._holders: dict[int | str, list[str]] = {}

    def put(self, key: str, likeness: Likeness) -> None:
        self.remove(key)
        self.cases[key] = likeness
        for mark in likeness.marks():
            self._holders.setdefault(mark, []).append(key)

    def remove(self, key: str) -> None:
        if old := self.cases.pop(key, None):
            for mark in old.marks():
                self._holders[mark].remove(key)

    def findings(self, key: str, likeness: Likeness) -> Iterator[Finding]:
        for unit_id, unit_key, images in likeness.units:
            if others := sorted(self._others(key, images)):
                message = (
                    f"An image of {unit_key} is also in {_cases(others)}. "
                    "Check that it belongs here, and retire one case if they are the same."
                )
                shared = sorted(image for image in images if self._others(key, [image]))
                yield SAME_IMAGE.finding(message, unit_id, shared, others)
        near = self._others(key, likeness.history.marks())
        if others := sorted(k for k in near if likeness.history.is_close_to(self.cases[k].history)):
            message = (
                f"The history is nearly the same as that of {_cases(others)}. "
                "Retire one case if they are the same patient."
            )
            yield SAME_HISTORY.finding(message, likeness.history.words, others)
        near = self._others(key, likeness.content.marks()).difference(others)
        if others := sorted(k for k in near if likeness.content.is_close_to(self.cases[k].content)):
            message = (
                f"Its questions or findings are nearly the same as those of {_cases(others)}. "
                "Retire one case if they are the same."
            )
            yield SAME_CONTENT.finding(message, likeness.content.words, others)

    def _others(self, key: str, marks: Iterable[int | str]) -> set[str]:
        """Other cases with any of these marks, those with the rarest mark first."""
        by_rarity = sorted((self._holders.get(mark, []) for mark in marks), key=len)
        holders = chain.from_iterable(by_rarity)
        return set(islice((other for other in holders if other != key), _MOST_COMPARED))


def _pixels(unit: Evidence) -> tuple[str, ...]:
    """The stack's too, since two curators seldom pick the same key image."""
    return tuple(each.pixels or each.sha256 for each in (*unit.images, unit.stack) if each)


def _cases(keys: list[str]) -> str:
    if len(keys) > _MOST_NAMED:
        return f"cases {some_of(keys[:_MOST_NAMED])} and others"
    return f"{'case' if len(keys) == 1 else 'cases'} {some_of(keys)}"
