"""Each script by its setting, and the prompts that it starts with."""

import tomllib
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from adjudication.episodes.scripts import explained, staged
from adjudication.episodes.scripts.script import Script, Wording
from adjudication.trajectories.records import OTHER_SETTINGS

SCRIPTS: dict[str, Callable[[Any, Wording], Script[Any]]] = {
    "staged": staged.in_stages,
    "plain": explained.plain,
    "dual-inference": explained.dual_inference,
}
# To change a wording, add a file with the next number, so that runs with one version can be compared.
VERSIONS = {"staged": "1", "explained": "1"}


def script_prompts(setting: str) -> dict[str, Any]:
    """As a run records them."""
    kind = OTHER_SETTINGS[setting]
    file = files(__package__).joinpath("prompts", f"{kind}-{VERSIONS[kind]}.toml")
    return {"version": VERSIONS[kind], **tomllib.loads(file.read_text("utf-8"))}
