"""Explained differentials: asked for once, or improved by dual inference."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from adjudication.benchmarks.explained.records import Claim, ExplainedCase, ExplainedTrajectory, Round
from adjudication.episodes.scripts.claims import Claims, read_claims
from adjudication.episodes.scripts.script import Ask, Part, Reading, Said, Script, Wording
from cases.agent_view import describe
from scoring.text import normalise

MOST_PASSES = 5
# A diagnosis with no more findings than this is fed back.
WEAK_SUPPORT = 2


def plain(case: ExplainedCase, words: Wording) -> Script[ExplainedTrajectory]:
    claims = yield from _ask("infer", [*_presented(case, words), words.say("infer")], words)
    return ExplainedTrajectory(rounds=(_round("Inference", claims),))


def dual_inference(case: ExplainedCase, words: Wording) -> Script[ExplainedTrajectory]:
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
    name: str, parts: Sequence[Part], words: Wording, read: Callable[[str], Reading] = read_claims
) -> Script[Claims]:
    answer = yield Ask(name, [Said("user", parts)], read, json.loads(words.recorded["schema"]))
    return dict(answer.value)


def _presented(case: ExplainedCase, words: Wording) -> list[Part]:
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
