"""LiveClin's files: its cases, which are written as they came, and the results that its code writes."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any

from adjudication.benchmarks.multiple_choice.formats import read_options
from adjudication.benchmarks.multiple_choice.letters import boxed_letter, letter_of
from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory, StageReply
from adjudication.trajectories.formats import (
    FoundRun,
    ReadTrajectory,
    RunFile,
    RunFormat,
    kept_model,
    model_named_by,
)
from adjudication.trajectories.records import RunSettings
from cases.evidence import Evidence
from cases.formats.case_format import CaseFormat
from cases.formats.case_ids import CaseIds
from cases.formats.detection import JsonFile, having
from cases.formats.fields import Fields, as_number, as_text, id_in, merged, with_id, with_texts
from cases.formats.found_pictures import PathOf, PictureSource
from cases.formats.own_fields import (
    OURS,
    own_fields,
    published_in,
    unit_ids,
    with_ours,
    with_own_fields,
    written_path,
)
from scoring.errors import InputError
from scoring.text import normalise
from scoring.wording import count_of, some_of

ID_FIELDS = ("pmc", "pmid", "doi")
_CASE_FIELDS = {"title": "title", "icd_chapter": "Level1", "diagnosis_code": "ICD-10"}

# The benchmark's own results. Workup recomputes them, and keeps no copy that could pass for its own.
_RESULTS = ("summary", "cases", "correct_mcqs", "total_mcqs", "is_correct")
_NO_REPLY = "The file has no reply to this question."
_SETTING = "staged"


def read_case(fields: Fields, pictures: PictureSource, warnings: list[str]) -> StagedCase:
    policy = fields.child("exam_creation").child("final_policy")
    units = _Units(pictures)
    units.read(policy, "scenario_", may_repeat=False)
    stages = [_stage(mcq, number, units, warnings) for number, mcq in enumerate(policy.children("mcqs"), 1)]
    if not stages:
        raise policy.error("mcqs", "the case has no questions. Add some, or remove the case.")
    if not (history := policy.text("scenario")):
        warnings.append(f"{fields.place} has no scenario.")
    rarity = fields.text("Rarity", keep=True)
    if rarity and fields.peek("Rarity") == _written_rarity(rarity):
        fields.take("Rarity")
    ours = fields.detached(OURS)
    by_id = {unit.id: unit for unit in units.found}
    case = StagedCase(
        **{name: fields.filled(source) for name, source in _CASE_FIELDS.items()},
        history=history,
        rarity=rarity,
        published=published_in(fields.rest()),
        evidence=[by_id[id_] for id_ in _in_order(list(by_id), ours, units.found)],
        stages=stages,
        extra=fields.rest(),
    )
    return with_own_fields(case, ours)


def _written_rarity(text: str) -> str | int:
    return int(text) if re.fullmatch("0|[1-9][0-9]{0,5}", text) else text


def _stage(mcq: Fields, number: int, units: "_Units", warnings: list[str]) -> Stage:
    question, options = mcq.text("question"), read_options(mcq)
    if not question:
        raise mcq.error("question", "the question has no text. Add it, or remove the question.")
    answer = mcq.filled("correct_answer")
    key = letter_of(answer, options)
    if answer and not key:
        letters = ", ".join(options) or "it has none"
        raise mcq.error(
            "correct_answer", f"“{answer[:60]}” is not one of the options ({letters}). Correct it."
        )
    if not key:
        warnings.append(f"{mcq.place} has no correct answer, so readers must give one.")
    shown = units.read(mcq, "", may_repeat=True)
    ours = mcq.detached(OURS)
    stage = Stage(
        id=f"s{number}",
        label=mcq.filled("stage"),
        question=question,
        options=options,
        key=key,
        evidence=_in_order(shown, ours, units.found),
        extra=mcq.rest(),
    )
    return with_own_fields(stage, ours)


def _in_order(ids: list[str], ours: Fields, units: list[Evidence]) -> list[str]:
    """The format lists figures before tables, which need not be a curator's order."""
    known = {unit.key for unit in units}
    stated = unit_ids([key for key in ours.texts("order") if key in known], units, ours.place)
    return sorted(ids, key=lambda id_: stated.index(id_) if id_ in stated else len(stated))


