"""How a project's files were mapped, so that the next such file is read in the same way."""

from collections.abc import Collection, Mapping
from typing import Any

from cases.formats.grid import title_key
from cases.mapping.layouts import Layout, title_keys
from cases.mapping.titles import AND
from cases.models import ImportMapping
from projects.models import Project
from projects.purged_text import purged_texts
from projects.transactions import writing

# A team may keep several sorts of file.
_MOST = 12


def _stored(project: Project | None, purpose: str) -> list[Layout]:
    row = ImportMapping.objects.filter(project=project, purpose=purpose).first() if project else None
    values: Mapping[str, Any] = row.values if row else {}
    # A purge may have taken one of these words.
    listed = (each for each in values.get("layouts", ()) if each.keys() == set(Layout._fields))
    return [Layout(**each) for each in listed]


def recall(project: Project | None, purpose: str, titles: Collection[str]) -> Layout | None:
    """That of the most similar file, without the columns that this one lacks. Of equals, the latest."""
    keys = title_keys(titles)

    def present(chosen: str) -> str:
        return (
            chosen
            if title_key(chosen) in keys
            else AND.join(p for p in chosen.split(AND) if title_key(p) in keys)
        )

    def applies(layout: Layout) -> bool:
        used = {field: chosen for field, chosen in layout.columns.items() if chosen}
        lost = [field for field in used if not present(used[field])]
        # An export has its own columns in the place of the team's.
        is_renamed = any(title_key(field) in keys - title_keys(layout.titles) for field in lost)
        return len(lost) * 2 <= len(used) and not is_renamed

    fitting = filter(applies, _stored(project, purpose))
    if not (best := max(fitting, key=lambda layout: len(keys & title_keys(layout.titles)), default=None)):
        return None
    kept = {field: present(chosen) for field, chosen in best.columns.items() if not chosen or present(chosen)}
    return best._replace(columns=kept)


def remember(project: Project, layouts: Mapping[str, Layout]) -> None:
    """By purpose."""
    for purpose, layout in layouts.items():
        with writing(project):
            others = [
                each
                for each in _stored(project, purpose)
                if not title_keys(each.titles) <= title_keys(layout.titles)
            ]
            listed = [purged_texts(project).cleaned(layout._asdict()), *(each._asdict() for each in others)]
            ImportMapping.objects.update_or_create(
                project=project, purpose=purpose, defaults={"values": {"layouts": listed[:_MOST]}}
            )
