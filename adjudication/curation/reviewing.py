"""What the queue shows of a draft beside its fields, and accepting it."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

from adjudication.curation.contact_sheet import FlaggedImage
from adjudication.curation.forms import CaseForm, EvidenceForm, form_for
from cases import draft_queue, drafts
from cases.checks.common import BURNED_IN, PROPOSED
from cases.checks.findings import Finding
from cases.models import Case, Draft
from cases.project_checks import findings_for
from cases.records import BaseCase
from cases.series_edits import steps
from cases.text_search.findings import text_findings_of
from projects.models import Member
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.reveal_order import ranks


class Missing(NamedTuple):
    place: str
    message: str
    quote: str = ""
    skip: int = 0


class UnfinishedError(InputError):
    def __init__(self, missing: list[Missing]) -> None:
        super().__init__(" ".join(each.message for each in missing))
        self.missing = missing


def needed(draft: Draft, form: CaseForm[Any], findings: Sequence[Finding]) -> dict[str, str]:
    """By place. The editor's Finish asks for less."""
    return drafts.lacks(draft) | form.unfinished({each.check for each in findings if each.waived})


def accept(draft: Draft, *, by: Member, seen: int) -> Case:
    """Confirm every proposal, and open the case for reading."""
    if draft.case_id:
        raise InputError("This case is open already. Finish your change to it in the full editor.")
    require_seen(seen, draft.version, "Someone else has just changed this draft. Look at it again.")
    findings = findings_for(draft.project, draft.checked_as, draft.record)
    missing = [
        Missing(*each) for each in needed(draft, form_for(None, draft.key, draft.record), findings).items()
    ]
    missing += (
        Missing(each.place, each.message, each.quote, each.skip)
        for each in findings
        if each.blocks and not each.waived
    )
    if missing:
        raise UnfinishedError(missing)
    with writing(draft.project):
        drafts.save(draft, draft.key, draft.record.accepted(), by=by, seen=seen)
        return drafts.publish(draft, by=by, seen=draft.version, reason="", check_cost=lambda: None)


def review_context(draft: Draft, form: CaseForm[Any], findings: Sequence[Finding]) -> dict[str, Any]:
    record, rows = form.record, series_rows(form)
    needs = needed(draft, form, findings)
    # Accepting settles the advice to confirm a description, and what is needed is not said twice.
    shown = [
        each
        for each in findings
        if not each.waived
        and (each.blocks or each.place not in needs)
        and (each.check != PROPOSED.name or any(unit.awaits_key_image for unit in record.evidence))
    ]
    in_images = (
        text_findings_of(draft.project, record) if any(e.check == BURNED_IN.name for e in shown) else []
    )
    return {
        "is_review": True,
        "needed": needs,
        "open_findings": sorted(shown, key=lambda each: (not each.blocks, each.is_mark)),
        "with_boxes": {
            each.fingerprint: FlaggedImage.of(each, draft)
            for each in in_images
            if each.boxes and not each.waived
        },
        "series": rows,
        "above": {row.card.unit.id: above.card.unit.id for above, row in pairwise(rows)},
        "choices": _choices(record),
        "passages": record.benchmark.passages(record),
        "source_texts": source_texts(record),
        "unfiled": len(draft_queue.unfiled_beside(draft)),
    }


def _choices(record: BaseCase) -> list[dict[str, str]]:
    """Sides have keys of their own. The others go to what a case cannot do without."""
    found = record.benchmark.candidates(record)
    places = sorted(
        found.keys() - {"side"}, key=lambda place: (place not in record.required, place != "region")
    )
    keys = chain("qwe", repeat(""))
    return [
        {"key": key, "label": each.label, "passage": each.passage, "values": json.dumps(dict(each.values))}
        for each, key in zip((each for place in places for each in found[place]), keys, strict=False)
    ]


class SeriesRow(NamedTuple):
    # Its key on the keyboard, which stays when the series moves.
    number: int
    step: int | None
    card: EvidenceForm
    is_proposed: bool


def series_rows(form: CaseForm[Any]) -> list[SeriesRow]:
    """In the order of their steps."""
    step = ranks(steps(form.record))
    marked = {place.partition(".")[0] for place in form.record.proposed}
    rows = [
        SeriesRow(number, step.get(card.unit.id), card, card.unit.proposed or card.unit.id in marked)
        for number, card in enumerate(form.units, 1)
    ]
    return sorted(rows, key=lambda row: (row.step is None, row.step))


def source_texts(record: BaseCase) -> list[tuple[str, str]]:
    """What the source said, each text once, under its title."""
    texts = [(name.replace("_", " "), text) for name, text in _texts_in(record.extra)]
    for unit in record.evidence:
        texts += ((unit.key, text) for text in ("\n".join(unit.findings), unit.caption, unit.text))
    titles: dict[str, str] = {}
    for title, text in texts:
        titles.setdefault(text.strip(), title)
    # What the images show is what a curator needs first.
    return sorted(
        ((title, text) for text, title in titles.items() if text),
        key=lambda each: ("finding" not in each[0].lower(), each[0] not in record.keys.values()),
    )


def _texts_in(fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from _texts_in(value)
        elif isinstance(value, list):
            yield name, "; ".join(each for each in value if isinstance(each, str))
        elif isinstance(value, str):
            yield name, value