class _Units:
    """The figures and tables of one case."""

    def __init__(self, pictures: PictureSource) -> None:
        self.pictures = pictures
        self.found: list[Evidence] = []
        # As the file has them, with their ids. What the scenario shows is no question's, so it is not here.
        self._of_questions: list[tuple[Evidence, str]] = []

    def read(self, holder: Fields, prefix: str, *, may_repeat: bool) -> list[str]:
        listed: list[Evidence] = []
        for name, word in ((f"{prefix}image_details", "Figure"), (f"{prefix}table_details", "Table")):
            # An export writes a question's lists only if they are filled, so an empty one is kept as it is.
            for entry in holder.children(name) if prefix or holder.peek(name) else ():
                unit = self._unit(entry, word)
                if listed and _is_further_picture(unit, listed[-1]):
                    unit = unit.model_copy(update={"pictures": listed.pop().pictures + unit.pictures})
                listed.append(unit)
        return list(dict.fromkeys(self._id_of(unit, may_repeat) for unit in listed))

    def _unit(self, entry: Fields, word: str) -> Evidence:
        path = entry.filled("file") if word == "Figure" else ""
        ours = entry.detached(OURS)
        unit = Evidence(
            id=word,
            key=entry.text("caption_prefix"),
            modality=entry.filled("type"),
            caption=entry.filled("caption"),
            text=entry.table("content") if word == "Table" and entry.text("content", keep=True) else "",
            pictures=[self.pictures(path, entry.place)] if path else [],
            extra=entry.rest(),
        )
        return with_own_fields(unit, ours)

    def _id_of(self, unit: Evidence, may_repeat: bool) -> str:
        if same := next((id_ for earlier, id_ in self._of_questions if earlier == unit), None):
            return same
        taken = {normalise(each.key) for each in self.found}
        changes: dict[str, Any] = {"id": f"u{len(self.found) + 1}"}
        if not unit.key:
            changes["key"] = next(key for n in count(1) if normalise(key := f"{unit.id} {n}") not in taken)
        elif normalise(unit.key) in taken:
            changes["key"] = next(key for n in count(2) if normalise(key := f"{unit.key} ({n})") not in taken)
            changes["extra"] = unit.extra | {"caption_prefix": unit.key}
        self.found.append(unit.model_copy(update=changes))
        if may_repeat:
            self._of_questions.append((unit, changes["id"]))
        return self.found[-1].id


def _is_further_picture(unit: Evidence, before: Evidence) -> bool:
    is_alike = unit.model_copy(update={"pictures": before.pictures}) == before
    return bool(unit.key and unit.pictures and before.pictures and is_alike)


def write_case(case_id: str, case: StagedCase, path_of: PathOf) -> dict[str, Any]:
    images, tables = _details(case.opening_units, path_of)
    policy = {
        "scenario": case.history,
        "scenario_image_details": images,
        "scenario_table_details": tables,
        "mcqs": [_question(stage, case.units_of(stage), path_of) for stage in case.stages],
    }
    texts = {source: getattr(case, name) for name, source in _CASE_FIELDS.items()}
    entry = with_texts(with_id(case.extra, case_id, ID_FIELDS), texts)
    if Fields(entry, case_id).text("Rarity") != case.rarity:
        entry["Rarity"] = _written_rarity(case.rarity)

    given = {name: getattr(case, name) for name in (*_CASE_FIELDS, "history", "rarity")}
    ours = own_fields(case, given | {"published": published_in(entry)})
    groups = (case.opening_units, *map(case.units_of, case.stages))
    ours |= _order(case.evidence, [unit for group in groups for unit in sorted(group, key=_is_table)])
    entry["exam_creation"] = merged(entry.pop("exam_creation", {}), {"final_policy": policy})
    return with_ours(entry, ours)


