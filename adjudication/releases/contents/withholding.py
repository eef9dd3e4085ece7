"""What stays on the server, whoever a release is for. None of it bears on gold or a score."""

from dataclasses import replace
from typing import Any

from adjudication.releases.contents.names import Names
from adjudication.review.derivation.dossier import Dossier, Entry
from adjudication.review.derivation.kind import presentation_digest, withheld_history
from cases.checks.redaction import without_kept_history
from cases.records import CaseRecord
from scoring.protocol import ProtocolSettings


def withhold_protocols(protocols: dict[int, ProtocolSettings], names: Names) -> dict[int, ProtocolSettings]:
    return {
        version: settings.model_copy(update={"instructions": names.removed_from(settings.instructions)})
        for version, settings in protocols.items()
    }


def withhold(dossier: Dossier, names: Names) -> Dossier:
    """Without unredacted histories, and without the team's names in what the team has written."""

    def unnamed(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
        return tuple(
            each.model_copy(update={"reason": names.removed_from(each.reason)}) if each.reason else each
            for each in entries
        )

    record = without_kept_history(dossier.record)
    earlier = {each.revision: each.seen for each in dossier.attempts if each.revision != dossier.revision}
    records = {number: _earlier(seen, record) for number, seen in earlier.items()} | {
        dossier.revision: record
    }
    return replace(
        dossier,
        record=record,
        attempts=tuple(replace(each, seen=records[each.revision]) for each in dossier.attempts),
        answers=unnamed(dossier.answers),
        rulings=unnamed(dossier.rulings),
    )


def _earlier(seen: CaseRecord, current: CaseRecord) -> CaseRecord:
    """Only what derivation asks of a revision that a run saw. A curator took the rest out for a reason."""
    is_alike = presentation_digest(seen) == presentation_digest(current)
    texts = {unit.id: unit.text for unit in current.evidence}
    unsaid: dict[str, Any] = {"caption": "", "findings": (), "aliases": (), "extra": {}, "step_extra": {}}
    return CaseRecord(
        history=current.history if is_alike else withheld_history(seen),
        diagnosis=seen.diagnosis,
        differential=seen.differential,
        site=seen.site,
        other_sites=seen.other_sites,
        evidence=tuple(
            unit.model_copy(update=unsaid | {"text": unit.text and (texts.get(unit.id) or "[Withheld]")})
            for unit in seen.evidence
        ),
    )
