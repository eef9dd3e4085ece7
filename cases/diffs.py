"""What differs between two records of a case, in words that a curator can read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from cases.records import BaseCase, Evidence, Part, Picture, StackRef
from scoring.wording import count_of

Run = tuple[Literal["same", "removed", "added"], str]

UNIT_FIELDS = {
    "key": "label",
    "modality": "modality",
    "acquisition": "sequence",
    "view": "plane",
    "region": "region",
    "contrast": "contrast",
    "examination": "examination",
    "aliases": "aliases",
    "time_past": "time point",
    "text": "text",
    "caption": "caption",
    "findings": "findings",
    "cost": "cost",
    "need": "need",
    "rank": "tier",
}


@dataclass(frozen=True)
class Change:
    label: str
    before: str
    after: str

    @property
    def runs(self) -> list[Run]:
        """The text word by word, with what was removed and added."""
        old, new = (re.findall(r"\w+|\s+|[^\w\s]", text) for text in (self.before, self.after))
        runs: list[Run] = []
        for tag, a, b, c, d in SequenceMatcher(None, old, new, autojunk=len(old) > 1000).get_opcodes():
            if tag == "equal":
                runs.append(("same", "".join(old[a:b])))
            else:
                runs += [("removed", "".join(old[a:b])), ("added", "".join(new[c:d]))]
        return [run for run in runs if run[1]]


def differences(old: BaseCase, new: BaseCase, copies: Mapping[str, str] | None = None) -> list[Change]:
    """``copies`` has the clean copy of each image that was blacked out."""
    changes = [change for change in _pairs(old, new, copies or {}) if change.before != change.after]
    if not changes and old != new:
        changes.append(
            Change("Other details", "", "the order of the evidence, picture files or unread fields")
        )
    return changes


def _pairs(old: BaseCase, new: BaseCase, copies: Mapping[str, str]) -> Iterator[Change]:
    before, after = old.titled_values(), new.titled_values()
    for title in before | after:
        yield Change(title, in_words(before.get(title)), in_words(after.get(title)))
    for title, what in new.changes_since(old).items():
        yield Change(title, "", what)

    old_units, new_units = ({unit.id: unit for unit in case.evidence} for case in (old, new))
    for id_ in old_units | new_units:
        was, now = old_units.get(id_), new_units.get(id_)
        if was and now:
            for name, label in UNIT_FIELDS.items():
                yield Change(
                    f"{now.key}, {label}", in_words(getattr(was, name)), in_words(getattr(now, name))
                )
            yield from _in_images(was, now, copies)
        else:
            yield Change("Evidence", _summary(was), _summary(now))
    yield from _own_parts(old.own_parts(), new.own_parts())


def _in_images(was: Evidence, now: Evidence, copies: Mapping[str, str]) -> Iterator[Change]:
    def how_replaced(old: Picture | StackRef, new: Picture | StackRef) -> str:
        if old.sha256 == new.sha256:
            return ""
        if copies.get(old.sha256) == copies.get(new.sha256, new.sha256):
            return "Text was blacked out"
        # As when a blackout is undone.
        return "Another copy of the same image" if old.pixels == new.pixels else ""

    pictures = list(was.images)
    for index, (old, new) in enumerate(zip(was.images, now.images, strict=False)):
        if how := how_replaced(old, new):
            yield Change(f"{now.key}, picture {index + 1}", "", how)
            pictures[index] = new
    yield Change(f"{now.key}, images", _images(pictures), _images(now.images))
    if was.stack and now.stack and (how := how_replaced(was.stack, now.stack)):
        yield Change(f"{now.key}, series", "", how)
        was = was.model_copy(update={"stack": now.stack})
    yield Change(f"{now.key}, stack", _stack(was), _stack(now))


def _own_parts(old: dict[str, Part], new: dict[str, Part]) -> Iterator[Change]:
    for id_, part in old.items():
        if id_ not in new:
            yield Change(f"{part.label} (removed)", part.text, "")
    for id_, part in new.items():
        yield Change(part.label, old[id_].text if id_ in old else "", part.text)


def in_words(value: object) -> str:
    if isinstance(value, tuple):
        return "; ".join(value)
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _images(pictures: Iterable[Picture]) -> str:
    return ", ".join(f"{picture.name} #{picture.pixels[:6]}" for picture in pictures)


def _stack(unit: Evidence) -> str:
    if not unit.stack:
        return ""
    states = {"not checked for text": unit.unconfirmed, "described from its files": unit.proposed}
    size = f"{count_of(unit.stack.frames, 'frame')} #{unit.stack.pixels[:6]}"
    return ", ".join([size, *(state for state, holds in states.items() if holds)])


def _summary(unit: Evidence | None) -> str:
    return f"{unit.key}: {unit.title}" if unit else ""
