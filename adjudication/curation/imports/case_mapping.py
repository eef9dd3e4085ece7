"""The part of a preview in which the fields of a team's own files are mapped to those of a case."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from django.http import QueryDict

from adjudication.review.eligibility import avoids_references
from cases.formats.fields import is_unknown
from cases.formats.whole_table import Names, WholeTable
from cases.mapping.choices import NEEDED, OF_EVIDENCE, with_known_titles
from cases.mapping.evidence_rows import EVIDENCE_COLUMNS
from cases.mapping.json_tables import OUTER, JsonTable
from cases.mapping.own_files import Given, OwnFiles, find_own_files
from cases.mapping.titles import AND, members, titles_in
from cases.revisions import benchmark_of
from cases.uploads import data_of
from projects.models import Member
from projects.purged_text import purged_texts

FIRST_ROWS = 5
SHOWN_TO_READERS = ("id", "history", "age", "sex", f"{OF_EVIDENCE}id", f"{OF_EVIDENCE}plane")
_JOINED = ("images", f"{OF_EVIDENCE}description")
_TITLES = {
    "images": "Its own list of pictures",
    f"{OF_EVIDENCE}id": "Id of its case",
    f"{OF_EVIDENCE}file": "File or folder",
    f"{OF_EVIDENCE}unit": "Name of its series",
    f"{OF_EVIDENCE}caption": "Caption (hidden)",
    f"{OF_EVIDENCE}order": "Step of the workup",
    f"{OF_EVIDENCE}time_past": "Days before the case",
}


@contextmanager
def own_files_in(me: Member, file: IO[bytes], name: str) -> Iterator[OwnFiles | None]:
    """None for a known format. A zip's pictures are not unpacked, and are known by their names."""
    with data_of(file, name) as (path, listed):
        given = Given(path, listed=listed)
        own = find_own_files(given, benchmark_of(me.project), given.evidence_sheet())
        yield own and with_known_titles(own, me.is_reader)


@dataclass(frozen=True)
class _Part:
    table: WholeTable
    names: Names
    prefix: str


@dataclass
class MappingForm:
    """It sends positions and no titles, which may name a model."""

    own: OwnFiles
    # By field, those of the evidence sheet included.
    columns: Mapping[str, str]

    @property
    def _parts(self) -> list[_Part]:
        theirs = [_Part(self.own.evidence.table, EVIDENCE_COLUMNS, OF_EVIDENCE)] if self.own.evidence else []
        return [_Part(self.own.cases.table, self.own.format.columns, ""), *theirs]

    def _chosen(self, part: _Part) -> dict[str, list[str]]:
        names = (f"{part.prefix}{name}" for name in part.names)
        return {name: titles_in(part.table, self.columns.get(name, ""), name) for name in names}

    def changed_by(self, sent: QueryDict) -> dict[str, str] | None:
        """All the columns, if the form gives any field others than it was shown with."""
        columns = dict(self.columns)
        for part in self._parts:
            by_position = {str(position): title for position, title in enumerate(part.table.titles)}
            shown, new = self._chosen(part), {}
            for name in (name for name in shown if f"column-{name}" in sent):
                named = (by_position[each] for each in sent.getlist(f"column-{name}") if each in by_position)
                if (wanted := list(dict.fromkeys(named))) != shown[name]:
                    new[name] = wanted
            # A column that is given to one field is taken from the field that had it.
            owners = {
                title: name for name, titles in new.items() for title in titles if title not in shown[name]
            }
            for name, titles in (shown | new).items():
                if (kept := [title for title in titles if owners.get(title, name) == name]) != shown[name]:
                    columns[name] = AND.join(kept)
        return None if columns == self.columns else columns

    def cards(self, me: Member) -> list[dict[str, Any]]:
        """Samples come from the rows that the preview counts as seen."""
        is_blind, purged = avoids_references(me), purged_texts(me.project)
        titles, joined = _TITLES | dict(self.own.format.titles), (*_JOINED, *self.own.format.joined)
        cards = []
        for part in self._parts:
            table, chosen = part.table, self._chosen(part)
            found = purged.cleaned([_sample(table, title) for title in table.titles])
            sample = dict(zip(table.titles, found, strict=True))
            fields = [
                {
                    "name": name,
                    "label": titles.get(name)
                    or name.removeprefix(part.prefix).replace("_", " ").capitalize(),
                    "chosen": [*some, ""] if name in joined or not some else some,
                    "is_folded": not some and name.removeprefix(part.prefix) not in NEEDED,
                    "samples": [] if is_blind and name not in SHOWN_TO_READERS else [sample[t] for t in some],
                }
                for name, some in chosen.items()
                if some != [OUTER]
            ]
            used = {title for some in chosen.values() for title in some}
            options = [
                {"position": at, "title": title, "label": table.label(title), "is_used": title in used}
                | {"sample": "" if is_blind else sample[title]}
                for at, title in enumerate(table.titles)
                if title != OUTER
            ]
            cards.append(
                {
                    "table": table,
                    "is_of_cases": not part.prefix,
                    "keeps_others": not part.prefix and not isinstance(table, JsonTable),
                    "fields": [each for each in fields if not each["is_folded"]],
                    "folded": [each for each in fields if each["is_folded"]],
                    "options": options,
                }
            )
        return cards


def _sample(table: WholeTable, title: str) -> str:
    cells = (row.cells.get(title, "") for row in table.rows[:FIRST_ROWS])
    return ", ".join(
        members(table, title, next((cell for cell in cells if cell and not is_unknown(cell)), ""))
    )
