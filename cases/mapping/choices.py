"""Which column each field is read from: as someone chose, or else as last time, or else by a guess."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from cases.formats.case_format import Guesses
from cases.formats.grid import title_key
from cases.formats.spreadsheet import plain_id
from cases.formats.whole_table import Names, WholeTable, match_columns
from cases.mapping.evidence_rows import EVIDENCE_COLUMNS
from cases.mapping.guesses import evidence_columns, id_columns, picture_columns
from cases.mapping.json_tables import KEY, OUTER
from cases.mapping.layouts import CASES, EVIDENCE, Layout
from cases.mapping.own_files import FoundTable, OwnFiles
from cases.mapping.remembered import recall
from cases.mapping.titles import AND, titles_in, with_joined
from projects.models import Project
from scoring.errors import InputError
from scoring.wording import some_of

# Before the name of a field of the evidence sheet, where it stands among those of a case.
OF_EVIDENCE = "evidence."
# Without which there is nothing to import.
NEEDED = ("id", "history", "diagnosis", "file")


@dataclass
class Choices:
    """By field. One that was given no column on purpose has "", and one that just has none is absent."""

    columns: dict[str, str]
    layout: Layout
    # The fields whose guess someone must confirm.
    doubtful: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def split_choices(chosen: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Those for the cases, and those for the evidence sheet."""
    theirs = {name.removeprefix(OF_EVIDENCE): title for name, title in chosen.items() if "." in name}
    if "case_id" in theirs:
        theirs["id"] = theirs.pop("case_id")
    return {name: title for name, title in chosen.items() if "." not in name}, theirs


def case_choices(
    own: OwnFiles,
    project: Project | None,
    chosen: Mapping[str, str],
    *,
    shown_over: Collection[str] | None = None,
) -> Choices:
    """``shown_over`` are the project's ids, if someone will check the guesses before they are used."""
    table, names = own.cases.table, own.format.columns
    guesses = Guesses(match_columns(table.titles, names, {}, table.name))
    # Fuller guesses would offer to rewrite the cases that came from the same sheet before.
    ids = set(map(plain_id, table.column(guesses.columns.get("id", ""))))
    if not own.is_plain or (shown_over is not None and ids.isdisjoint(shown_over)):
        guesses = _guesses(own)
    return _choices(table, names, guesses, recall(project, CASES, table.titles), chosen)


def _guesses(own: OwnFiles) -> Guesses:
    table, ids = own.cases.table, id_columns(own.cases.table, own.format.columns)
    if own.evidence and ids[1:]:
        # The one that the pictures are filed under.
        cells = {cell for row in own.evidence.table.rows for cell in row.cells.values()}
        ids.sort(key=lambda title: cells.isdisjoint(table.column(title)))
    found = {"id": ids[0]} if ids else {}
    pictures = picture_columns(table, own.cases.files, found.get("id", ""))
    found |= {"images": AND.join(pictures)} if pictures else {}
    guesses = own.format.guess(
        replace(table, titles=[t for t in table.titles if t not in (*ids[:1], *pictures)])
    )
    return Guesses(guesses.columns | found, guesses.doubtful)


def evidence_choices(
    found: FoundTable, project: Project | None, chosen: Mapping[str, str], ids: Collection[str]
) -> Choices:
    table = found.table
    guesses = Guesses(evidence_columns(table, list(ids), found.files))
    choices = _choices(table, EVIDENCE_COLUMNS, guesses, recall(project, EVIDENCE, table.titles), chosen)
    if OUTER in table.titles:
        choices.columns["id"] = OUTER
    used = {title for name, each in choices.columns.items() for title in titles_in(table, each, name)}
    choices.warnings += left_out(table, [title for title in table.titles if title not in used])
    return choices


def left_out(table: WholeTable, titles: list[str]) -> list[str]:
    named = [f"“{table.label(title)[:60]}”" for title in titles if title not in (KEY, OUTER)]
    return [f"{table.name}: left out what is mapped to no field: {some_of(named, 10)}."] if named else []


