"""Which failures were a model's own, for formats 1 and 2, which did not say."""

import re
from typing import Any

from adjudication.trajectories.records import FINAL_ANSWER

_UNUSABLE = re.compile(
    r"Turn \d+ had \d+ unusable replies\. (?!.*(cut off at the limit|content filter))", re.S
)


def with_own_failures(run: dict[str, Any]) -> dict[str, Any]:
    """A line of runs.jsonl. A public release has no errors' texts, so only a sheet's failures can be told."""
    settings = run["settings"]
    is_sheet = not settings.get("player") and settings.get("setting") in (FINAL_ANSWER, "explained")
    own = [key for key, error in run["failures"].items() if is_sheet or _UNUSABLE.match(error)]
    return {"own_failures": own} | run
