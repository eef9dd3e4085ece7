"""The typed record that a revision stores: what the cases of every kind of benchmark have."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import Field

from cases.benchmark_types import DEFAULT_KIND, REGISTRY, BenchmarkType, benchmark_type
from cases.evidence import Evidence, Figure, Picture
from cases.kind_parts import MarkingScheme, Merger, Part
from cases.record_base import Document, Record
from scoring.text import normalise

Sex = Literal["", "female", "male", "other"]
# Who proposed a value that no curator has confirmed.
Proposer = Literal["rules", "model"]
_PLACES = {"acquisition": "sequence", "view": "plane", "order": "steps", "time_past": "time point"}


class ModelDraft(Record):
    """Which model wrote a case's first draft, and on what day, as an ISO date."""

    # Plain texts, since a purge may rewrite either.
    model: str
    date: str


class BaseCase(Record):
    """A kind adds its reference, and overrides the hooks that concern it. Every hook has a default."""

    # The fields that may never be empty, and what a curator calls them.
    required: ClassVar[dict[str, str]] = {"history": "a history"}
    # The plain fields that a diff shows.
    field_titles: ClassVar[dict[str, str]] = {
        name: name.capitalize()
        for name in ("title", "history", "age", "sex", "source", "licence", "published", "tags")
    }
    # What `filed_under` is called.
    section_title: ClassVar[str] = "Section"
    # The lists whose entries have an `extra`.
    lists_with_extra: ClassVar[tuple[str, ...]] = ("evidence", "figures")
    # Whether a source's field "date" is that of its publication, and not of an examination.
    is_dated_by_source: ClassVar[bool] = True
    # Whether its text names evidence by key, as in "see Figure 2".
    cites_keys: ClassVar[bool] = False
    # Whether it is usual for several cases to have the same images and history.
    shares_material: ClassVar[bool] = False

    kind: str
    version: Literal[1] = 1
    title: str = ""
    history: str
    age: float | None = None
    sex: Sex = ""
    source: str = ""
    licence: str = ""
    # An ISO date, or just its year, or its year and month.
    published: str = ""
    tags: tuple[str, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    figures: tuple[Figure, ...] = ()
    # Fields of the source that Workup does not interpret. They are written back on export.
    extra: dict[str, Any] = {}
    # The places, as `values_by_place` names them, whose values no curator has confirmed.
    # No question rests on these two. They are left out where empty, so earlier records stay as they were.
    proposed: dict[str, Proposer] = Field(default={}, exclude_if=lambda marks: not marks)
    drafted_by: ModelDraft | None = Field(default=None, exclude_if=lambda draft: not draft)

    @classmethod
    def blank(cls) -> Self:
        """What the editor starts a new case from."""
        required = (name for name, field in cls.model_fields.items() if field.is_required())
        return cls.model_validate(
            {name: next(iter(cls.plain_fields().get(name, ())), "") for name in required}
        )

    @classmethod
    @cache
    def plain_fields(cls) -> Mapping[str, tuple[str, ...]]:
        """The texts and choices that a kind's record adds, by name. A free text has no choices."""
        found = {}
        for name, field in cls.model_fields.items():
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            is_text = all(isinstance(each, str) for each in choices) if choices else field.annotation is str
            if is_text and name not in BaseCase.model_fields:
                found[name] = choices
        return found

    @property
    def benchmark(self) -> BenchmarkType:
        return benchmark_type(self.kind)

    @property
    def keys(self) -> dict[str, str]:
        return {unit.id: unit.key for unit in self.evidence}

    @property
    def requestable(self) -> list[Evidence]:
        return [unit for unit in self.evidence if unit.can_be_requested]

    def examination_names(self) -> dict[str, str]:
        """By unit, for those that are part of one."""
        return {unit.id: unit.examination for unit in self.evidence if unit.examination.strip()}

    def taken_with(self, unit_id: str) -> list[Evidence]:
        """The rest of its examination that can be requested. A prior never comes with a current series."""
        names = self.examination_names()

        def examination(unit: Evidence) -> object:
            return normalise(names.get(unit.id, "")), unit.is_prior and unit.time_past

        own = [examination(unit) for unit in self.evidence if unit.id == unit_id and unit.id in names]
        return [unit for unit in self.requestable if unit.id != unit_id and examination(unit) in own]

    def by_examination(self, units: Iterable[Evidence]) -> list[list[Evidence]]:
        """Each of them with the rest of its examination, unless it came with one before it."""
        groups: list[list[Evidence]] = []
        for unit in units:
            if not any(unit in group for group in groups):
                groups.append([unit, *self.taken_with(unit.id)])
        return groups

    def all_pictures(self) -> list[Picture]:
        listed = [figure.picture for figure in self.figures if figure.picture]
        return [picture for unit in self.evidence for picture in unit.pictures] + listed

    def values_by_place(self) -> dict[str, object]:
        """Whatever can be proposed, under the editor's name for it: "age", "order" or "u1.modality"."""
        values = {name: getattr(self, name) for name in self.field_titles}
        values["order"] = {unit.id: unit.rank for unit in self.evidence if unit.rank is not None}
        return values | {f"{unit.id}.{name}": value for unit in self.evidence for name, value in unit}

    def proposal_titles(self) -> dict[str, str]:
        """What a curator calls each place that is still proposed."""
        places = ((place, *place.rpartition(".")) for place in self.proposed)
        return {
            place: f"{self.keys.get(unit, '')}{', ' * bool(dot)}{_PLACES.get(name, name).replace('_', ' ')}"
            for place, unit, dot, name in places
        }

    def marked(self, *places: str, by: Proposer = "rules") -> Self:
        return self.model_copy(update={"proposed": self.proposed | dict.fromkeys(places, by)})

    def unmarked(self, *places: str) -> Self:
        kept = {place: by for place, by in self.proposed.items() if place not in places}
        return self.model_copy(update={"proposed": kept})

    def accepted(self) -> Self:
        """With everything that was proposed confirmed."""
        units = tuple(unit.model_copy(update={"proposed": False}) for unit in self.evidence)
        return self.model_copy(update={"proposed": {}, "evidence": units})

    def edited_from(self, before: Self) -> Self:
        """Without the marks of the proposals in ``before`` that have been changed."""
        if not (marks := self.proposed.keys() & before.proposed.keys()):
            return self
        was, now = before.values_by_place(), self.values_by_place()
        return self.unmarked(*(place for place in marks if was.get(place) != now.get(place)))

    def with_marks_on(self, new_id: Mapping[str, str]) -> Self:
        """With its marks on these ids of evidence, and no longer on any that is not listed."""
        places = ((*place.rpartition("."), by) for place, by in self.proposed.items())
        marks = {
            f"{new_id.get(unit, '')}{dot}{name}": by
            for unit, dot, name, by in places
            if not dot or unit in new_id
        }
        return self.model_copy(update={"proposed": marks})

    @property
    def originals(self) -> dict[str, str]:
        """The source's own wording of what was reshaped, by place.

        It lies among the unread fields, which exports write back and the identifier check and purges reach.
        """
        texts = {name: self.extra.get(f"{name}_in_source") for name in self.field_titles}
        return {name: text for name, text in texts.items() if isinstance(text, str)}

    def with_original(self, place: str, text: str) -> Self:
        return self.model_copy(update={"extra": {f"{place}_in_source": text} | self.extra})

    @property
    def headline(self) -> str:
        """What a list of cases calls it. It may give the answer away."""
        return self.title

    @property
    def filed_under(self) -> str:
        """The section by which a list of cases is filtered."""
        return ""

    def facets(self) -> dict[str, tuple[str, ...]]:
        """What results and a release's summary can group it by. A value that is not stated is empty."""
        return {"section": (self.filed_under,), "tag": self.tags}

    def hidden_answers(self) -> tuple[str, ...]:
        """Whatever earns full marks, which a model or a blind reader must not be told."""
        return ()

    def marking_scheme(self) -> MarkingScheme:
        return MarkingScheme()

    def diseases(self) -> tuple[str, ...]:
        """Those of its reference. One that is named for someone is no identifier."""
        return ()

    def written_texts(self) -> dict[str, list[str]]:
        """What people wrote besides its history, evidence and `own_parts`. Waivers rest on these names."""
        return {
            "title": [self.title],
            "section": [self.filed_under],
            "source": [self.source],
            "tags": [*self.tags],
        }

    def revealing_texts(self) -> list[str]:
        """What a search finds it by, for those who may see its answer."""
        return [self.title, *self.tags, *self.own_texts()]

    def titled_values(self) -> dict[str, object]:
        """What a diff compares besides its evidence and `own_parts`."""
        return {title: getattr(self, name) for name, title in self.field_titles.items()}

    def changes_since(self, old: Self) -> dict[str, str]:
        """What a diff names, and must not spell out, by its title."""
        return {}

    def without_own_answers(self) -> Self:
        """Without what its curator answered to questions that readers must answer unprompted."""
        return self

    def own_texts(self) -> list[str]:
        """The texts of its `own_parts`, each by itself."""
        return [part.text for part in self.own_parts().values() if part.is_written]

    def own_counts(self) -> dict[str, int]:
        """How many parts it has, by their plural name, for an import's report."""
        return {}

    def posed(self) -> list[object]:
        """What it asks or claims besides its history and evidence. Whether it is usable rests on this."""
        return []

    def asked(self) -> list[object]:
        """The part of that which a model is shown."""
        return []

    @property
    def lead_in(self) -> str:
        """The first words that a blind reader gets."""
        return self.history

    def own_parts(self) -> dict[str, Part]:
        """For diffs and checks, each under an id that stays when the part moves.

        By default, each text or choice that the kind's record adds and ``field_titles`` does not list.
        """
        return {
            name: Part(name.replace("_", " ").capitalize(), getattr(self, name), is_written=not choices)
            for name, choices in self.plain_fields().items()
            if name not in self.field_titles
        }

    def own_lacks(self) -> dict[str, str]:
        """What keeps it from being read, each under an id that stays until that is put right."""
        return {}

    def gaps(self) -> list[str]:
        """What it could be read without, but a curator should add before an imported case opens."""
        return []

    def own_ids(self) -> list[str]:
        """The ids of its parts, other than its evidence."""
        return []

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        """With its own parts pointing at these ids of evidence, and no longer at any that is not listed."""
        return self

    def following_pictures_of(self, before: Self) -> Self:
        """With its own parts pointing at the pictures that have taken the places of those in ``before``."""
        return self

    def with_ids_from(self, earlier: Sequence[Self]) -> Self:
        """For an import: with the ids that its own parts had in these revisions, newest first."""
        return self

    def tidied(self) -> Self:
        """Without what refers to something that is no longer there."""
        same = {id_: id_ for id_ in self.keys}
        return self.with_references(same).with_marks_on(same)

    def with_follow_up(self, unit_id: str) -> Self:
        """With a unit that has just become a follow-up, or may be one, put where it gives least away."""
        return self

    def with_history(self, history: str) -> Self:
        return self.model_copy(update={"history": history})

    @classmethod
    def with_passages_moved(cls, data: Document, moved: Callable[[Any, str], Any]) -> Document:
        """For a purge. ``moved`` takes a passage and the history, and gives its place in the cleaned one."""
        return data

    def merger(self, mine: Self, theirs: Self) -> Merger:
        """For two changes that were made to this record."""
        return Merger()


def case_record_for(data: object) -> type[BaseCase]:
    """Data of an unknown kind, or that is no object at all, gets the default kind's, which refuses it."""
    kind = str(data.get("kind")) if isinstance(data, Mapping) else ""
    return benchmark_type(kind if kind in REGISTRY else DEFAULT_KIND).case_record


def load_case(data: Mapping[str, Any]) -> BaseCase:
    return case_record_for(data).model_validate(data)


def last_number(records: Iterable[BaseCase]) -> int:
    """The highest in the id of any unit or other part. They draw on one counter."""
    ids = (id_ for record in records for id_ in (*record.keys, *record.own_ids()))
    return max((int(digits) for id_ in ids for digits in re.findall("[0-9]+$", id_)), default=0)
