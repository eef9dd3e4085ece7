"""Merging the lists that only some kinds of case have: stages, and explained diagnoses."""

from collections.abc import Callable, Hashable
from itertools import count
from string import ascii_uppercase
from typing import Any

from adjudication.benchmarks.explained.records import ExplainedCase, Explanation, Finding
from adjudication.benchmarks.multiple_choice.records import QuestionCase, Stage
from cases.edits import last_number
from cases.records import BaseCase
from scoring.merging import merged_order
from scoring.text import normalise

Document = dict[str, Any]


class Parts:
    """Puts a kind's own lists into the three documents in a form that merges, and takes them out again."""

    def add_to(self, documents: list[Document]) -> None:
        pass

    def take_from(self, merged: Document) -> None:
        pass

    def name_of(self, part: Any) -> str:
        return str(part)


class Stages(Parts):
    def __init__(self, base: QuestionCase, mine: QuestionCase, theirs: QuestionCase) -> None:
        before, my, their = ({stage.id: stage for stage in case.stages} for case in (base, mine, theirs))
        # Two stages that were added apart can have got the same id.
        numbers = count(last_number([base, mine, theirs]) + 1)
        fresh = {
            id_: f"s{next(numbers)}" for id_ in my if id_ not in before and their.get(id_, my[id_]) != my[id_]
        }
        my = {fresh.get(id_, id_): s.model_copy(update={"id": fresh.get(id_, id_)}) for id_, s in my.items()}
        self.shared = before.keys() & my.keys() & their.keys()
        for id_ in self.shared:
            before[id_], my[id_] = _with_free_letters(before[id_], my[id_], their[id_])
        self.sides = before, my, their
        self.names = {id_: f"Q{number}" for side in (before, their, my) for number, id_ in enumerate(side, 1)}

    def name_of(self, part: str) -> str:
        return self.names[part]

    def add_to(self, documents: list[Document]) -> None:
        tied = {
            id_ for id_ in self.shared if _has_key_on_rewritten_option(*(side[id_] for side in self.sides))
        }
        for document, stages in zip(documents, self.sides, strict=True):
            document["stages"] = {
                id_: stage.model_dump(exclude={"evidence"}) for id_, stage in stages.items()
            }
            for id_ in tied:
                stage = document["stages"][id_]
                stage["options and key"] = (stage.pop("options"), stage.pop("key"))
            # Where a unit comes is one value, or two moves would put it in two stages.
            for id_, unit in document["evidence"].items():
                places = sorted(stage.id for stage in stages.values() if id_ in stage.evidence)
                unit["stage"] = tuple({"id": place, "name": self.names[place]} for place in places)

    def take_from(self, merged: Document) -> None:
        stages = {id_: merged["stages"][id_] for id_ in merged_order(*self.sides) if id_ in merged["stages"]}
        placed = {}
        for id_, unit in merged["evidence"].items():
            wished = [place["id"] for place in unit.pop("stage")]
            # One side may have removed the stage that the other put it in.
            placed[id_] = wished if set(wished) <= stages.keys() else list(stages)[-1:]
        for id_, stage in stages.items():
            versions = [side[id_] for side in self.sides if id_ in side]
            if "options and key" in stage:
                stage["options"], stage["key"] = stage.pop("options and key")
            elif id_ in self.shared:
                stage["options"] = dict(sorted(stage["options"].items()))
                stage["key"] = _followed_key(stage, *versions)
            units = dict.fromkeys([*versions[-1].evidence, *placed])
            stage["evidence"] = [unit for unit in units if id_ in placed.get(unit, ())]
        merged["stages"] = list(stages.values())


def _with_free_letters(base: Stage, mine: Stage, theirs: Stage) -> tuple[Stage, Stage]:
    """The base and mine, relettered where an option of theirs has taken the letter of another."""
    own = {
        text: letter for letter, text in theirs.options.items() if letter not in base.options | mine.options
    }
    for letter, text in base.options.items():
        if text in own and theirs.options.get(letter) != text and mine.options.get(letter, text) != text:
            base, mine = _relettered(base, letter, own[text]), _relettered(mine, letter, own.pop(text))
    free = [letter for letter in ascii_uppercase if letter not in mine.options | theirs.options]
    for letter, text in mine.options.items():
        if free and letter not in base.options and theirs.options.get(letter, text) != text:
            mine = _relettered(mine, letter, free.pop(0))
    return base, mine


