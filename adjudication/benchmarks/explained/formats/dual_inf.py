"""Reading the CSV that Dual-Inf writes. It has no ids, so its rows are joined on the note."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from adjudication.benchmarks.explained.formats.literals import Literal, Pairs, parse_literal
from adjudication.benchmarks.explained.records import Claim, ExplainedCase, ExplainedTrajectory, Round
from adjudication.trajectories.formats import (
    FoundRun,
    FoundRuns,
    ReadTrajectory,
    RunFile,
    RunFormat,
    RunSource,
    kept_model,
    model_named_by,
)
from adjudication.trajectories.records import RunSettings
from cases.formats.detection import is_sheet, sheets_in
from cases.formats.grid import title_key, unescape_controls
from cases.formats.spreadsheet import clean_cell
from cases.formats.whole_table import WholeTable, is_untitled, read_whole_table
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of

_NAMING = ("diagnosis", "disease", "name")
# A key that numbers or heads the diagnoses, and is none itself.
_HEADING = re.compile(r"(?:diagnos[ie]s|diseases?|differential(?:[ _]diagnos[ie]s)?)?[ _#]*[0-9]*")
_VIEW = re.compile(r"dict_(?:keys|values)\((.*)\)", re.DOTALL)
_NOTHING = ("", "nan", "none", "null")

COLUMNS = ("patient_info", "gnd_disease", "pred_disease", "pred_rationale")
_BY_KEY = {title_key(name): name for name in COLUMNS}
_ROWS_NAMED = 5
# The file does not say by which strategy its model was asked.
_SETTING = "explained"


def _is_dual_inf(table: WholeTable) -> bool:
    return {"patientinfo", "predrationale"} <= set(map(title_key, table.titles))


def _found_in(table: WholeTable, source: RunSource) -> FoundRun:
    names = {_BY_KEY.get(title_key(title)) for title in table.titles}
    if missing := [name for name in ("patient_info", "pred_disease", "pred_rationale") if name not in names]:
        raise InputError(
            f"{table.name} has no column named {' or '.join(missing)}. The project holds explained "
            f"differentials, so give a sheet with Dual-Inf's columns: {', '.join(COLUMNS)}."
        )
    model = model_named_by(table.name)
    return FoundRun(model, table.name, partial(_read_run, table, model, source.cleaned))


def _read_run(
    table: WholeTable,
    model: str,
    cleaned: Callable[[str], str],
    cases: Mapping[str, ExplainedCase],
    earlier: RunSettings | None = None,
) -> RunFile:
    by_note: dict[str, list[str]] = defaultdict(list)
    for case_id, case in cases.items():
        by_note[_note_key(case.history)].append(case_id)
    run, unknown = RunFile(RunSettings(model=kept_model(model, table.name, earlier), setting=_SETTING)), []
    unreadable: list[str] = []
    for row in table.rows:
        cells = {_BY_KEY.get(title_key(title), title): cell for title, cell in row.cells.items()}
        # An identifier may have been purged from the note since.
        note = cleaned(cells.pop("patient_info", ""))
        place, sharing = f"{table.name}, {row.place}", by_note.get(_note_key(note))
        if not sharing:
            unknown.append(row.place)
            continue
        case_id = _case_among(sharing, cells.pop("gnd_disease", ""), cases, run)
        try:
            prediction = read_round(cells.pop("pred_disease", ""), cells.pop("pred_rationale", ""))
        except InputError as error:
            unreadable.append(f"{place} (case {case_id}) cannot be read, and counts as wrong: {error}")
            if case_id not in run.trajectories:
                run.failures[case_id] = str(error)
                run.own_failures.add(case_id)
            continue
        extra = {title: cell for title, cell in cells.items() if cell and not is_untitled(title)}
        read = ReadTrajectory(ExplainedTrajectory(rounds=[prediction]), {}, extra)
        if run.trajectories.get(case_id, read).record != read.record:
            run.warnings.append(f"{place} answers case {case_id} again. The later row counts.")
        run.trajectories[case_id] = read
        run.failures.pop(case_id, None)
    run.warnings += unreadable[:_ROWS_NAMED]
    if rest := unreadable[_ROWS_NAMED:]:
        run.warnings.append(f"{table.name} has {count_of(len(rest), 'more such row')}, counted as wrong too.")
    run.warn_of_unknown(table.name, unknown, "note")
    return run


def _note_key(note: str) -> str:
    # openpyxl and pandas leave a workbook's escapes in the text, so a CSV made with them has them too.
    return normalise(clean_cell(unescape_controls(note)))


def _case_among(sharing: list[str], reference: str, cases: Mapping[str, ExplainedCase], run: RunFile) -> str:
    """Cases with the same note are told apart by their diagnoses, and then taken in order."""
    stated: set[str] = set()
    with suppress(InputError):
        stated = set(map(normalise, _diagnoses_in(reference))) if sharing[1:] else stated
    alike = [case_id for case_id in sharing if set(cases[case_id].by_diagnosis) == stated] or sharing
    waiting = (
        case_id for case_id in alike if case_id not in run.trajectories and case_id not in run.failures
    )
    return next(waiting, alike[-1])


def read_round(diseases: str, rationale: str) -> Round:
    """From literals of any usual shape. Findings for what ``diseases`` does not predict are kept as notes."""
    if diseases.lower() in _NOTHING and rationale.lower() in _NOTHING:
        raise InputError("it has no prediction.")
    named, reasons = _claims(_parsed(diseases, "pred_disease")), _parsed(rationale, "pred_rationale")
    explained = _explained(reasons, named)
    if not named:
        return Round(claims=_merged(explained))
    claims = {normalise(claim.diagnosis): claim for claim in _merged(named)}
    notes = []
    for each in _merged(explained):
        if claim := claims.get(normalise(each.diagnosis)):
            claims[normalise(each.diagnosis)] = claim.model_copy(update={"findings": each.findings})
        else:
            notes.append(f"Explained, but not predicted: {each.diagnosis} ({'; '.join(each.findings)})")
    return Round(claims=list(claims.values()), notes=notes)


def _diagnoses_in(cell: str) -> list[str]:
    return [claim.diagnosis for claim in _claims(_parsed(cell, "gnd_disease"))]


def _parsed(cell: str, column: str) -> Literal:
    try:
        return (
            []
            if cell.lower() in _NOTHING
            else parse_literal(_VIEW.sub(r"\1", cell, 1) if cell[0] == "d" else cell)
        )
    except InputError as error:
        raise InputError(f"in {column}, {error}") from None


def _explained(reasons: Literal, named: list[Claim]) -> list[Claim]:
    """A list without names has one entry for each diagnosis, in order."""
    if isinstance(reasons, Pairs) or (
        isinstance(reasons, list) and all(isinstance(r, Pairs) for r in reasons)
    ):
        return _claims(reasons)
    entries = [reasons] if isinstance(reasons, str) or len(named) == 1 else reasons
    if len(entries) != len(named):
        raise InputError("pred_rationale names no diagnoses, and has not one entry for each of them.")
    pairs = zip(named, entries, strict=True)
    return [Claim(diagnosis=claim.diagnosis, findings=_findings(entry)) for claim, entry in pairs]


def _claims(literal: Literal) -> list[Claim]:
    if isinstance(literal, str):
        return [Claim(diagnosis=literal.strip())] if literal.strip() else []
    if isinstance(literal, list):
        return [claim for member in literal for claim in _claims(member)]
    pairs = [(name.strip(), value) for name, value in literal.items if isinstance(name, str)]
    naming = [(name, value) for name, value in pairs if normalise(name) in _NAMING and isinstance(value, str)]
    if len(naming) == 1 and (diagnosis := naming[0][1].strip()):
        others = [value for name, value in pairs if name != naming[0][0]]
        return [Claim(diagnosis=diagnosis, findings=_findings(others))]
    return [
        claim
        for name, value in pairs
        for claim in (
            _claims(value)
            if _HEADING.fullmatch(normalise(name))
            else [Claim(diagnosis=name, findings=_findings(value))]
        )
    ]


def _findings(literal: Literal, *, is_whole: bool = True) -> list[str]:
    """Text that stands for the whole list is split at semicolons and line ends, and never at commas."""
    if isinstance(literal, Pairs):
        return [text for _, value in literal.items for text in _findings(value)]
    if isinstance(literal, list):
        return [text for member in literal for text in _findings(member, is_whole=False)]
    if is_whole and literal.lstrip().startswith("["):
        with suppress(InputError):
            return _findings(parse_literal(literal), is_whole=False)
    parts = re.split(r"[;\n]", literal) if is_whole else [literal]
    # A bare number is a probability or a rank.
    return [part.strip() for part in parts if not re.fullmatch(r"[\s0-9.]*", part)]


def _merged(claims: list[Claim]) -> list[Claim]:
    found: dict[str, Claim] = {}
    for claim in claims:
        earlier = found.get(normalise(claim.diagnosis), Claim(diagnosis=claim.diagnosis))
        found[normalise(claim.diagnosis)] = earlier.model_copy(
            update={"findings": earlier.findings + claim.findings}
        )
    return list(found.values())


class _DualInf(RunFormat):
    def find(self, source: RunSource) -> FoundRuns:
        """A folder may hold other sheets too, but a sheet that is given alone is told what it lacks."""
        is_folder, usual = source.path.is_dir(), [{column: (column,) for column in COLUMNS}]
        paths = sheets_in(source.path) if is_folder else filter(is_sheet, [source.path])
        tables = (
            read_whole_table(path.read_bytes(), name=source.name_of(path), usual=usual) for path in paths
        )
        runs = [_found_in(table, source) for table in tables if _is_dual_inf(table) or not is_folder]
        return FoundRuns(runs, len(runs))


DUAL_INF = _DualInf(
    title="Dual-Inf",
    help="a CSV with the columns that Dual-Inf writes, or a zip of several",
    wanted="a CSV with Dual-Inf's columns",
    settings=(_SETTING,),
    recognises_table=_is_dual_inf,
)
