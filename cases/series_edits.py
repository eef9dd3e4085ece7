"""Rearranging a case's series: their steps, their examinations, and which pictures belong together."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import count

from cases.edits import with_changed_unit, with_new_unit, with_pictures
from cases.evidence import Evidence, Picture
from cases.imaging.slices import Proposal
from cases.imaging.text_proposals import describe
from cases.records import BaseCase
from scoring.errors import InputError
from scoring.reveal_order import ranks, tiers_from_ranks
from scoring.text import normalise

_DESCRIBING = ("modality", "acquisition", "view", "region", "contrast", "examination")


def with_dropped(case: BaseCase, unit_id: str, named: Sequence[tuple[Picture, str]], number: int) -> BaseCase:
    """Pictures, described by their files' names, which are not kept.

    They join the series they were dropped on, or make one for each description, with ids from ``number``.
    """
    groups: dict[Proposal, list[Picture]] = {}
    for picture, name in named:
        groups.setdefault(describe(name), []).append(picture)
    if unit := next((unit for unit in case.evidence if unit.id == unit_id), None):
        is_blank = not (unit.modality or unit.acquisition or unit.images or unit.text)
        if is_blank and len(groups) == 1:
            said = {name: value for name, value in _stated(*groups).items() if not getattr(unit, name)}
            case = with_changed_unit(case, unit_id, **said)
        return with_pictures(case, unit_id, [picture for picture, _ in named])
    for each, (proposal, pictures) in enumerate(groups.items(), number):
        case = with_changed_unit(with_new_unit(case, f"u{each}"), f"u{each}", **_stated(proposal))
        case = with_pictures(case, f"u{each}", pictures)
    return case


def _stated(proposal: Proposal) -> dict[str, object]:
    stated = {name: value for name, value in asdict(proposal).items() if value}
    return stated | {"proposed": True} if stated else {}


def steps(case: BaseCase) -> list[list[str]]:
    placed = (unit for unit in case.evidence if not unit.is_follow_up)
    return tiers_from_ranks({unit.id: unit.rank for unit in placed if unit.rank is not None})


def moved(case: BaseCase, unit_id: str, *, is_earlier: bool) -> BaseCase:
    """A series leaves a step that it shares, and else joins the next. After the last step it has none."""
    if _unit(case, unit_id).is_follow_up:
        raise InputError("A follow-up is never revealed, so it has no step.")
    # With an empty step on either side of each, a move is always to the neighbour.
    slots: list[list[str]] = [[]]
    for step in steps(case):
        slots += [step, []]
    at = next((index for index, slot in enumerate(slots) if unit_id in slot), len(slots))
    is_alone = slots[at : at + 1] == [[unit_id]]
    to = max(0, at + (-1 if is_earlier else 1) * (2 if is_alone else 1))
    slots = [[each for each in slot if each != unit_id] for slot in slots]
    if to < len(slots):
        slots[to].append(unit_id)
    rank = {id_: float(step) for id_, step in ranks([slot for slot in slots if slot]).items()}
    units = tuple(unit.model_copy(update={"rank": rank.get(unit.id)}) for unit in case.evidence)
    return case.model_copy(update={"evidence": units})


def grouped(case: BaseCase, unit_id: str, other_id: str) -> BaseCase:
    """With the series in the other's examination."""
    other = _unit(case, other_id)
    _require_same_time(_unit(case, unit_id), other)
    taken = {normalise(unit.examination) for unit in case.evidence}
    names = (f"{other.modality or 'Examination'} {number}" for number in count(1))
    name = other.examination or next(each for each in names if normalise(each) not in taken)
    return with_changed_unit(with_changed_unit(case, other_id, examination=name), unit_id, examination=name)


def merged(case: BaseCase, unit_id: str, into_id: str) -> BaseCase:
    """The description is that of the series which stays. No picture or text is lost."""
    gone, kept = _unit(case, unit_id), _unit(case, into_id)
    if gone is kept or gone.stack or kept.stack:
        raise InputError("Only two series of loose pictures can be merged. Put stacks in one examination.")
    _require_same_time(gone, kept)

    def lines(name: str) -> str:
        both = (*getattr(kept, name).splitlines(), *getattr(gone, name).splitlines())
        return "\n".join(dict.fromkeys(both) if name == "caption" else both)

    held = {picture.sha256 for picture in kept.images}
    case = with_changed_unit(
        case,
        into_id,
        **{name: getattr(kept, name) or getattr(gone, name) for name in _DESCRIBING},
        **{name: lines(name) for name in ("caption", "text")},
        pictures=(*kept.pictures, *(each for each in gone.pictures if each.sha256 not in held)),
        findings=tuple(dict.fromkeys((*kept.findings, *gone.findings))),
        aliases=tuple(dict.fromkeys((*kept.aliases, *gone.aliases))),
        need="essential" if gone.need == "essential" else kept.need,
        rank=min((each.rank for each in (kept, gone) if each.rank is not None), default=None),
        extra=gone.extra | kept.extra,
    )
    case = case.with_references({id_: id_ for id_ in case.keys} | {unit_id: into_id})
    return case.model_copy(update={"evidence": tuple(each for each in case.evidence if each.id != unit_id)})


def split(case: BaseCase, unit_id: str, sha256: str, new_id: str) -> BaseCase:
    """With one picture as a series of its own, which starts with the same description."""
    unit = _unit(case, unit_id)
    taken = tuple(picture for picture in unit.images if picture.sha256 == sha256)
    rest = tuple(picture for picture in unit.pictures if picture not in taken)
    if unit.stack or not (taken and rest):
        raise InputError("Only a series of several loose pictures can be split.")
    copied = (*_DESCRIBING, "time_past", "caption", "findings", "rank")
    case = with_changed_unit(with_new_unit(case, new_id), unit_id, pictures=rest)
    return with_changed_unit(case, new_id, pictures=taken, **{name: getattr(unit, name) for name in copied})


def _unit(case: BaseCase, unit_id: str) -> Evidence:
    if unit := next((each for each in case.evidence if each.id == unit_id), None):
        return unit
    raise InputError("That series is no longer in the draft.")


def _require_same_time(one: Evidence, other: Evidence) -> None:
    if (one.time_past or None) != (other.time_past or None):
        raise InputError(f"{one.key} and {other.key} are from different times. Change a time point first.")