def _question(stage: Stage, units: list[Evidence], path_of: PathOf) -> dict[str, Any]:
    entry = with_texts({}, {"stage": stage.label}) | {"question": stage.question, "options": stage.options}
    entry = with_texts(entry, {"correct_answer": stage.key})
    lists = zip(("image_details", "table_details"), _details(units, path_of), strict=True)
    entry |= {name: details for name, details in lists if details}
    return with_ours(merged(stage.extra, entry), _order(units, sorted(units, key=_is_table)))


def _order(units: Sequence[Evidence], as_written: Sequence[Evidence]) -> dict[str, list[str]]:
    keys = [unit.key for unit in units]
    return {} if keys == list(dict.fromkeys(unit.key for unit in as_written)) else {"order": keys}


def _is_table(unit: Evidence) -> bool:
    return not unit.pictures and bool(unit.text or "content" in unit.extra)


def _details(units: list[Evidence], path_of: PathOf) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    images = [
        _detail(unit, {"file": path.removeprefix("images/")})
        for unit in units
        if not _is_table(unit)
        for path in [written_path(picture, path_of) for picture in unit.pictures] or [""]
    ]
    return images, [_detail(unit, {"content": unit.text}) for unit in units if _is_table(unit)]


def _detail(unit: Evidence, body: dict[str, str]) -> dict[str, Any]:
    # An import numbers a label that its case repeats.
    label = str(unit.extra.get("caption_prefix", ""))
    label = label if label and re.fullmatch(rf"{re.escape(label)} \(\d+\)", unit.key) else unit.key
    entry = with_texts(unit.extra, {"caption_prefix": label, "caption": unit.caption, "type": unit.modality})
    given = {"key": unit.key, "caption": unit.caption, "modality": unit.modality}
    return with_ours(with_texts(entry, body), own_fields(unit, given | {"text": body.get("content", "")}))


def _find_runs(file: JsonFile, pictures: PictureSource) -> list[FoundRun]:
    top = Fields(file.whole if isinstance(file.whole, dict) and "cases" in file.whole else {}, file.name)
    model = top.child("meta").text("model") or model_named_by(file.name)
    return [FoundRun(model, file.name, partial(_read_run, file, model, _without_results(top)))]


def _read_run(
    file: JsonFile,
    model: str,
    extra: dict[str, object],
    cases: Mapping[str, StagedCase],
    earlier: RunSettings | None = None,
) -> RunFile:
    results: dict[str, tuple[Fields, list[Fields]]] = {}
    ids = CaseIds(cases)
    for place, entry in file.entries:
        result = Fields(entry, place)
        if not (case_id := id_in(entry, ("case_id", *ID_FIELDS))):
            raise result.error("case_id", "give the result its case's id.")
        if (case_id := ids.find_at(place, case_id)) in results:
            raise InputError(f"{file.name} has case {case_id} twice. A run has one trajectory for each case.")
        result.place = f"{file.name}, case {case_id}"
        results[case_id] = result, result.children("mcqs")

    numbers = [as_number(mcq.peek("mcq_index")) for _, mcqs in results.values() for mcq in mcqs]
    first = 0 if 0 in numbers else 1
    settings = RunSettings(model=kept_model(model, file.name, earlier), setting=_SETTING)
    run, other_keys = RunFile(settings, extra=extra), []
    for case_id, (result, mcqs) in results.items():
        if case := cases.get(case_id):
            by_stage = _by_stage(mcqs, case, first, run.warnings)
            if any(
                _has_other_key(by_stage[stage.id], stage) for stage in case.stages if stage.id in by_stage
            ):
                other_keys.append(case_id)
            error = as_text(result.peek("error") or None)
            replies = [_reply(stage, by_stage.get(stage.id), error) for stage in case.stages]
            rest = _without_results(result) | {"mcqs": list(map(_without_results, mcqs))}
            run.trajectories[case_id] = ReadTrajectory(StagedTrajectory(replies=replies), {}, rest)
            if any(reply.error == _NO_REPLY for reply in replies):
                run.failures[case_id] = "The file lacks a reply to some of its questions."
    run.warnings += ids.warnings(file.name)
    run.warn_of_unknown(file.name, [case_id for case_id in results if case_id not in cases])
    if other_keys:
        run.warnings.append(
            f"{file.name} has another key than the project for {count_of(len(other_keys), 'case')}: "
            f"{some_of(other_keys)}. The project's key counts. Check that the options are in the same order."
        )
    if run.failures:
        run.warnings.append(
            f"{file.name} lacks replies in {count_of(len(run.failures), 'case')}, which will be counted "
            f"as missing: {some_of(list(run.failures))}."
        )
    whole = (read for case_id, read in run.trajectories.items() if case_id not in run.failures)
    replies = [reply for read in whole for reply in read.record.replies]
    if blank := sum(not reply.letter for reply in replies):
        run.warnings.append(
            f"{file.name}: {blank:,} of {count_of(len(replies), 'question')} got no readable answer. "
            "Such a question counts as wrong."
        )
    return run


