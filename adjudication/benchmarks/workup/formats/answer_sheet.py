"""Reading models' final answers from a spreadsheet: a row per answer (long), or a column per model (wide)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from adjudication.benchmarks.workup.formats.case_sheet import CASE_COLUMNS, holds_answers
from adjudication.benchmarks.workup.records import WorkupCase, WorkupTrajectory
from adjudication.trajectories.conversations import (
    CONVERSATION_TITLES,
    answer_in,
    split_conversation,
    without_label,
)
from adjudication.trajectories.formats import (
    AnswerColumns,
    AnswerSheet,
    ReadTrajectory,
    RunFile,
    usual_spellings,
)
from adjudication.trajectories.points import GivenPoint, picture_names
from adjudication.trajectories.records import FINAL_ANSWER, Candidate, RunSettings, Said, Turn
from cases.formats.case_ids import CaseIds
from cases.formats.fields import is_absent
from cases.formats.garbled import ungarbled
from cases.formats.grid import title_key
from cases.formats.spreadsheet import Row
from cases.formats.whole_table import (
    Names,
    WholeTable,
    is_untitled,
    match_columns,
    no_column,
    read_whole_table,
    rows_by_case,
)
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of, some_of

# Beside a prediction, "diagnosis" is the reference.
DIAGNOSIS_TITLES = (
    *("prediction", "predicted diagnosis", "model diagnosis", "model answer", "predicted"),
    *("diagnosis", "answer", "final answer", "final diagnosis", "response", "output"),
)
_ANSWER_COLUMNS: Names = {
    "id": CASE_COLUMNS["id"],
    "model": ("model", "model name", "model id", "run", "run name", "system", "llm"),
    "diagnosis": DIAGNOSIS_TITLES,
    "conversation": CONVERSATION_TITLES,
}
# By their keys in a point.
_POINT_COLUMNS = {"image": "point_image", "x": "point_x", "y": "point_y"}
_MAX_ANSWER = 2000
_NOT_CHOSEN = "not chosen"
_CASE_FIELD = {title_key(name): field for field, names in CASE_COLUMNS.items() for name in names}
# What a script writes where it got no reply. "Error of metabolism" is not one.
_NO_REPLY = re.compile(
    r"\W*((api |http |connection |server )?\w*(error|exception)( code)?\s*([:(\]>]|\d{3}|$)|traceback \("
    r"|((request )?(time.?out|timed out|failed)|rate.?limit\w*( exceeded)?|skipped|not (run|asked))\W*$)",
    re.IGNORECASE,
)
_REMARKS = re.compile(
    r"(notes?|comments?|remarks?|(imaging )?findings|author|reader|reviewer|date|year|modality|status)"
    r"|.*(?<![a-z])(reasoning|rationale|explanation)"
)
_PLAIN_KINDS = {
    "yes or no": re.compile(r"yes|no|y|n|true|false|(in)?correct|wrong|right|x|[✓✔✗✘]"),
    "numbers or dates": re.compile(r"[-+\u2212$€£]?[\d\s.,:/-]*\d[\d\s.,:t/+-]*(e[-+]?\d+|%|z|m?s)?"),
    "links or file names": re.compile(r"https?://\S+|.+\.(png|jpe?g|dcm|pdf)"),
}
_LONGEST_USUAL_ANSWER = 200


def final_answer_run(model: str) -> RunFile:
    return RunFile(RunSettings(model=model, setting=FINAL_ANSWER, budget=0, horizon=1))


def final_answer(text: str, conversation: tuple[Said, ...] = ()) -> WorkupTrajectory:
    turn = Turn(differential=(Candidate(diagnosis=text),))
    return WorkupTrajectory(turns=(turn,), conversation=conversation)


def _read_answer_table(data: bytes, name: str) -> WholeTable:
    return read_whole_table(data, name=name, usual=[CASE_COLUMNS, _ANSWER_COLUMNS], harmless=CASE_COLUMNS)


def _point_columns(table: WholeTable) -> dict[str, str]:
    titles = {title_key(title): title for title in table.titles}
    return {
        part: titles[title_key(name)] for part, name in _POINT_COLUMNS.items() if title_key(name) in titles
    }


def _given_point(
    table: WholeTable, row: Row, columns: Mapping[str, str], case: WorkupCase
) -> GivenPoint | None:
    """A sheet does not say what its model was shown, so any image of the case will do."""
    given = {part: cell for part, title in columns.items() if not is_absent(cell := table.cell(row, title))}
    if not given.keys() - {"image"}:
        return None
    named = picture_names(case)
    point = GivenPoint(given, [*named.values()] if len(named) == 1 else [], named)
    if "image" in given and not point.names_a_picture():
        listed = f"Give one of: {some_of(list(named))}." if named else "It has none."
        raise table.refusal(row, columns["image"], f"the case has no image “{given['image'][:60]}”. {listed}")
    return point


def _answer_columns(
    table: WholeTable, cases: Mapping[str, WorkupCase], chosen: Mapping[str, str], models: Sequence[str] = ()
) -> AnswerColumns:
    """``chosen`` corrects the usual names. ``models`` names a wide sheet's answer columns outright."""
    fields = match_columns(table.titles, _ANSWER_COLUMNS, chosen, table.name)
    is_long = (
        "model" in fields or "conversation" in fields or chosen.get("diagnosis") or _point_columns(table)
    )
    if "id" not in fields or (not models and is_long):
        return AnswerColumns(fields)
    wide = AnswerColumns({"id": fields["id"]})
    for wanted in models:
        wide.models += match_columns(table.titles, {"answers": ()}, {"answers": wanted}, table.name).values()
    ids = CaseIds(cases)
    of_rows = [cases.get(key) for key, _ in rows_by_case(table, fields["id"], lambda key, _: ids.find(key))]
    for title in table.titles:
        if title == fields["id"] or title in wide.models:
            continue
        if models:
            wide.left_out[title] = _NOT_CHOSEN
        elif part := _CASE_FIELD.get(title_key(title)):
            wide.left_out[title] = f"the case's {part.replace('_', ' ')}"
        elif why := _why_no_diagnoses(title, table.column(title), of_rows):
            wide.left_out[title] = why
        else:
            wide.models.append(title)
    # An id and a diagnosis are one model's answers, but with a history they are a sheet of cases.
    is_of_cases = any(_CASE_FIELD.get(title_key(title)) == "history" for title in table.titles)
    return wide if wide.models or is_of_cases else AnswerColumns(fields)


