"""Reading the results file that LiveClin's code writes."""

from collections.abc import Mapping
from functools import partial
from pathlib import PurePath

from adjudication.benchmarks.multiple_choice.records import Stage
from adjudication.benchmarks.staged.formats.liveclin import ID_FIELDS
from adjudication.benchmarks.staged.records import StagedCase, StagedTrajectory, StageReply
from adjudication.benchmarks.tools.formats.chat_log import as_text
from adjudication.trajectories.formats.run_file import FoundRun, ReadTrajectory, RunFile
from adjudication.trajectories.records import RunSettings
from cases.formats.case_ids import CaseIds
from cases.formats.fields import Fields, as_number, id_in
from cases.formats.json_kinds import JsonFile
from scoring.errors import InputError
from scoring.letters import boxed_letter, letter_of
from scoring.text import normalise
from scoring.wording import count_of, some_of

# The benchmark's own results. Workup recomputes them, and keeps no copy that could pass for its own.
_RESULTS = ("summary", "cases", "correct_mcqs", "total_mcqs", "is_correct")
_NO_REPLY = "The file has no reply to this question."


def find_runs(file: JsonFile) -> list[FoundRun]:
    top = Fields(file.whole if isinstance(file.whole, dict) and "cases" in file.whole else {}, file.name)
    model = top.child("meta").text("model") or PurePath(file.name).stem
    return [FoundRun(model, file.name, partial(_read_run, file, model, _without_results(top)))]


def _read_run(
    file: JsonFile, model: str, extra: dict[str, object], cases: Mapping[str, StagedCase]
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
    run, other_keys = RunFile(RunSettings(model=model, setting="staged"), extra=extra), []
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
