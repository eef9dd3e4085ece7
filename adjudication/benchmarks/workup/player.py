"""A workup is played through the engine for hidden evidence, in any of its settings."""

import json
from collections.abc import Collection
from string import Template
from typing import Any

from adjudication.benchmarks.workup.questions.case import SIDES
from adjudication.benchmarks.workup.questions.trajectory import request_subject
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.episodes.player import HiddenEvidence, Player, read_prompts
from adjudication.gold.labels import CaseGold, Label

PROMPT_VERSION = "1"
POINTING_VERSION = "pointing-1"
EXAMINATIONS_VERSION = "examinations-1"


def _prompts(setting: str) -> dict[str, Any]:
    data = read_prompts(__file__, PROMPT_VERSION)
    rules = Template(data["rules"][setting]).substitute(data)
    system = Template(data["system"]).substitute(rules=rules)
    return {"version": PROMPT_VERSION, "system": system, "schema": data["schema"], "turn": data["turn"]}


def _with_pointing(prompts: dict[str, Any]) -> dict[str, Any]:
    more, schema = read_prompts(__file__, POINTING_VERSION), json.loads(prompts["schema"])
    location = schema["properties"]["final_location"]
    location["properties"]["point"] = json.loads(more["schema"])
    location["required"].append("point")
    return {
        "version": f"{prompts['version']}+{POINTING_VERSION}",
        "system": f"{prompts['system']}\n\n{more['system']}",
        "schema": json.dumps(schema),
        "turn": prompts["turn"] | more["turn"],
    }


def _with_examinations(prompts: dict[str, Any]) -> dict[str, Any]:
    more = read_prompts(__file__, EXAMINATIONS_VERSION)
    return prompts | {
        "version": f"{prompts['version']}+{EXAMINATIONS_VERSION}",
        "system": f"{prompts['system']}\n\n{more['system']}",
        "turn": prompts["turn"] | more["turn"],
    }


def _request_label(case: CaseGold[WorkupCase], request: str, revealed: Collection[str]) -> Label | None:
    return case.labels.get(("request_match", request_subject(request, revealed)))


PLAYER = Player(
    settings={
        "official": "official: it requests examinations",
        "oracle-findings": "oracle-findings: the same, with written findings",
        "history-only": "history-only: no evidence",
        "all-images-at-once": "all-images-at-once: everything in one turn",
        "random-order-reveal": "random-order-reveal: one examination a turn, shuffled",
        "gold-order-reveal": "gold-order-reveal: one examination a turn, in the physicians' order",
    },
    option="setting",
    sends="histories and images",
    prompts=_prompts,
    hidden_evidence=HiddenEvidence(
        request_label=_request_label,
        sides=tuple(SIDES.values()),
        with_pointing=_with_pointing,
        with_examinations=_with_examinations,
    ),
)
