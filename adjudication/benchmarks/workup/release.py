"""The release of diagnostic workups."""

from collections.abc import Iterator
from typing import Any

from adjudication.benchmarks.workup.earlier_releases import EARLIER_FORMAT
from adjudication.benchmarks.workup.records import LesionImage, WorkupCase
from adjudication.benchmarks.workup.training import TRAINING
from adjudication.gold.labels import CaseGold
from adjudication.releases.contents import public_fields
from adjudication.releases.contents.lesions import LESIONS, lesion_counts
from adjudication.releases.contents.public_fields import each_with, listed
from adjudication.releases.contents.schemas import Definition
from adjudication.releases.contents.spec import PublicFields, ReleaseSpec
from adjudication.releases.contents.tables import Column, Row, Table
from cases.formats.found_pictures import image_path

_CASES = (
    Column("history", "What a player starts with."),
    Column("diagnosis", "The reference diagnosis."),
    Column("laterality", "The side of the dominant site."),
    Column("region", "The region of the dominant site."),
    Column("substructure", "The substructure of the dominant site."),
    Column("differential", "The reference differential.", "texts"),
    Column("provenance", "Where the reference's labels come from.", "texts"),
    Column("section", "The speciality."),
    Column("difficulty", "How hard the case is."),
    Column("rarity", "How rare the diagnosis is."),
    Column("source", "Where the case comes from."),
    Column("licence", "The licence of the case and its images."),
    Column("canary", "A string by which a training corpus can be searched for this data."),
)
_EVIDENCE = (
    Column("evidence", "The unit's key."),
    Column("modality", "Its modality."),
    Column("acquisition", "Its sequence or phase."),
    Column("text", "Its content, if it is text."),
    Column("images", "The paths of its pictures.", "texts"),
    Column("can_be_requested", "False for a later follow-up, and for a unit without content.", "flag"),
    Column("need", "Essential, optional or unnecessary."),
    Column("tier", "Its place in the reveal order.", "number"),
)


def _case(case: CaseGold[WorkupCase]) -> Iterator[Row]:
    gold = case.reference
    yield vars(gold) | {
        "laterality": gold.site.side or gold.site.side_wording,
        "region": gold.site.region,
        "substructure": gold.site.substructure,
        "provenance": sorted(set(case.reference_sources.values())),
    }


def _evidence(case: CaseGold) -> Iterator[Row]:
    for unit in case.reference.evidence:
        yield vars(unit) | {
            "evidence": unit.key,
            "images": [image_path(case.data.case_id, picture) for picture in unit.images],
            "can_be_requested": unit.can_be_requested,
            "tier": unit.rank,
        }


def _without_proposed_boxes(case: WorkupCase) -> WorkupCase:
    picks = tuple(LesionImage(image=each.image) for each in case.lesion_images)
    return case.model_copy(update={"lesion_images": picks}) if picks else case


def _earlier_fields(seen: WorkupCase, current: WorkupCase) -> dict[str, Any]:
    return {name: getattr(seen, name) for name in ("diagnosis", "differential", "site", "other_sites")}


_PUBLIC = PublicFields(
    case=public_fields.CASE
    | listed(
        """section area difficulty rarity diagnosis diagnosis_code proof site other_sites differential
        option_letters alternatives diagnosis_rubric location_rubric diagnosis_examples location_examples""",
        lesion_images=each_with(listed("image")),
    ),
    trajectory=public_fields.TRAJECTORY
    | listed(
        "location point forced_stop pool route conversation",
        turns=each_with(listed("shown differential request")),
    ),
)
_DEFINITIONS = {
    "cases.record": Definition("CaseRecord"),
    "cases.record.lesion_images": Definition(
        "LesionImage", "A key image that the curator picked for marking. Its proposal is never gold."
    ),
    "references": Definition("ReferenceLine", "Where each value in cases.json comes from."),
    "trajectories": Definition(
        "TrajectoryLine", "One run's workup of one case, with the automatic judges' verdicts."
    ),
    "trajectories.record": Definition("TrajectoryRecord"),
    "trajectories.record.point": Definition(
        "LesionPoint", "Where the player puts the lesion on a picture, as shares of its width and height."
    ),
    "trajectories.record.conversation": Definition("Said", "One speaker's words in a plain conversation."),
    "trajectories.record.turns": Definition("Turn"),
    "trajectories.record.turns.shown": Definition(
        "Shown", "A unit that came with a turn, and the hashes of the pictures that the model was given."
    ),
    "trajectories.record.turns.differential": Definition("Candidate"),
    "trajectories.record.turns.request": Definition("ExamRequest"),
    "protocol.settings.measurement_rules": None,
}
RELEASE = ReleaseSpec(
    public=_PUBLIC,
    definitions=_DEFINITIONS,
    asks_by_pixels=True,
    training=TRAINING,
    earlier_format=EARLIER_FORMAT,
    tables={"cases": Table(_CASES, _case), "evidence": Table(_EVIDENCE, _evidence), "lesions": LESIONS},
    counts=lesion_counts,
    as_gold=_without_proposed_boxes,
    earlier_fields=_earlier_fields,
    hub_tasks=("visual-question-answering",),
    hub_tags=("medical", "radiology", "benchmark"),
)