def _read_answers(
    table: WholeTable, columns: AnswerColumns, cases: Mapping[str, WorkupCase]
) -> tuple[dict[str, RunFile], list[str]]:
    """A run for each model, and the warnings. A sheet that names no model has the one model ""."""
    runs: dict[str, RunFile] = {}
    places: dict[tuple[str, str], Row] = {}
    ids, pointing = CaseIds(cases), _point_columns(table)
    if pointing and (columns.models or not pointing.keys() >= {"x", "y"}):
        raise InputError(
            f"{table.name}: a sheet with points has a row for each answer, with the columns case_id, model, "
            f"diagnosis, {', '.join(_POINT_COLUMNS.values())}."
        )
    cells = list(_cells(table, columns, cases, ids))
    # In a wide sheet, each column is a model of its own, however alike the titles are.
    spelling = {} if columns.models else usual_spellings(model for _, _, model, _ in cells)
    respelled: list[str] = []
    repaired, talk = 0, columns.fields.get("conversation")
    for key, row, written_model, title in cells:
        model = spelling.get(written_model, written_model)
        if model != written_model:
            respelled.append(row.place)
        if model not in runs:
            runs[model] = final_answer_run(model)
        if (first := places.setdefault((model, key), row)) is not row:
            cause = (
                f"this model answers case {key} in {first.place} too. Give each repeat its own model name."
            )
            raise table.refusal(row, title, cause)
        written = table.cell(row, title)
        said = split_conversation(table.cell(row, talk)) if talk else ()
        if said:
            written = without_label(written) if written and title != talk else answer_in(said)
        if _NO_REPLY.match(written):
            runs[model].failures[key] = written[:_MAX_ANSWER]
            continue
        if len(written) > _MAX_ANSWER and not said:
            raise table.refusal(
                row, title, f"the answer is over {_MAX_ANSWER:,} characters. Give just the diagnosis."
            )
        if not (written or said):
            runs[model].failures[key] = "No answer."
            runs[model].own_failures.add(key)
            continue
        text = ungarbled(written)
        repaired += text != written
        record = final_answer(text, said)
        if point := _given_point(table, row, pointing, cases[key]):
            runs[model].settings = runs[model].settings.model_copy(update={"points": True})
        runs[model].trajectories[key] = ReadTrajectory(
            record, {}, {} if text == written else {"cell": written}, point
        )

    blank = [model for model, run in runs.items() if not run.trajectories]
    runs = {model: run for model, run in runs.items() if run.trajectories}
    empty = sum(len(run.own_failures) for run in runs.values())
    errors = sum(len(run.failures) for run in runs.values()) - empty
    if not runs:
        raise InputError(f"{table.name} has no answer in it. Fill in the models' diagnoses.")
    others = {table.label(title): why for title, why in columns.left_out.items()}
    warnings = columns.warnings + [
        f"left out the column “{label}” ({why})" for label, why in others.items() if why != _NOT_CHOSEN
    ]
    if unchosen := [f"“{label}”" for label, why in others.items() if why == _NOT_CHOSEN]:
        warnings.append(f"left out {count_of(len(unchosen), 'column')} {_NOT_CHOSEN}: {some_of(unchosen)}")
    if respelled:
        warnings.append(f"took the model's name in {some_of(respelled)} for its usual spelling in the sheet")
    if blank:
        warnings.append(f"left out {some_of(blank)}, whose answers are all empty or errors")
    if empty:
        warnings.append(f"{count_of(empty, 'empty answer')} will be counted as wrong")
    if errors:
        warnings.append(f"{count_of(errors, 'cell')} with an error and no answer will be counted as missing")
    if repaired:
        warnings.append(
            f"repaired garbled characters, such as “â€“” for a dash, in {count_of(repaired, 'answer')}"
        )
    return runs, [*ids.warnings(table.name), *(f"{table.name}: {warning}." for warning in warnings)]


