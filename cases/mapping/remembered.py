"""How a project's files were mapped, so that the next such file is read in the same way."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from cases.formats.grid import title_key
from cases.mapping.titles import AND
from cases.models import ImportMapping
from projects.models import Project
from projects.purged_text import purged_texts
from projects.transactions import writing

# A team may keep several sorts of file.
_MOST = 12


class Layout(NamedTuple):
    """Titles are compared by their keys, so a change of letter case or punctuation does not matter."""

    titles: list[str]
    # By field. A field that was given no column on purpose has "".
    columns: dict[str, str]

    def has(self, title: str) -> bool:
        return title_key(title) in _keys(self.titles)


def _keys(titles: Iterable[str]) -> set[str]:
    return set(map(title_key, titles))


def _stored(project: Project | None, purpose: str) -> list[Layout]:
    row = ImportMapping.objects.filter(project=project, purpose=purpose).first() if project else None
    values: Mapping[str, Any] = row.values if row else {}
    # A purge may have taken one of these words.
    listed = (each for each in values.get("layouts", ()) if each.keys() == set(Layout._fields))
    return [Layout(**each) for each in listed]


def recall(project: Project | None, purpose: str, titles: Collection[str]) -> Layout | None:
    """That of the most similar file, without the columns that this one lacks. Of equals, the latest."""
    keys = _keys(titles)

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
        is_renamed = any(title_key(field) in keys - _keys(layout.titles) for field in lost)
        return len(lost) * 2 <= len(used) and not is_renamed

    fitting = filter(applies, _stored(project, purpose))
    if not (best := max(fitting, key=lambda layout: len(keys & _keys(layout.titles)), default=None)):
        return None
    kept = {field: present(chosen) for field, chosen in best.columns.items() if not chosen or present(chosen)}
    return Layout(best.titles, kept)


def remember(project: Project, layouts: Mapping[str, Layout]) -> None:
    """By purpose."""
    for purpose, layout in layouts.items():
        with writing(project):
            others = [
                each for each in _stored(project, purpose) if not _keys(each.titles) <= _keys(layout.titles)
            ]
            listed = [purged_texts(project).cleaned(layout._asdict()), *(each._asdict() for each in others)]
            ImportMapping.objects.update_or_create(
                project=project, purpose=purpose, defaults={"values": {"layouts": listed[:_MOST]}}
            )
