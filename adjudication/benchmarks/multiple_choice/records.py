"""Cases that put multiple-choice questions: in stages, or one to an agent that has tools."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import count
from string import ascii_uppercase
from typing import Any, ClassVar, Self

from adjudication.benchmarks.former_fields import CaseWithFormerFields
from adjudication.benchmarks.multiple_choice.letters import with_options
from cases.evidence import Evidence
from cases.evidence_identity import matched_ids
from cases.kind_parts import Merger, Part
from cases.record_base import Document, Record
from cases.records import last_number
from scoring.merging import merged_order
from scoring.text import normalise


class Stage(Record):
    # Never used again for another stage of the case, so that answers follow a stage that moves.
    id: str
    # Free text, such as "Initial imaging".
    label: str = ""
    question: str
    options: dict[str, str] = {}
    # The letter of the right option. Empty where the source gives none.
    key: str = ""
    # The ids of the units that come with it.
    evidence: tuple[str, ...] = ()
    extra: dict[str, Any] = {}

    def posed(self) -> list[object]:
        options = {letter: normalise(text) for letter, text in self.options.items()}
        return [normalise(self.question), options, sorted(self.evidence)]

    def lacks(self, *, may_be_open: bool) -> dict[str, str]:
        found = {} if self.question.strip() else {"question": "a question"}
        if len(self.options) < 2 and (self.options or not may_be_open):
            found["options"] = "at least two options"
        elif self.key and self.key not in self.options:
            found[f"key {self.key}"] = f"a key that is one of its options, which {self.key} is not"
        return found


def _options(stage: Stage) -> list[str]:
    return sorted(map(normalise, stage.options.values()))


# A stage whose question and options have both changed is another, to which no model has replied.
_STAGE_SIGNS: tuple[Callable[[Stage], object], ...] = (
    lambda stage: (stage.label, stage.posed()),
    lambda stage: (normalise(stage.question), _options(stage)),
    lambda stage: (normalise(stage.question), normalise(stage.label)),
    lambda stage: normalise(stage.question),
    lambda stage: (normalise(stage.label), _options(stage)) if stage.options else None,
)


class QuestionCase(CaseWithFormerFields):
    lists_with_extra: ClassVar[tuple[str, ...]] = ("evidence", "figures", "stages")
    cites_keys: ClassVar[bool] = True
    # Whether a question may have no options.
    may_be_open: ClassVar[bool] = False

    stages: tuple[Stage, ...] = ()

    @classmethod
    def blank(cls) -> Self:
        return super().blank().model_copy(update={"stages": (Stage(id="s1", question=""),)})

    @property
    def plain_answer(self) -> str:
        """What it has for an answer besides its keys."""
        return ""

    @property
    def numbered(self) -> dict[str, Stage]:
        return {f"Q{number}": stage for number, stage in enumerate(self.stages, 1)}

    @property
    def opening_units(self) -> list[Evidence]:
        """What comes with the history."""
        staged = {unit for stage in self.stages for unit in stage.evidence}
        return [unit for unit in self.evidence if unit.id not in staged]

    def units_of(self, stage: Stage) -> list[Evidence]:
        units = {unit.id: unit for unit in self.evidence}
        return [units[id_] for id_ in stage.evidence if id_ in units]

    def with_stage(self, stage: Stage) -> Self:
        stages = tuple(stage if each.id == stage.id else each for each in self.stages)
        return self.model_copy(update={"stages": stages})

    @property
    def headline(self) -> str:
        return self.title or next((stage.question for stage in self.stages), "")

    def hidden_answers(self) -> tuple[str, ...]:
        keyed = (stage.options.get(stage.key, "") for stage in self.stages)
        return tuple(filter(None, (self.plain_answer, *keyed)))

    def diseases(self) -> tuple[str, ...]:
        return (self.plain_answer, *super().diseases())

    def written_texts(self) -> dict[str, list[str]]:
        return super().written_texts() | {"diagnosis": [self.plain_answer]}

    def revealing_texts(self) -> list[str]:
        return [*super().revealing_texts(), self.plain_answer]

    def own_texts(self) -> list[str]:
        return [
            text for stage in self.stages for text in (stage.label, stage.question, *stage.options.values())
        ]

    def own_counts(self) -> dict[str, int]:
        return {"questions": len(self.stages)}

    def posed(self) -> list[object]:
        return [stage.posed() for stage in self.stages]

    def asked(self) -> list[object]:
        return self.posed()

    @property
    def lead_in(self) -> str:
        return self.history or next((stage.question for stage in self.stages), "")

    def own_parts(self) -> dict[str, Part]:
        parts: dict[str, Part] = {}
        for name, stage in self.numbered.items():
            units = "; ".join(unit.key for unit in self.units_of(stage))
            # With its words, since the same letter may have come to mean another option.
            key = f"{stage.key}) {stage.options[stage.key]}" if stage.key in stage.options else stage.key
            parts |= {
                f"{stage.id}.place": Part(f"{name}, place", name, is_written=False),
                f"{stage.id}.label": Part(f"{name}, label", stage.label),
                f"{stage.id}.question": Part(f"{name}, question", stage.question),
                f"{stage.id}.options": Part(f"{name}, options", with_options("", stage.options).strip()),
                f"{stage.id}.key": Part(f"{name}, key", key, is_written=False),
                f"{stage.id}.evidence": Part(f"{name}, evidence", units, is_written=False),
            }
        return parts

    def own_lacks(self) -> dict[str, str]:
        found = {} if self.stages else {"stages": "The case needs a question."}
        for name, stage in self.numbered.items():
            lacks = stage.lacks(may_be_open=self.may_be_open)
            found |= {f"{stage.id}.{id_}": f"{name} needs {what}." for id_, what in lacks.items()}
        return found

    def own_ids(self) -> list[str]:
        return [stage.id for stage in self.stages]

    def with_ids_from(self, earlier: Sequence[Self]) -> Self:
        ids = matched_ids(
            self.stages, [stage for each in earlier for stage in each.stages], _STAGE_SIGNS, "s"
        )
        stages = tuple(stage.model_copy(update={"id": ids[stage.id]}) for stage in self.stages)
        return self.model_copy(update={"stages": stages})

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        stages = tuple(
            stage.model_copy(
                update={"evidence": tuple(new_id[id_] for id_ in stage.evidence if id_ in new_id)}
            )
            for stage in self.stages
        )
        return self.model_copy(update={"stages": stages})

    def merger(self, mine: Self, theirs: Self) -> Merger:
        return _StageMerger(self, mine, theirs)


class Chosen(Record):
    # Empty where the reply is missing, failed or names no option.
    letter: str = ""
    # The option's words as the model saw them.
    option: str = ""

    def letter_in(self, stage: Stage) -> str:
        """Its letter today. The words decide, since a curator may have reordered the options."""
        same = [letter for letter, text in stage.options.items() if normalise(text) == normalise(self.option)]
        return same[0] if self.option and same and self.letter not in same else self.letter


class _StageMerger(Merger):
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

    def label(self, path: tuple[Hashable, ...]) -> str:
        match path:
            case ("stages", str(stage), *field):
                return ", ".join([self.names[stage], *map(str, field[:1])])
        return ""

    def is_prose(self, path: tuple[Hashable, ...]) -> bool:
        return path[-1] in ("question", "explanation")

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