def _choices(
    table: WholeTable, names: Names, guesses: Guesses, earlier: Layout | None, chosen: Mapping[str, str]
) -> Choices:
    if unknown := [name for name in chosen if name not in names]:
        raise InputError(f"“{unknown[0]}” is not a field. Choose one of: {', '.join(names)}.")
    parts: dict[str, list[str]] = {}
    for name, wanted in chosen.items():
        parts[name] = titles_in(table, wanted, name)
        others = {title for other, titles in parts.items() if other != name for title in titles}
        if twice := others.intersection(parts[name]):
            title = table.label(twice.pop())
            raise InputError(
                f"{table.name}: the column “{title}” is chosen for two fields. Choose it for one."
            )

    def fill(name: str, titles: list[str]) -> None:
        taken = {title for each in parts.values() for title in each}
        if name not in parts and (free := [title for title in titles if title not in taken]):
            parts[name] = free

    last_time = {name: each for name, each in (earlier.columns if earlier else {}).items() if name in names}
    for name, wanted in last_time.items():
        fill(name, titles_in(table, wanted, name))
    settled = set(parts)
    for name, wanted in guesses.columns.items():
        # A column that the earlier file had, and that went unused, stays so.
        titles = titles_in(table, wanted, name)
        is_lost = earlier is not None and name not in last_time and name in NEEDED
        fill(name, [title for title in titles if is_lost or not (earlier and earlier.has(title))])
    # A choice may have taken the likeliest column, and left the next.
    taken = {title for each in parts.values() for title in each}
    free = [title for title in table.titles if title not in taken and not (earlier and earlier.has(title))]
    for name, title in match_columns(free, names, {}, table.name).items():
        if name in guesses.columns:
            fill(name, [title])
    parts |= {name: [] for name, wanted in last_time.items() if not wanted and name not in parts}
    columns = {name: AND.join(parts[name]) for name in names if name in parts}
    unusual = [
        f"{name} from “{AND.join(map(table.label, parts[name]))}”" if parts.get(name) else f"no {name}"
        for name in last_time
        if name not in chosen and columns.get(name, "") != guesses.columns.get(name, "")
    ]
    warnings = [f"{table.name} is read as last time: {some_of(unusual)}."] if unusual else []
    doubtful = [name for name in guesses.doubtful if name not in settled]
    return Choices(columns, Layout(list(table.titles), columns), doubtful, warnings)


def as_mapped(own: OwnFiles, choices: Choices, *, with_images: bool) -> tuple[WholeTable, dict[str, str]]:
    """What the format's reader takes. It is left no field to fill by itself."""
    table, names = own.cases.table, own.format.columns
    columns = choices.columns | ({} if with_images or "images" not in choices.columns else {"images": ""})
    mapped = with_joined(table, columns, own.format.lists)
    if not with_images:
        lists = titles_in(table, choices.columns.get("images", ""), "images")
        mapped = replace(mapped, titles=[title for title in mapped.titles if title not in lists])
    by_itself = match_columns(mapped.titles, names, columns, table.name)
    return mapped, dict.fromkeys(by_itself, "") | columns


def with_known_titles(own: OwnFiles, is_blind: bool) -> OwnFiles:
    """For someone who reads blind, since a title may name a model. One that looks like a field does not."""

    def hidden(found: FoundTable, guessed: Mapping[str, str]) -> FoundTable:
        known = {title_key(t) for name, each in guessed.items() for t in titles_in(found.table, each, name)}
        return replace(
            found, table=replace(found.table, hides_models=True, harmless=found.table.harmless | known)
        )

    if not is_blind:
        return own
    guessed = _guesses(own).columns
    evidence = own.evidence
    if evidence:
        ids = own.cases.table.column(guessed.get("id", ""))
        evidence = hidden(evidence, evidence_columns(evidence.table, ids, evidence.files))
    return replace(own, cases=hidden(own.cases, guessed), evidence=evidence)