def _relettered(stage: Stage, old: str, new: str) -> Stage:
    options = {new if letter == old else letter: text for letter, text in stage.options.items()}
    return stage.model_copy(update={"options": options, "key": new if stage.key == old else stage.key})


def _has_key_on_rewritten_option(base: Stage, mine: Stage, theirs: Stage) -> bool:
    """Whether one made an option the key while the other replaced it. The key would be nobody's."""
    return any(
        keyed.key != base.key
        and (meant := keyed.options.get(keyed.key)) in base.options.values()
        and meant not in other.options.values()
        for keyed, other in ((mine, theirs), (theirs, mine))
    )


def _followed_key(merged: Document, base: Stage, mine: Stage, theirs: Stage) -> str:
    """A key means an option, so it follows that option if the other side gave it a new letter."""
    key: str = merged["key"]
    meant = (mine if mine.key == key else theirs).options.get(key)
    if key == base.key or merged["options"].get(key) == meant:
        return key
    return next((letter for letter, text in merged["options"].items() if text == meant), key)


class Explanations(Parts):
    def __init__(self, base: ExplainedCase, mine: ExplainedCase, theirs: ExplainedCase) -> None:
        self.cases = base, mine, theirs
        self.sides = [_identified(case, base) for case in self.cases]

    def name_of(self, part: Hashable) -> str:
        named = (side[part].diagnosis for side in self.sides if part in side)
        return next(filter(None, named), "New diagnosis")

    def add_to(self, documents: list[Document]) -> None:
        for document, side in zip(documents, self.sides, strict=True):
            document["explanations"] = {
                id_: {"diagnosis": each.diagnosis, "findings": [_entry(one) for one in each.findings]}
                for id_, each in side.items()
            }

    def take_from(self, merged: Document) -> None:
        listed, explanations = merged["explanations"], []
        anchored = [
            dict(zip(side, case.with_history(merged["history"]).explanations, strict=True))
            for case, side in zip(self.cases, self.sides, strict=True)
        ]
        for id_ in filter(listed.__contains__, merged_order(*self.sides)):
            # Each keeps its place in the note, which may not be the first with those words.
            known = [one for side in anchored[1:] if id_ in side for one in side[id_].findings]
            findings = []
            for entry in listed[id_]["findings"]:
                findings.append(next(one for one in known if _entry(one) == entry))
                known.remove(findings[-1])
            explanations.append(Explanation(diagnosis=listed[id_]["diagnosis"], findings=tuple(findings)))
        merged["explanations"] = explanations


def _entry(finding: Finding) -> object:
    """Without its place in the note, so that a finding which only moved is no change."""
    return (finding.evidence,) if finding.evidence else finding.text


def _identified(case: ExplainedCase, base: ExplainedCase) -> dict[Hashable, Explanation]:
    """Diagnoses have no ids. Each gets its place in the base, known by its name, findings or position."""

    def findings(each: Explanation) -> set[object]:
        return set(map(_entry, each.findings))

    signs: tuple[Callable[[Explanation, Explanation, bool], object], ...] = (
        lambda old, new, in_place: in_place and old.diagnosis == new.diagnosis,
        lambda old, new, in_place: old.diagnosis and normalise(old.diagnosis) == normalise(new.diagnosis),
        lambda old, new, in_place: old.findings and findings(old) == findings(new),
        lambda old, new, in_place: in_place and (not old.findings or findings(old) & findings(new)),
        lambda old, new, in_place: not old.diagnosis and not new.diagnosis,
    )
    found: dict[int, int] = {}
    for sign in signs:
        for place, each in enumerate(case.explanations):
            for before, old in enumerate(base.explanations):
                if place not in found and before not in found.values() and sign(old, each, before == place):
                    found[place] = before
    identified: dict[Hashable, Explanation] = {}
    for place, each in enumerate(case.explanations):
        name = normalise(each.diagnosis)
        identified[found.get(place, (name, place) if name in identified else name)] = each
    return identified


_PARTS: dict[str, Callable[[Any, Any, Any], Parts]] = {
    "staged": Stages,
    "tools": Stages,
    "explained": Explanations,
}


def parts_for(base: BaseCase, mine: BaseCase, theirs: BaseCase) -> Parts:
    return _PARTS[base.kind](base, mine, theirs) if base.kind in _PARTS else Parts()
