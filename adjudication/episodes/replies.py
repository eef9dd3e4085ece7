"""Making a sound reply of whatever a player sent. Each repair is recorded."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from adjudication.trajectories.records import Candidate, LesionPoint, Location
from cases.record_base import Record
from scoring.errors import InputError
from scoring.text import UNSTORABLE, is_padding, normalise

DIFFERENTIAL_SIZE = 4
LONGEST_DIAGNOSIS = 500
LONGEST_REQUEST = 4000
# Each try may scan the whole reply.
_TRIES_AT_JSON = 200
_THOUGHT = "think|thinking|thought|reasoning"
_THOUGHT_BEGINS = re.compile(rf"<(?:{_THOUGHT})>|\[THINK\]", re.IGNORECASE)
_THOUGHT_ENDS = re.compile(rf"</(?:{_THOUGHT})>|\[/THINK\]", re.IGNORECASE)


class UnreadableReplyError(InputError):
    """No repair could tell what was meant."""


class Reply(Record):
    action: Literal["request_exam", "stop"]
    differential: tuple[Candidate, ...]
    request: str = ""
    location: Location = Location()
    # As it was sent. The engine, which knows the pictures, makes `point` of it if the run was asked for one.
    sent_point: Any = Field(default=None, exclude=True)
    point: LesionPoint | None = Field(default=None, exclude_if=lambda point: point is None)
    repairs: tuple[str, ...] = ()


def storable(text: str) -> str:
    return UNSTORABLE.sub("", text)


def without_thinking(reply: str) -> str:
    """The opening tag may be part of the prompt, and a thought that was broken off has no closing one."""
    answer = _THOUGHT_BEGINS.split(_THOUGHT_ENDS.split(reply)[-1])[0].strip()
    # Some models explain themselves after their answer.
    opened = _THOUGHT_BEGINS.search(reply)
    return answer or (_THOUGHT_ENDS.split(reply[: opened.start()])[-1].strip() if opened else "")


def reply_in(text: str) -> Reply:
    return repaired(*object_in(text, "current_differential"))


def object_in(
    text: str, key: str, make: Callable[[list[tuple[str, Any]]], Any] = dict
) -> tuple[dict[str, Any], list[str]]:
    """The JSON object that has this key, which may be in a code fence or in prose, and the repairs."""
    answer = without_thinking(text)
    found: list[tuple[dict[str, Any], bool]] = []
    end = 0
    for _ in range(_TRIES_AT_JSON):
        if (start := answer.find("{", end)) < 0:
            break
        try:
            data, end = json.JSONDecoder(strict=False, object_pairs_hook=make).raw_decode(answer, start)
        except (ValueError, RecursionError):
            end = start + 1
            continue
        if key in data:
            found.append((data, answer[start:end] == text.strip()))
        else:
            end = start + 1
    if not found:
        raise UnreadableReplyError(f"The reply holds no JSON object with a “{key}”.")
    # A model that corrects itself means its last word.
    data, is_bare = found[-1]
    return data, [] if is_bare else ["The JSON was taken out of other text."]


def repaired(data: dict[str, Any], earlier: list[str] | None = None) -> Reply:
    repairs = list(earlier or ())
    differential = _differential(data.get("current_differential"), repairs)
    request = text_in(data.get("requested_examination"), LONGEST_REQUEST, repairs)
    action = _action(data.get("action"), request, repairs)
    location = data.get("final_location")
    return Reply(
        action=action,
        differential=differential,
        request=request if action == "request_exam" else "",
        location=_location(location, repairs),
        sent_point=(location.get("point") if isinstance(location, dict) else None) or data.get("point"),
        repairs=tuple(dict.fromkeys(repairs)),
    )


def _action(given: object, request: str, repairs: list[str]) -> Literal["request_exam", "stop"]:
    word = normalise(given) if isinstance(given, str) else ""
    is_request = word.startswith("request") or (bool(request) and not word.startswith("stop"))
    action: Literal["request_exam", "stop"] = "request_exam" if is_request else "stop"
    if given != action:
        repairs.append(f"The action was read as “{action}”.")
    return action


def text_in(given: object, longest: int, repairs: list[str]) -> str:
    if isinstance(given, dict | list):
        repairs.append("A structured value was joined into text.")
        parts = given.values() if isinstance(given, dict) else given
        given = " ".join(part for part in parts if isinstance(part, str))
    text = " ".join(storable(given).split()) if isinstance(given, str) else ""
    if len(text) > longest:
        repairs.append(f"A text was cut to {longest} characters.")
    return text[:longest].strip()


def _location(given: object, repairs: list[str]) -> Location:
    if isinstance(given, str) and given.strip():
        repairs.append("The location was one text, and was taken as the region.")
        given = {"region": given}
    parts = given if isinstance(given, dict) else {}
    return Location(
        **{name: text_in(parts.get(name), LONGEST_DIAGNOSIS, repairs) for name in Location.model_fields}
    )


def _differential(given: object, repairs: list[str]) -> tuple[Candidate, ...]:
    texts: dict[str, str] = {}
    weights: dict[str, float] = {}
    for text, weight in _stated(given, repairs):
        if (key := normalise(text)) in texts:
            repairs.append("Duplicate diagnoses were merged.")
        texts.setdefault(key, text)
        weights[key] = weights.get(key, 0) + weight

    order = sorted(texts, key=lambda key: -weights[key])
    if order != list(texts):
        repairs.append("The list was sorted by probability.")
    if len(order) != DIFFERENTIAL_SIZE:
        repairs.append(f"The list was {'cut' if len(order) > DIFFERENTIAL_SIZE else 'padded'} to four.")
    order = order[:DIFFERENTIAL_SIZE]
    total = math.fsum(weights[key] for key in order)
    if not math.isclose(total, 1, abs_tol=1e-6):
        repairs.append("The probabilities were scaled to sum to 1.")
    named = [
        Candidate(diagnosis=texts[key], probability=weights[key] / total if total else 1 / len(order))
        for key in order
    ]
    places = range(len(named) + 1, DIFFERENTIAL_SIZE + 1)
    return (
        *named,
        *(Candidate(diagnosis=f"Unspecified candidate {place}", probability=0) for place in places),
    )


def _stated(given: object, repairs: list[str]) -> list[tuple[str, float]]:
    if isinstance(given, dict):
        repairs.append("The differential was an object, and was read as a list.")
        given = (
            [given]
            if "diagnosis" in given
            else [{"diagnosis": k, "probability": v} for k, v in given.items()]
        )
    entries = (
        [each if isinstance(each, dict) else {"diagnosis": each} for each in given]
        if isinstance(given, list)
        else []
    )
    stated = [each.get("probability") for each in entries]
    # Some players give percentages without the sign.
    whole = 100 if any((_probability(each, 1) or 0) > 1 for each in stated) else 1
    pairs = [
        (
            text_in(each.get("diagnosis"), LONGEST_DIAGNOSIS, repairs),
            _probability(each.get("probability"), whole),
        )
        for each in entries
    ]
    if not (named := [(text, weight) for text, weight in pairs if not is_padding(text)]):
        raise UnreadableReplyError(
            "“current_differential” names no diagnosis. List objects with “diagnosis” and “probability”."
        )
    known = [weight for _, weight in named if weight is not None]
    if missing := len(named) - len(known):
        repairs.append("Diagnoses without a usable probability shared what was left.")
    share = max(0, 1 - math.fsum(known)) / (missing or 1)
    return [(text, share if weight is None else weight) for text, weight in named]


def _probability(given: object, whole: int) -> float | None:
    if isinstance(given, bool) or not isinstance(given, str | int | float):
        return None
    text = str(given).strip()
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        return None
    number /= 100 if text.endswith("%") else whole
    return number if 0 <= number <= 100 else None
