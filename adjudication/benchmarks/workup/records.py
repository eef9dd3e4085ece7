"""A case with hidden evidence and one localised diagnosis, and a model's turns on it."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, Self

from pydantic import Field

from adjudication.benchmarks.workup.examinations import presumed_examinations
from adjudication.gold.questions import picture_subject
from adjudication.trajectories.records import EpisodeTrajectory
from cases.kind_parts import MarkingScheme, Merger, rubric_of
from cases.record_base import Document, Record
from cases.records import BaseCase
from scoring.boxes import SIDES_OF_BOX, Boxes
from scoring.errors import InputError

Side = Literal["left", "right", "bilateral", "midline", "not_applicable"]
Proof = Literal["", "imaging", "histology", "surgery", "laboratory", "follow_up"]

_QUOTED = re.compile(r"[\"“]([^\"“”]{2,120})[\"”]")


class Site(Record):
    side: Side | None = None
    side_wording: str = ""
    region: str = ""
    substructure: str = ""


class LesionImage(Record):
    """A key image on which the curator wants the lesion boxed."""

    # As `picture_subject` names it.
    image: str
    # The curator's own boxes. Readers never see them, and they are never gold.
    proposal: tuple[dict[str, float], ...] = ()


def clean_proposal(boxes: object) -> list[dict[str, float]]:
    """No boxes are no proposal. It has no slices."""
    if not isinstance(boxes, list):
        raise InputError("A proposal is a list of boxes, each with x, y, width and height.")
    return [{side: box[side] for side in SIDES_OF_BOX} for box in boxes and Boxes().clean(boxes, {})]


class WorkupCase(BaseCase):
    required: ClassVar[dict[str, str]] = {"history": "a history", "diagnosis": "a diagnosis"}
    field_titles: ClassVar[dict[str, str]] = BaseCase.field_titles | {
        "section": "Section",
        "area": "Area",
        "difficulty": "Difficulty",
        "rarity": "Rarity",
        "diagnosis": "Diagnosis",
        "diagnosis_code": "Diagnosis code",
        "proof": "Proof",
        "other_sites": "Other sites",
        "differential": "Differential",
    }
    is_dated_by_source: ClassVar[bool] = False

    kind: Literal["workup"] = "workup"
    section: str = ""
    area: str = ""
    difficulty: str = ""
    rarity: str = ""
    diagnosis: str
    diagnosis_code: str = ""
    proof: Proof = ""
    site: Site = Site()
    other_sites: tuple[str, ...] = ()
    differential: tuple[str, ...] = ()
    # The letters of the differential's entries, where the source gave them.
    option_letters: tuple[str, ...] = ()
    # Prose under "0" to "3".
    diagnosis_rubric: dict[str, str] = {}
    location_rubric: dict[str, str] = {}
    # Answers that earn each grade.
    diagnosis_examples: dict[str, tuple[str, ...]] = {}
    location_examples: dict[str, tuple[str, ...]] = {}
    # Groups of units, of which any one is enough.
    alternatives: tuple[tuple[str, ...], ...] = ()
    # Left out where there are none, so that earlier records are written as they were.
    lesion_images: tuple[LesionImage, ...] = Field(default=(), exclude_if=lambda images: not images)

    @property
    def is_proved(self) -> bool:
        return self.proof not in ("", "imaging")

    @property
    def step_numbers(self) -> dict[str, int]:
        """By the id of ranked evidence. Ranks may have gaps or halves, and steps count from 1."""
        rising = sorted({unit.rank for unit in self.evidence if unit.rank is not None})
        return {unit.id: rising.index(unit.rank) + 1 for unit in self.evidence if unit.rank is not None}

    @property
    def picture_names(self) -> dict[str, str]:
        """What files and people call each key image, by its subject."""
        return {
            picture_subject(unit, picture): f"{unit.key} #{number}" if number > 1 else unit.key
            for unit in self.evidence
            for number, picture in enumerate(unit.images, 1)
        }

    @property
    def lesion_proposals(self) -> dict[str, tuple[dict[str, float], ...]]:
        """By the subject of each picked image. Most are empty."""
        return {each.image: each.proposal for each in self.lesion_images}

    def with_lesion_images(self, proposals: Mapping[str, Sequence[dict[str, float]]]) -> Self:
        picks = (LesionImage(image=image, proposal=tuple(proposals[image])) for image in sorted(proposals))
        return self.model_copy(update={"lesion_images": tuple(picks)})

    def examination_names(self) -> dict[str, str]:
        return super().examination_names() or presumed_examinations(self.evidence)

    def default_lesion_images(self) -> set[str] | None:
        """The first key image of its first essential imaging. None if no unit with an image is essential."""
        essential = [unit for unit in self.requestable if unit.need == "essential" and unit.images]
        first = [picture_subject(unit, unit.images[0]) for unit in essential if unit.is_imaging][:1]
        return set(first) if essential else None

    def rubric(self, of: Literal["diagnosis", "location"]) -> dict[str, str]:
        return rubric_of(getattr(self, f"{of}_rubric"), getattr(self, f"{of}_examples"))

    def values_by_place(self) -> dict[str, object]:
        site = {name: getattr(self.site, name) for name in ("side", "region", "substructure")}
        rubrics = {
            "diagnosis_rubric": (self.diagnosis_rubric, self.diagnosis_examples),
            "location_rubric": (self.location_rubric, self.location_examples),
        }
        return {**super().values_by_place(), **site, **rubrics}

    @property
    def headline(self) -> str:
        return self.diagnosis

    @property
    def filed_under(self) -> str:
        return self.section

    def facets(self) -> dict[str, tuple[str, ...]]:
        own = {"difficulty": (self.difficulty,), "rarity": (self.rarity,), "proof": (self.proof,)}
        return super().facets() | own

    def gaps(self) -> list[str]:
        """A case without evidence serves only to grade answers, and needs none of these."""
        site = self.site
        has = {
            "No site": site.side or site.side_wording or site.region or site.substructure,
            "No rubrics": self.rubric("diagnosis") or self.rubric("location"),
            "No essential series": any(unit.need == "essential" for unit in self.evidence),
        }
        return [gap for gap, found in has.items() if self.evidence and not found]

    def hidden_answers(self) -> tuple[str, ...]:
        quoted = _QUOTED.findall(self.diagnosis_rubric.get("3", ""))
        return tuple(filter(None, (self.diagnosis, *self.diagnosis_examples.get("3", ()), *quoted)))

    def marking_scheme(self) -> MarkingScheme:
        return MarkingScheme(self.differential, self.rubric("diagnosis"), self.rubric("location"))

    def diseases(self) -> tuple[str, ...]:
        return (self.diagnosis, *self.differential)

    def written_texts(self) -> dict[str, list[str]]:
        return super().written_texts() | {
            "section": [self.section, self.area],
            "diagnosis": [self.diagnosis],
            "site": [self.site.side_wording, self.site.region, self.site.substructure, *self.other_sites],
            "differential": [*self.differential],
            "diagnosis rubric": [*self.rubric("diagnosis").values()],
            "location rubric": [*self.rubric("location").values()],
        }

    def revealing_texts(self) -> list[str]:
        return [*super().revealing_texts(), self.diagnosis, self.diagnosis_code]

    def titled_values(self) -> dict[str, object]:
        values, site = super().titled_values(), self.site
        values["Site"] = " · ".join(filter(None, (site.side_wording, site.region, site.substructure)))
        for name in ("diagnosis_rubric", "diagnosis_examples", "location_rubric", "location_examples"):
            values |= {_title_of_grade(name, grade): getattr(self, name).get(grade) for grade in "3210"}
        groups = (" or ".join(self.keys[unit] for unit in group) for group in self.alternatives)
        picked = (name for image, name in self.picture_names.items() if image in self.lesion_proposals)
        return values | {
            "Either of these is enough": tuple(groups),
            "Readers mark the lesion on": tuple(picked),
        }

    def changes_since(self, old: Self) -> dict[str, str]:
        # By name, since a blackout may have given the same image other pixels.
        before, now = (
            {
                case.picture_names.get(each.image): each.proposal
                for each in case.lesion_images
                if each.proposal
            }
            for case in (old, self)
        )
        return {
            f"{name}, lesion proposal": "Drawn"
            if name not in before
            else "Redrawn"
            if name in now
            else "Removed"
            for name in before | now
            if before.get(name) != now.get(name)
        }

    def without_own_answers(self) -> Self:
        return self.with_lesion_images(dict.fromkeys(self.lesion_proposals, ()))

    def with_references(self, new_id: Mapping[str, str]) -> Self:
        groups = (
            tuple(dict.fromkeys(new_id[unit] for unit in group if unit in new_id))
            for group in self.alternatives
        )
        picks = ((*image.partition(":"), boxes) for image, boxes in self.lesion_proposals.items())
        case = self.with_lesion_images(
            {f"{new_id[unit]}:{pixels}": boxes for unit, _, pixels, boxes in picks if unit in new_id}
        )
        return case.model_copy(update={"alternatives": tuple(group for group in groups if len(group) > 1)})

    def following_pictures_of(self, before: Self) -> Self:
        proposals = self.lesion_proposals
        if not proposals:
            return self
        return self.with_lesion_images(
            {
                picture_subject(unit, new): proposals[picture_subject(was, old)]
                for was, unit in zip(before.evidence, self.evidence, strict=True)
                for old, new in zip(was.pictures, unit.pictures, strict=True)
                if new.sha256 and picture_subject(was, old) in proposals
            }
        )

    def with_ids_from(self, earlier: Sequence[Self]) -> Self:
        """Its groups have no ids, and are put in the order of their units' so that a file compares equal."""
        groups = sorted(tuple(sorted(group)) for group in self.alternatives)
        return self.model_copy(update={"alternatives": tuple(groups)})

    def tidied(self) -> Self:
        letters = self.option_letters if len(self.option_letters) == len(self.differential) else ()
        case = super().tidied().model_copy(update={"option_letters": letters})
        shown = case.picture_names
        return case.with_lesion_images(
            {image: boxes for image, boxes in case.lesion_proposals.items() if image in shown}
        )

    def merger(self, mine: Self, theirs: Self) -> Merger:
        return _ReferenceMerger(self, mine, theirs)


