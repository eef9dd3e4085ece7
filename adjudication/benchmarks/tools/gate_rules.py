"""Setting the validity gate's rules, the one part of the protocol that a curator may change."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from cases.revisions import require_benchmark
from projects.models import Member, Project, Protocol
from projects.protocols import current_protocol, set_protocol
from projects.transactions import writing
from projects.versions import require_seen
from scoring.errors import InputError
from scoring.measurement_rules import MeasurementRule
from scoring.protocol import ProtocolSettings

LONGEST_REASON = 500
EXAMPLE = MeasurementRule(
    measurement=("cardiothoracic ratio", "CTR"), not_on=("AP", "anteroposterior", "supine", "portable")
)
_PHRASES = "up to 20 phrases, each with a letter or digit and at most 100 characters"


def gate_protocol(project: Project) -> Protocol:
    require_benchmark(project, "The validity gate", "tools")
    return current_protocol(project)


def set_rules(
    rules: Sequence[Mapping[str, Any]], *, by: Member, reason: str, based_on: int | None = None
) -> Protocol:
    """``based_on`` is the version that the member was shown. Later changes to other settings stay."""
    checked = tuple(_checked(rule, number) for number, rule in enumerate(rules, 1))
    if not 0 < len(reason := reason.strip()) <= LONGEST_REASON:
        raise InputError(f"Say why the rules change, in at most {LONGEST_REASON} characters.")
    with writing(by.project):
        now = gate_protocol(by.project).settings
        if based_on is not None and checked != now.measurement_rules:
            shown = by.project.protocols.filter(version=based_on).first()
            stale = "Someone else has changed the rules meanwhile. Load them again, and redo yours."
            require_seen(shown.settings.measurement_rules if shown else "", now.measurement_rules, stale)
        try:
            settings = ProtocolSettings.model_validate(dict(now) | {"measurement_rules": checked})
        except ValidationError:
            raise InputError("That is more rules than a protocol can hold. Merge some.") from None
        return set_protocol(by.project, settings, by=by, reason=reason)


def _checked(rule: Mapping[str, Any], number: int) -> MeasurementRule:
    if not rule.get("measurement"):
        raise InputError(f"Rule {number}: name the measurement.")
    if not rule.get("only_on") and not rule.get("not_on"):
        raise InputError(f"Rule {number}: say on which images it applies, or on which it does not.")
    try:
        return MeasurementRule.model_validate(rule)
    except ValidationError as error:
        raise InputError(f"Rule {number}, {error.errors()[0]['loc'][0]}: give {_PHRASES}.") from None
