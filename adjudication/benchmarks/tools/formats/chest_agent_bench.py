"""Questions for tool-using agents, in the manner of ChestAgentBench: one a line, with its options inline."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from adjudication.benchmarks.multiple_choice.formats import read_options
from adjudication.benchmarks.multiple_choice.letters import letter_of, split_options, with_options
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.tools.formats.agent_log import ID_FIELDS, has_failed, is_log_row, question_in
from adjudication.benchmarks.tools.records import ToolCase
from cases.evidence import Evidence, Picture
from cases.formats.case_format import CaseFile, CaseFormat
from cases.formats.detection import JsonFile, Sign
from cases.formats.fields import Fields, id_in, with_id, with_texts
from cases.formats.found_pictures import FoundPictures, PathOf, PictureSource
from cases.formats.own_fields import (
    OURS,
    FileDates,
    own_fields,
    published_in,
    read_units,
    unit_ids,
    with_ours,
    with_own_fields,
    write_units,
    written_path,
)
from scoring.errors import InputError
from scoring.wording import count_of, some_of

_NO_ANSWER = "has no answer, so a curator or the readers must give one."
_WEB_ADDRESS = re.compile(r"(?!data:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_FIGURE = re.compile(r"fig(?:ure)?[\s._-]*([0-9]{1,4}[a-z]?)", re.IGNORECASE)


def read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> ToolCase:
    ours = fields.detached(OURS)
    paths = _paths(fields, "images") or _paths(fields, "image_paths")
    described = read_units(ours, pictures)
    units = described or _units(paths, pictures, fields.place)

    text = fields.text("question")
    if not text:
        raise fields.error("question", "the question has no text. Add it, or remove the line.")
    question, options = (text, read_options(fields)) if fields.peek("options") else split_options(text)
    of_stage = ours.detached("question")
    shown = unit_ids(of_stage.texts("evidence"), units, of_stage.place)
    stage = with_own_fields(Stage(id="s1", question=question, options=options, evidence=shown), of_stage)

    answer = fields.filled("answer") or fields.filled("correct_answer")
    key = letter_of(answer, stage.options)
    if answer and stage.options and not key:
        letters = ", ".join(stage.options)
        raise fields.error("answer", f"“{answer[:60]}” is not one of the options ({letters}). Correct it.")
    if not answer:
        warnings.append(f"{fields.place} {_NO_ANSWER}")
    if not stage.options and re.fullmatch("[A-Z]", answer):
        warnings.append(
            f"{fields.place}: the answer is a letter, but no options were found in the question. "
            "Start a line for each, as in “A) Effusion”."
        )
    tags = _tags(fields.peek("categories"))
    if tags and fields.peek("categories") == list(tags):
        fields.take("categories")
    case = ToolCase(
        answer="" if key else answer,
        explanation=fields.filled("explanation"),
        tags=tags,
        published=published_in(fields.rest()),
        evidence=units,
        stages=[stage.model_copy(update={"key": key})],
        extra=fields.rest(),
    )
    return with_own_fields(case, ours)


def _paths(fields: Fields, name: str) -> list[str]:
    """A figure of several pictures may be a list inside the list."""
    if not (given := fields.peek(name)):
        return []
    groups = [
        each if isinstance(each, list) else [each] for each in (given if isinstance(given, list) else [given])
    ]
    fields.put(name, [path for group in groups for path in group])
    return list(dict.fromkeys(fields.texts(name)))


def _units(paths: Sequence[str], pictures: PictureSource, place: str) -> list[Evidence]:
    """Questions speak of "Figure 2", which is the file figure_2.jpg wherever it comes in the list."""
    named = [_FIGURE.fullmatch(PurePosixPath(path.replace("\\", "/")[-200:]).stem) for path in paths]
    numbers = [found[1].lower() for found in named if found]
    if len(set(numbers)) < len(paths):
        numbers = [str(number) for number in range(1, len(paths) + 1)]
    return [
        Evidence(id=f"u{index}", key=f"Figure {number}", extra={"url": path})
        if _WEB_ADDRESS.match(path)
        else Evidence(id=f"u{index}", key=f"Figure {number}", pictures=[pictures(path, place)])
        for index, (path, number) in enumerate(zip(paths, numbers, strict=True), 1)
    ]


def _tags(categories: object) -> tuple[str, ...]:
    parts = categories.split(",") if isinstance(categories, str) else categories
    texts = [part.strip() for part in parts if isinstance(part, str)] if isinstance(parts, list) else []
    return tuple(dict.fromkeys(filter(None, texts)))


def write_case(case_id: str, case: ToolCase, path_of: PathOf) -> dict[str, Any]:
    stage = case.stages[0]
    text = with_options(stage.question, stage.options)
    answer = stage.key if stage.options else case.answer
    entry = with_id(case.extra, case_id, ID_FIELDS) | {"question": text}
    entry = with_texts(entry, {"answer": answer, "explanation": case.explanation})
    if _tags(entry.get("categories")) != case.tags:
        entry["categories"] = list(case.tags)
    if paths := _written_paths(case, path_of):
        entry["images"] = list(paths)

    given = {"answer": "" if stage.options else answer, "explanation": case.explanation}
    ours = own_fields(
        case, given | {"tags": _tags(entry.get("categories")), "published": published_in(entry)}
    )
    described = write_units(case.evidence, path_of)
    if write_units(_units(list(paths), lambda path, _: paths[path], case_id), path_of) != described:
        ours["evidence"] = described
    question, options = split_options(text)
    of_stage = own_fields(stage, {"question": question, "options": options, "key": stage.key})
    if stage.evidence:
        of_stage["evidence"] = [unit.key for unit in case.units_of(stage)]
    return with_ours(entry, ours | ({"question": of_stage} if of_stage else {}))


def _written_paths(case: ToolCase, path_of: PathOf) -> Mapping[str, Picture]:
    paths: dict[str, Picture] = {}
    for unit in case.evidence:
        paths |= {written_path(picture, path_of): picture for picture in unit.pictures}
        if not unit.pictures and _WEB_ADDRESS.match(address := str(unit.extra.get("url"))):
            paths[address] = Picture(name="")
    return paths


class _ChestAgentBench(CaseFormat):
    def read_from_run(self, file: JsonFile, pictures: FoundPictures) -> CaseFile:
        """A case for each question of an agent's log, which may hold it once for each model and trial."""
        result, name, unasked = CaseFile(only_adds=True), file.name, {}
        for place, entry in file.entries:
            if not isinstance(entry, dict) or not (is_log_row(entry) or id_in(entry, ID_FIELDS)):
                continue
            case_id = self.take_id(Fields(entry, place))
            if case_id in result.cases:
                continue
            question = {field: value for field, value in question_in(Fields(entry, place)).items() if value}
            if "question" in question:
                fields, dates = Fields(question, f"{name}, case {case_id}"), FileDates([question])
                result.cases[case_id] = self.read_entry(fields, pictures.logged, dates, result.warnings)
            else:
                unasked[case_id] = place
        if not result.cases:
            raise InputError(f"{name} holds no question and no user's message. Import the file of questions.")
        # Few logs hold the answers, and the checks name each case that lacks one.
        result.warnings[:] = [each for each in result.warnings if not each.endswith(_NO_ANSWER)]
        if left_out := [case_id for case_id in unasked if case_id not in result.cases]:
            result.warnings.append(
                f"{name} gives no question for {count_of(len(left_out), 'case')}: {some_of(left_out)}."
            )
        return result


CHEST_AGENT_BENCH = _ChestAgentBench(
    title="ChestAgentBench",
    help="ChestAgentBench's JSON Lines, in a zip with its images, or an agent's log",
    file_name="chestagentbench.jsonl",
    id_fields=ID_FIELDS,
    sign_in=lambda entry: Sign.FAINT if "question" in entry and not has_failed(entry) else Sign.NONE,
    read_case=read_case,
    entry_of=write_case,
)