class WorkupTrajectory(EpisodeTrajectory):
    kind: Literal["workup"] = "workup"

    def doubting(self, indexes: Collection[int]) -> Self:
        """With the requests of just these turns marked as doubtful."""
        turns = tuple(
            turn.model_copy(
                update={"request": turn.request.model_copy(update={"doubtful": index in indexes})}
            )
            if turn.request
            else turn
            for index, turn in enumerate(self.turns)
        )
        return self.model_copy(update={"turns": turns})

    def as_read(self) -> Self:
        return self.doubting(())


def _title_of_grade(field: str, grade: object) -> str:
    return f"{field.replace('_', ' ').capitalize()}, grade {grade}"


@dataclass(frozen=True)
class _WordedSide:
    """The two merge as one value."""

    wording: str
    side: Side | None

    def __str__(self) -> str:
        is_plain = self.wording.lower() == (self.side or "").replace("_", " ")
        return self.wording if is_plain else "\n".join(filter(None, (self.wording, self.side)))


@dataclass(frozen=True)
class _Proposal:
    """It merges as one value, and a clash does not say where its boxes lie."""

    boxes: list[dict[str, float]]

    def __str__(self) -> str:
        return "A newly drawn proposal"


class _ReferenceMerger(Merger):
    def __init__(self, base: WorkupCase, mine: WorkupCase, theirs: WorkupCase) -> None:
        self.mine, self.theirs = mine, theirs
        # A code belongs to its diagnosis, and letters to their differential.
        self.both_rediagnosed = base.diagnosis not in (mine.diagnosis, theirs.diagnosis)

    def add_to(self, documents: list[Document]) -> None:
        for document in documents:
            site = document["site"]
            site["side"] = _WordedSide(site.pop("side_wording"), site["side"])
            del document["option_letters"]
            # Apart, since an open editor knows the picks without their proposals.
            picks = document.pop("lesion_images", ())
            document["picked"] = {each["image"]: True for each in picks}
            document["drawn"] = {
                each["image"]: _Proposal(each["proposal"]) for each in picks if each["proposal"]
            }
            if self.both_rediagnosed:
                del document["diagnosis_code"]

    def take_from(self, merged: Document) -> None:
        picks = dict.fromkeys(merged.pop("picked"), _Proposal([])) | merged.pop("drawn")
        merged["lesion_images"] = [{"image": image, "proposal": each.boxes} for image, each in picks.items()]
        worded = merged["site"]["side"]
        merged["site"] |= {"side": worded.side, "side_wording": worded.wording}
        if self.both_rediagnosed:
            same = (each for each in (self.mine, self.theirs) if each.diagnosis == merged["diagnosis"])
            merged["diagnosis_code"] = next((each.diagnosis_code for each in same if each.diagnosis_code), "")
        lettered = (
            each for each in (self.theirs, self.mine) if [*each.differential] == merged["differential"]
        )
        merged["option_letters"] = next((each.option_letters for each in lettered), ())

    def label(self, path: tuple[Hashable, ...]) -> str:
        match path:
            case (str(name), grade, *_) if name.endswith(("_rubric", "_examples")):
                return _title_of_grade(name, grade)
            case ("drawn", str(image)):
                name = (self.theirs.picture_names | self.mine.picture_names).get(image, "A removed image")
                return f"{name}, lesion proposal"
            case ("site", name):
                return str(name).capitalize()
        return ""

    def is_prose(self, path: tuple[Hashable, ...]) -> bool:
        return str(path[0]).endswith("_rubric")
