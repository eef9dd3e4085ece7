"""Reading diagnoses with their findings from a model's reply."""

from collections.abc import Collection

from adjudication.benchmarks.explained.records import Claim
from adjudication.episodes.repairing import LONGEST_DIAGNOSIS, UnreadableReplyError, object_in, text_in
from adjudication.episodes.scripts.script import Reading
from scoring.text import normalise

# By the normalised diagnosis, in the model's order.
Claims = dict[str, Claim]


def read_claims(reply: str, *, among: Collection[str] = (), needs_findings: bool = True) -> Reading:
    """``among`` has the normalised diagnoses that were asked about, if any were."""
    data, repairs = object_in(reply, "diagnoses")
    names: dict[str, str] = {}
    findings: dict[str, dict[str, str]] = {}
    for diagnosis, listed in _entries(data["diagnoses"], repairs):
        name = text_in(diagnosis, LONGEST_DIAGNOSIS, repairs)
        if not (key := normalise(name)) or (among and key not in among):
            repairs.append("An entry without a diagnosis, or for one that was not asked about, was left out.")
            continue
        if key in names:
            repairs.append("Duplicate diagnoses were merged.")
        names.setdefault(key, name)
        found = findings.setdefault(key, {})
        for text in _findings(name, listed, repairs):
            found.setdefault(normalise(text), text)
    if not names:
        which = "of the diagnoses as they were worded" if among else "with a “diagnosis” and its “findings”"
        raise UnreadableReplyError(f"“diagnoses” lists no entry {which}.")
    if needs_findings and not any(findings.values()):
        raise UnreadableReplyError("No diagnosis has any “findings”.")
    claims = {key: Claim(diagnosis=names[key], findings=tuple(findings[key].values())) for key in names}
    return Reading(claims, list(dict.fromkeys(repairs)))


def _entries(given: object, repairs: list[str]) -> list[tuple[object, object]]:
    if isinstance(given, dict):
        repairs.append("The diagnoses were an object, and were read as a list.")
        if "diagnosis" not in given:
            return list(given.items())
        given = [given]
    if not isinstance(given, list):
        return []
    return [(e.get("diagnosis"), e.get("findings")) if isinstance(e, dict) else (e, None) for e in given]


def _findings(diagnosis: str, listed: object, repairs: list[str]) -> list[str]:
    if isinstance(listed, str):
        repairs.append("Findings were one text, and were split at semicolons and line ends.")
        listed = listed.replace(";", "\n").splitlines()
    if not isinstance(listed, list):
        raise UnreadableReplyError(f"“{diagnosis}” has no list of “findings”.")
    return [text for each in listed if normalise(text := text_in(each, LONGEST_DIAGNOSIS, repairs))]
