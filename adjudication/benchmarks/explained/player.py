"""Explained differentials: asked for once, or improved by dual inference."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

from adjudication.benchmarks.explained.records import Claim, ExplainedCase, ExplainedTrajectory, Round
from adjudication.episodes.player import (
    Ask,
    MessagePart,
    ParsedReply,
    Player,
    Prompts,
    Script,
    ScriptMessage,
    read_prompts,
)
from adjudication.episodes.replies import LONGEST_DIAGNOSIS, UnreadableReplyError, object_in, text_in
from cases.agent_view import describe
from scoring.text import normalise

# By the normalised diagnosis, in the model's order.
Claims = dict[str, Claim]

PROMPT_VERSION = "1"
MOST_PASSES = 5
# A diagnosis with no more findings than this is fed back.
WEAK_SUPPORT = 2


def read_claims(reply: str, *, among: Collection[str] = (), needs_findings: bool = True) -> ParsedReply:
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
    return ParsedReply(claims, list(dict.fromkeys(repairs)))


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


def _plain(case: ExplainedCase, words: Prompts) -> Script[ExplainedTrajectory]:
    claims = yield from _ask("infer", [*_presented(case, words), words.say("infer")], words)
    return ExplainedTrajectory(rounds=(_round("Inference", claims),))


def _dual_inference(case: ExplainedCase, words: Prompts) -> Script[ExplainedTrajectory]:
    note, rounds = _presented(case, words), []
    typical: Claims = {}
    feedback: list[str] = []
    weak: Claims = {}
    for number in range(1, MOST_PASSES + 1):
        inferred = yield from _ask("infer", [*note, *feedback, words.say("infer")], words)
        fed_back = [f"Fed back for want of support: {claim.diagnosis}" for claim in weak.values()]
        rounds.append(_round(f"Inference {number}", inferred, fed_back))

        # Recall goes without the note, so what was recalled in an earlier pass still holds.
        if new := {key: claim for key, claim in inferred.items() if key not in typical}:
            names = "\n".join(f"- {claim.diagnosis}" for claim in new.values())
            prompt = words.say("recall", diagnoses=names)
            typical |= yield from _ask("recall", [prompt], words, partial(read_claims, among=new))
        recalled = {key: typical[key] for key in inferred if key in typical}
        notes = [f"Typical of {each.diagnosis}: {_listed(each.findings)}" for each in recalled.values()]
        rounds.append(_round(f"Recall {number}", inferred, notes))

        prompt = words.say("examine", claims=_as_json(inferred), typical=_as_json(recalled))
        read = partial(read_claims, among=inferred, needs_findings=False)
        examined = yield from _ask("examine", [*note, prompt], words, read)
        claims = {
            key: claim.model_copy(update={"findings": examined.get(key, claim).findings})
            for key, claim in inferred.items()
        }
        notes = [line for key, claim in inferred.items() for line in _changes(claim, examined.get(key))]
        rounds.append(_round(f"Examination {number}", claims, notes or ["Nothing was changed."]))

        if not (weak := {key: claim for key, claim in claims.items() if len(claim.findings) <= WEAK_SUPPORT}):
            break
        names = "\n".join(f"- {claim.diagnosis}" for claim in weak.values())
        feedback = [words.say("feedback", claims=_as_json(claims), diagnoses=names)]
    return ExplainedTrajectory(rounds=tuple(rounds))


def _ask(
    name: str, parts: Sequence[MessagePart], words: Prompts, read: Callable[[str], ParsedReply] = read_claims
) -> Script[Claims]:
    schema = json.loads(words.recorded["schema"])
    answer = yield Ask(name, [ScriptMessage("user", parts)], read, schema, "diagnoses_with_findings")
    return dict(answer.value)


def _presented(case: ExplainedCase, words: Prompts) -> list[MessagePart]:
    units = [part for unit in case.requestable for part in words.unit(unit, describe(unit))]
    return [words.say("note", note=case.history), *units, *([words.say("citing")] if units else [])]


def _round(title: str, claims: Claims, notes: Sequence[str] = ()) -> Round:
    return Round(title=title, claims=tuple(claims.values()), notes=tuple(notes))


def _changes(before: Claim, after: Claim | None) -> Iterator[str]:
    if after is None:
        yield f"Not examined, and so kept as it was: {before.diagnosis}"
        return
    for verb, these, others in (("Dropped from", before, after), ("Added to", after, before)):
        shared = set(map(normalise, others.findings))
        if changed := [finding for finding in these.findings if normalise(finding) not in shared]:
            yield f"{verb} {before.diagnosis}: {_listed(changed)}"


def _listed(findings: Sequence[str]) -> str:
    return "; ".join(findings) or "nothing"


def _as_json(claims: Claims) -> str:
    return json.dumps([claim.model_dump() for claim in claims.values()], ensure_ascii=False)


PLAYER = Player(
    settings={
        "plain": "plain: one request a case",
        "dual-inference": "dual-inference: up to five passes of three requests",
    },
    option="strategy",
    sends="notes and images",
    prompts=lambda setting: read_prompts(__file__, PROMPT_VERSION),
    scripts={"plain": _plain, "dual-inference": _dual_inference},
)
