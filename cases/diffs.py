"""What differs between two records of a case, in words that a curator can read."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from cases.checks.passages import KEPT_HISTORY
from cases.evidence import Evidence, Picture, StackRef
from cases.kind_parts import Part
from cases.records import BaseCase
from projects.append_only import REMOVED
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
    "rank": "step",
}


class ChangedPicture(NamedTuple):
    is_after: bool
    # Empty for one that may not be shown.
    sha256: str
    state: Literal["", "removed", "added"]
    is_purged: bool = False


@dataclass(frozen=True)
class Change:
    label: str
    before: str
    after: str
    pictures: tuple[ChangedPicture, ...] = ()

    @property
    def sides(self) -> list[tuple[str, list[ChangedPicture]]]:
        both = (
            (title, [each for each in self.pictures if each.is_after == is_after])
            for title, is_after in (("Before", False), ("After", True))
        )
        return [(title, pictures) for title, pictures in both if pictures]

    def as_shown(self, copies: Mapping[str, str], withheld: Container[str]) -> "Change":
        """With clean copies in place of blacked-out pictures, and without those that nobody may see."""
        shown = (
            each._replace(
                sha256=copies.get(each.sha256, each.sha256),
                is_purged=each.is_purged or copies.get(each.sha256) == "",
            )
            for each in self.pictures
        )
        pictures = (each._replace(sha256="") if each.sha256 in withheld else each for each in shown)
        return replace(self, pictures=tuple(pictures))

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


def differences(
    old: BaseCase, new: BaseCase, copies: Mapping[str, str] | None = None, withheld: Container[str] = ()
) -> list[Change]:
    """``copies`` has the clean copy of each image that was blacked out, and "" for one that was purged."""
    copies = copies or {}
    changes = [
        change.as_shown(copies, withheld)
        for change in _pairs(old, new, copies)
        if change.before != change.after or change.pictures
    ]
    # A source may repeat a field among its kept texts.
    listed = {(each.before, each.after) for each in changes}
    changes += (each for each in _in_kept_texts(old, new) if (each.before, each.after) not in listed)
    if not changes and old != new:
        return [Change("Other details", "", "the order of the evidence, picture files or unused fields")]
    return changes


def _in_kept_texts(old: BaseCase, new: BaseCase) -> Iterator[Change]:
    """In the source's texts that Workup only keeps, such as a discussion."""
    for name in old.extra | new.extra:
        before, after = old.extra.get(name, ""), new.extra.get(name, "")
        if name != KEPT_HISTORY and before != after and isinstance(before, str) and isinstance(after, str):
            yield Change(name.replace("_", " ").capitalize(), before, after)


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
            pictures = side_by_side(_pictured(was), _pictured(now))
            yield Change("Evidence", _summary(was), _summary(now), pictures)
    yield from _own_parts(old.own_parts(), new.own_parts())


def _is_purged(picture: Picture) -> bool:
    return not picture.sha256 and picture.name == REMOVED


def _pictured(unit: Evidence | None) -> list[Picture]:
    return [each for each in unit.pictures if each.sha256 or _is_purged(each)] if unit else []


def _in_images(was: Evidence, now: Evidence, copies: Mapping[str, str]) -> Iterator[Change]:
    def how_replaced(old: Picture | StackRef, new: Picture | StackRef) -> str:
        if old.sha256 == new.sha256:
            return ""
        if copies.get(old.sha256) == copies.get(new.sha256, new.sha256):
            return "Text was blacked out"
        # As when a blackout is undone.
        return "Another copy of the same image" if old.pixels == new.pixels else ""

    pictures, after = _pictured(was), _pictured(now)
    for index, (old, new) in enumerate(zip(_pictured(was), after, strict=False)):
        if how := how_replaced(old, new):
            yield Change(f"{now.key}, picture {index + 1}", "", how, (ChangedPicture(True, new.sha256, ""),))
            pictures[index] = new
    if [each.sha256 for each in pictures] != [each.sha256 for each in after]:
        counts = (count_of(len(each), "picture") for each in (pictures, after))
        yield Change(f"{now.key}, images", next(counts), next(counts), side_by_side(pictures, after))
    if was.stack and now.stack and (how := how_replaced(was.stack, now.stack)):
        yield Change(f"{now.key}, series", "", how)
        was = was.model_copy(update={"stack": now.stack})
    is_other = was.stack and now.stack and was.stack.pixels != now.stack.pixels
    yield Change(f"{now.key}, stack", _stack(was), _stack(now) + ", with other pixels" * bool(is_other))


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


def side_by_side(before: Sequence[Picture], after: Sequence[Picture]) -> tuple[ChangedPicture, ...]:
    kept = {each.sha256 for each in before} & {each.sha256 for each in after}
    return (
        *(
            ChangedPicture(False, each.sha256, "" if each.sha256 in kept else "removed", _is_purged(each))
            for each in before
        ),
        *(
            ChangedPicture(True, each.sha256, "" if each.sha256 in kept else "added", _is_purged(each))
            for each in after
        ),
    )


def _stack(unit: Evidence) -> str:
    if not unit.stack:
        return ""
    states = {"not checked for text": unit.unconfirmed, "described from its files": unit.proposed}
    size = count_of(unit.stack.frames, "frame")
    return ", ".join([size, *(state for state, holds in states.items() if holds)])


def _summary(unit: Evidence | None) -> str:
    return "\n".join(filter(None, (f"{unit.key}: {unit.title}", unit.text))) if unit else ""
