"""One evidence card."""

from typing import Any

from adjudication.curation.editor.fields import Line, PartialForm, Prose, number, pick
from cases.records import Evidence

_AS_THEY_ARE = (
    "key",
    "modality",
    "acquisition",
    "view",
    "region",
    "contrast",
    "need",
    "cost",
    "text",
    "caption",
)


class EvidenceForm(PartialForm):
    key = Line("Label", max_length=60)
    modality = Line("Modality", list="modalities")
    acquisition = Line("Sequence", list="sequences")
    view = Line("Plane", list="planes")
    region = Line("Region", list="regions")
    contrast = pick(
        "Contrast", {"": "Not stated", "NO": "Without", "YES": "With", "MIXED": "With and without"}
    )
    when = pick("Time point", {"current": "Current", "prior": "Prior", "follow_up": "Later follow-up"})
    interval = number("Days apart", 100_000)
    need = pick("Need", {"essential": "Essential", "optional": "Optional", "unnecessary": "Unnecessary"})
    cost = number("Cost", 1e9)
    text = Prose(
        "Text or table that the model is given", 4, placeholder="Paste a table, or write: Test | Result"
    )
    findings = Prose("Findings, one a line")
    caption = Prose("Caption", 1)
    aliases = Prose("Aliases: requests that should get this unit, one a line")

    def __init__(self, data: Any, unit: Evidence) -> None:
        self.unit, self.name = unit, unit.key
        initial = {name: getattr(unit, name) for name in _AS_THEY_ARE} | {
            "when": "prior" if unit.is_prior else "follow_up" if unit.is_follow_up else "current",
            "interval": abs(unit.time_past) if isinstance(unit.time_past, float) and unit.time_past else None,
            "findings": "\n".join(unit.findings),
            "aliases": "\n".join(unit.aliases),
        }
        super().__init__(data, initial, prefix=unit.id)

    def edited(self) -> Evidence:
        changes = self.changes()
        update = {name: changes[name] for name in _AS_THEY_ARE if name in changes}
        for name in {"findings", "aliases"} & changes.keys():
            update[name] = tuple(line.strip() for line in changes[name].splitlines() if line.strip())
        if {"when", "interval"} & changes.keys():
            now = {**self.initial, **changes}
            sign = {"prior": 1.0, "follow_up": -1.0}.get(now["when"])
            update["time_past"] = sign and sign * (now["interval"] or 1)
            if now["when"] == "follow_up" and not self.unit.is_follow_up:
                update["rank"] = None
        if {"modality", "acquisition", "view", "region", "contrast"} & changes.keys():
            update["proposed"] = False
        for name in ("key", "need"):
            update[name] = update.get(name) or getattr(self.unit, name)
        return self.unit.model_copy(update=update)