def _by_stage(mcqs: list[Fields], case: StagedCase, first: int, warnings: list[str]) -> dict[str, Fields]:
    """By number. A curator may have moved the stages since the run, which their labels then show."""
    found: dict[str, Fields] = {}
    numbers = [mcq.whole("mcq_index", 0, 10_000) for mcq in mcqs]
    places = [position if number is None else number - first for position, number in enumerate(numbers)]
    labels = [normalise(mcq.text("stage", keep=True)) for mcq in mcqs]
    own = [normalise(stage.label) for stage in case.stages]
    fits = all(at < len(own) and label in ("", own[at]) for at, label in zip(places, labels, strict=True))
    if not fits:
        by_label = all(label and own.count(label) == labels.count(label) for label in labels)
        if by_label:
            waiting = {label: [at for at, each in enumerate(own) if each == label] for label in labels}
            for position in sorted(range(len(mcqs)), key=places.__getitem__):
                places[position] = waiting[labels[position]].pop(0)
        how = "their labels" if by_label else "their numbers. Check that they are the same questions"
        warnings.append(f"{mcqs[0].place}: the case has other stages now, so replies were matched by {how}.")
    for at, mcq in zip(places, mcqs, strict=True):
        if at >= len(case.stages):
            raise mcq.error(
                "mcq_index",
                f"the case has only {count_of(len(case.stages), 'question')}. "
                "Import the case file that the run was made with first.",
            )
        if found.setdefault(case.stages[at].id, mcq) is not mcq:
            raise mcq.error("mcq_index", "the question is answered twice. Keep one reply.")
    return found


def _has_other_key(mcq: Fields, stage: Stage) -> bool:
    return bool(stage.key) and mcq.text("correct_answer", keep=True).upper() not in ("", stage.key)


def _reply(stage: Stage, mcq: Fields | None, case_error: str) -> StageReply:
    if mcq is None:
        return StageReply(stage=stage.id, error=case_error or _NO_REPLY)
    response, error = as_text(mcq.take("model_response")), as_text(mcq.take("error") or None)
    stated = mcq.text("extracted_answer") if "extracted_answer" in mcq.rest() else boxed_letter(response)
    letter = "" if error else letter_of(stated, stage.options)
    return StageReply(
        stage=stage.id, letter=letter, option=stage.options.get(letter, ""), response=response, error=error
    )


def _without_results(fields: Fields) -> dict[str, object]:
    return {name: value for name, value in fields.rest().items() if name not in _RESULTS}


CASE_FORMATS = (
    CaseFormat(
        title="LiveClin",
        help="LiveClin's JSON Lines, in a zip with its images",
        file_name="liveclin.jsonl",
        id_fields=ID_FIELDS,
        sign_in=having("exam_creation"),
        read_case=read_case,
        entry_of=write_case,
    ),
)
RUN_FORMATS = (
    RunFormat(
        title="LiveClin",
        help="a results file of LiveClin's, or a zip of several",
        wanted="a results file of LiveClin's, with “cases” and their “mcqs”",
        settings=(_SETTING,),
        sign_in=having("mcqs"),
        runs_in=_find_runs,
    ),
)
