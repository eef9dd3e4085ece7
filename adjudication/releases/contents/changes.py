"""How a release differs from the one before it."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from sys import intern
from typing import IO, Any

import ijson

from adjudication.releases.contents.manifest import SCORES

_GOLD = ("state", "value", "provenance")


@dataclass
class Outline:
    """What is compared of a release."""

    revisions: dict[str, int] = field(default_factory=dict)
    # As JSON, which takes a fraction of the memory.
    labels: dict[tuple[str, str, str | None], str] = field(default_factory=dict)
    means: dict[str, dict[str, float | None]] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    protocol: int = 0

    @classmethod
    def of(cls, opened: Callable[[str], IO[bytes]], headline: Sequence[str]) -> "Outline":
        def lines(path: str) -> Iterator[Any]:
            with opened(path) as file:
                yield from map(json.loads, file)

        outline = cls({row["case_id"]: row["revision"] for row in lines("cases.jsonl")})
        outline.protocol = max(row["version"] for row in lines("protocol.jsonl"))
        for row in lines("labels.jsonl"):
            key = intern(row["case_id"]), intern(row["question"]), row["subject"]
            outline.labels[key] = intern(json.dumps({name: row[name] for name in _GOLD}))
        with opened(SCORES) as file:
            for run in next(ijson.items(file, "best.runs", use_float=True)):
                had = (name for name in headline if name in run["metrics"])
                outline.means[run["name"]] = {name: run["metrics"][name]["mean"] for name in had}
                outline.numbers[run["name"]] = run["number"]
        return outline


def changes(
    version: str, old: Outline, new: Outline, held_out: Collection[str], withdrawn_runs: Collection[int]
) -> dict[str, Any]:
    """``version`` is the old one's. A case that is now held out is counted, and never named."""
    # A run that has taken a withdrawn one's name is another run.
    withdrawn = [name for name, number in old.numbers.items() if number in withdrawn_runs]
    kept = (old.means.keys() & new.means.keys()).difference(withdrawn)
    shared, gone = old.revisions.keys() & new.revisions.keys(), old.revisions.keys() - new.revisions.keys()
    before, after = ({key for key in each.labels if key[0] in shared} for each in (old, new))
    return {
        "previous": version,
        "cases": {
            "added": [key for key in new.revisions if key not in shared],
            "removed": sorted(gone.difference(held_out)),
            "now_held_out": len(gone.intersection(held_out)),
            "revised": [
                key for key, number in new.revisions.items() if old.revisions.get(key, number) != number
            ],
        },
        "labels": {
            "added": len(after - before),
            "removed": len(before - after),
            "changed": [
                {
                    "case_id": key[0],
                    "question": key[1],
                    "subject": key[2],
                    "before": json.loads(old.labels[key]),
                    "after": json.loads(gold),
                }
                for key, gold in new.labels.items()
                if key in before and old.labels[key] != gold
            ],
        },
        "runs": {
            "added": [name for name in new.means if name not in kept],
            "removed": [name for name in old.means if name not in kept],
            "withdrawn": withdrawn,
            "rescored": [
                {"run": name, "metrics": moved}
                for name, means in new.means.items()
                if name in kept and (moved := _moved(old.means[name], means))
            ],
        },
        "protocol": {"before": old.protocol, "after": new.protocol},
    }


def _moved(old: Mapping[str, float | None], new: Mapping[str, float | None]) -> dict[str, Any]:
    return {
        name: {"before": old.get(name), "after": mean} for name, mean in new.items() if old.get(name) != mean
    }