def _cells(
    table: WholeTable, columns: AnswerColumns, cases: Mapping[str, WorkupCase], ids: CaseIds
) -> Iterator[tuple[str, Row, str, str]]:
    """Each answer's case, row, model and column."""
    fields = columns.fields
    if "conversation" in fields:
        fields = {"diagnosis": fields["conversation"]} | fields
    if "id" not in fields:
        raise no_column(table, "id")
    if not columns.models and "diagnosis" not in fields:
        if columns.left_out:
            found = some_of(
                [f"“{table.label(title)}” ({why})" for title, why in columns.left_out.items()], 10
            )
            raise InputError(
                f"{table.name} has no column of models' answers: {found}. "
                "Give a column for each model, or the columns case_id, model and diagnosis."
            )
        raise no_column(table, "diagnosis")
    keyed = rows_by_case(table, fields["id"], lambda key, _: ids.find(key))
    if unknown := {key: row for key, row in keyed if key not in cases}:
        raise table.refusal(
            next(row for key, row in keyed if key in unknown),
            fields["id"],
            f"the sheet has {count_of(len(unknown), 'case')} unknown to the project: "
            f"{some_of(list(unknown))}. Import the cases first.",
        )
    for key, row in keyed:
        if columns.models:
            yield from ((key, row, title, title) for title in dict.fromkeys(columns.models))
        elif "model" not in fields:
            yield key, row, "", fields["diagnosis"]
        elif model := " ".join(table.cell(row, fields["model"]).split()):
            yield key, row, model, fields["diagnosis"]
        else:
            raise table.refusal(row, fields["model"], "the answer has no model. Give the model's name.")


def _why_no_diagnoses(title: str, cells: Sequence[str], cases: Sequence[WorkupCase | None]) -> str:
    """What the column plainly holds instead, or "". ``cases`` are those of the same rows."""
    filled = [normalise(cell) for cell in cells if not is_absent(cell)]
    if not filled:
        return "nothing"
    for kind, pattern in _PLAIN_KINDS.items():
        if sum(bool(pattern.fullmatch(cell)) for cell in filled) >= 0.8 * len(filled):
            return kind
    if median(map(len, filled)) > _LONGEST_USUAL_ANSWER:
        return "long prose"
    if is_untitled(title):
        return "cells without a title"
    if _REMARKS.fullmatch(normalise(title)):
        return "remarks"
    references = {case.diagnosis for case in cases if case}
    repetitive = len(filled) >= 10 and len(set(filled)) * 4 <= min(len(filled), len(references))
    return "a few categories" if repetitive and not holds_answers(title, cells, cases) else ""


ANSWER_SHEET = AnswerSheet(
    title="Sheet of final answers",
    help="a spreadsheet of models' final answers",
    wanted="a sheet of final answers",
    settings=(FINAL_ANSWER,),
    columns=_ANSWER_COLUMNS,
    read_table=_read_answer_table,
    match=_answer_columns,
    read=_read_answers,
    example=(("model", "diagnosis"), ("model-a", "High-grade glioma"), ("model-b", "Metastasis")),
)
