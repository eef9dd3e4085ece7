"""Asking a language model for the grades that it has not given yet."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import asdict, dataclass, field
from statistics import mode
from typing import Any

from django.db.models import Sum

from adjudication.episodes.chat.client import ChatClient
from adjudication.episodes.chat.endpoints import endpoint_named
from adjudication.episodes.chat.faults import ChatError, with_model
from adjudication.episodes.chat.messages import Completion
from adjudication.episodes.chat.options import ChatOptions
from adjudication.gold.labels import CaseGold, gold_for_scoring
from adjudication.gold.questions import QuestionKind
from adjudication.gold.standing import rubrics_fit
from adjudication.judges.instructions import checked_instructions, with_instructions
from adjudication.judges.models import AT_ENDPOINT, LlmCall, LlmGrade, LlmJudge, current_judge, grades_by
from adjudication.judges.panel import usable_name
from adjudication.judges.prompts import UnreadableGradesError
from adjudication.judges.spec import LlmTask
from adjudication.judges.verdicts import JudgedAnswer, impression_answers
from adjudication.review.blinding.masking import name_mask
from adjudication.review.loading import load_case_data
from adjudication.review.panes import Mask
from adjudication.trajectories.records import Remark
from adjudication.trajectories.runs import withdrawn_runs
from cases.anonymising import redactor_for
from cases.revisions import active_cases, benchmark_of
from projects import audit
from projects.models import Job, Project
from projects.progress import Progress, Warn, silent
from projects.purged_text import purged_texts
from projects.transactions import snapshot, writing
from scoring.digests import digest
from scoring.errors import InputError
from scoring.wording import count_of

# Longer replies get cut short, and one bad reply costs the whole batch.
ANSWERS_PER_CALL = 10

CALLS_AT_ONCE = 4
# Each of these has used up its retries, so by now the endpoint is down.
SILENCES_IN_A_ROW = 8
# Each of these is paid for. A judge that has given grades before gets more patience.
UNUSABLE_AT_FIRST, UNUSABLE_IN_A_ROW = 5, 20
_TICK = 0.2


@dataclass(frozen=True)
class _Batch:
    """Answers to one case, of one kind."""

    case_pk: int
    case: CaseGold
    answers: Sequence[JudgedAnswer]
    redact: Callable[[str], str]
    instructions: str


@dataclass
class _Outstanding:
    batches: list[_Batch] = field(default_factory=list)
    cached: int = 0
    # How many cases' rubrics were written for a reference that gold has since changed.
    awaiting_curator: int = 0


@dataclass(frozen=True)
class _Attempt:
    batch: _Batch
    # Every reply that was paid for. The remarks come from the last.
    replies: Sequence[Completion]
    remarks: Sequence[Remark] = ()
    error: str = ""
    fatal: bool = False
    # The endpoint gave no whole reply, for a reason that may hold for the next call too.
    is_silence: bool = False

    @property
    def is_unusable(self) -> bool:
        return bool(self.error and self.replies)


@dataclass
class _Totals:
    input_tokens: int = 0
    output_tokens: int = 0
    graded: int = 0
    failed: int = 0
    errors: list[str] = field(default_factory=list)
    is_refused: bool = False
    has_worked: bool = False
    # What was wrong with each reply since the last that gave grades.
    unusable: list[str] = field(default_factory=list)

    @property
    def patience(self) -> int:
        """How many more replies may be unusable."""
        return (UNUSABLE_IN_A_ROW if self.has_worked else UNUSABLE_AT_FIRST) - len(self.unusable)

    @property
    def why_stopped(self) -> str:
        if self.patience > 0:
            return ""
        return (
            f"The judge stopped after {len(self.unusable)} unusable replies in a row. {mode(self.unusable)} "
            "Another model may do better."
        )

    def add(self, attempt: _Attempt) -> None:
        if attempt.is_unusable:
            self.unusable.append(attempt.error)
        elif not attempt.error:
            self.has_worked, self.unusable = True, []
        self.graded += len(attempt.remarks)
        self.is_refused |= attempt.fatal
        self.input_tokens += sum(reply.input_tokens or 0 for reply in attempt.replies)
        self.output_tokens += sum(reply.output_tokens or 0 for reply in attempt.replies)
        if attempt.error:
            batch = attempt.batch
            self.failed += len(batch.answers)
            place = f"Case {batch.case.data.case_id}, {batch.answers[0].kind.title.lower()}"
            self.errors.append(f"{place}: {attempt.error}")

    @property
    def tokens(self) -> str:
        return f"{self.input_tokens:,} tokens in, {self.output_tokens:,} out"


def check_model(model: str) -> str:
    model = model.strip()
    if not 0 < len(model) <= 200 or not model.isprintable():
        raise InputError("Name the model as its endpoint does, in at most 200 characters.")
    return model


def llm_task_of(project: Project) -> LlmTask:
    return benchmark_of(project).require(
        "The language-model judge", lambda of: of.judges.llm if of.judges else None
    )


def judge_as_given(
    project: Project, endpoint: str, model: str, options: ChatOptions, name: str, instructions: str | None
) -> LlmJudge:
    """Checked, and not stored. Without ``instructions`` it keeps those that it has."""
    judge = LlmJudge(
        project=project,
        name=usable_name(project, "llm", name) if name.strip() else "",
        model=check_model(model),
        prompt_version=llm_task_of(project).prompt_version,
        options=asdict(options),
    )
    purged_texts(project).refuse_model(judge.model)
    judge.endpoint = endpoint_named(endpoint).name
    if instructions is None:
        instructions = current.instructions if (current := current_judge(project, judge.key)) else ""
    judge.instructions = checked_instructions(project, instructions)
    judge.variant = _variant(judge, options)
    return judge


def judge_project(
    project: Project,
    *,
    endpoint: str,
    model: str,
    options: ChatOptions | None = None,
    name: str = "",
    instructions: str | None = None,
    job: Job | None = None,
    progress: Progress = silent,
    warn: Warn = lambda _: None,
) -> dict[str, Any]:
    """Each reply is stored as it arrives, so starting again asks only for what is missing."""
    task, options = llm_task_of(project), options or ChatOptions()
    with snapshot():
        judge = judge_as_given(project, endpoint, model, options, name, instructions)
        target = endpoint_named(judge.endpoint)
        purges, mask = audit.purge_count(project), name_mask(project)
        # The prompt holds the reference, and a held-out case's never leaves the server.
        held_out = active_cases(project).filter(is_held_out=True)
        cases_data = load_case_data(project, active_cases(project).exclude(pk__in=held_out))
        kept_back = held_out.count()
        left_out = list(withdrawn_runs(project).values_list("pk", flat=True))
    cases = {
        pk: gold_for_scoring(case_data) for pk, case_data in cases_data.items() if case_data.trajectories
    }
    if not cases:
        raise InputError(
            f"The project has no trajectory to grade{' but held-out ones' * bool(kept_back)}. "
            "Import or run one first."
        )
    tally = _earlier_work(job)
    todo, total = _Outstanding(cached=-tally.graded), tally.graded

    def ask(batches: Sequence[_Batch]) -> None:
        progress("Grading", tally.graded + tally.failed, total)
        client, shown = ChatClient(target, judge.model, options), ""
        with client, closing(_attempts(task, client, batches, mask, tally)) as attempts:
            for attempt in attempts:
                if attempt:
                    with writing(project):
                        if audit.purge_count(project) != purges:
                            raise InputError(
                                "An identifier was purged while the judge was at work. Start it again."
                            )
                        _store(attempt, judge, target.name, job)
                    tally.add(attempt)
                if run := withdrawn_runs(project).exclude(pk__in=left_out).first():
                    raise InputError(
                        f"Run {run.number} was withdrawn, so the judge stopped. Start it again for the "
                        "other runs. Its grades so far are kept."
                    )
                if (trouble := client.trouble) and trouble != shown:
                    warn(f"{trouble} Trying again.")
                shown = trouble
                # A terminal draws a new bar for each new stage.
                stage = f"Trying again. {trouble}"[:200] if trouble else f"Grading ({tally.tokens})"
                progress(stage if job else "Grading", tally.graded + tally.failed, total)

    for kinds in task.passes:
        is_given_up = tally.is_refused or tally.graded + tally.failed < total
        found = _outstanding(judge, task, cases, kinds)
        todo.cached, todo.awaiting_curator = todo.cached + found.cached, found.awaiting_curator
        tally.has_worked |= bool(found.cached)
        total += sum(len(batch.answers) for batch in found.batches)
        if not is_given_up:
            ask(found.batches)
    todo.cached = max(0, todo.cached)
    if tally.failed and not (tally.graded or todo.cached):
        # Only whoever started the judge is told this, and they typed the model's name.
        why = with_model(tally.why_stopped or tally.errors[0], judge.model)
        raise InputError(f"Nothing could be graded ({tally.tokens}). {why}")
    _put_in_force(judge, job)
    return _report(judge, todo, tally, ungraded=total - tally.graded, held_out=kept_back)


def _variant(judge: LlmJudge, options: ChatOptions) -> str:
    """The token limit is no part of it, since a reply that was cut off gives no grade."""
    parts = [f"reasoning effort {options.reasoning_effort}"] if options.reasoning_effort else []
    parts += [f"temperature {options.temperature:g}"] if options.temperature is not None else []
    parts += [f"extra fields {digest(options.extra_fields)[:8]}"] if options.extra_fields else []
    parts += [f"instructions {digest(judge.instructions)[:8]}"] if judge.instructions else []
    # Two servers may call different models by one name, and must not stand in for each other.
    parts += [AT_ENDPOINT + judge.endpoint[:40]] if judge.name else []
    return ", ".join(parts)


def _earlier_work(job: Job | None) -> _Totals:
    """What this job had done before its worker was killed."""
    if job is None:
        return _Totals()
    calls = LlmCall.objects.filter(job=job)
    spent = calls.aggregate(read=Sum("input_tokens", default=0), written=Sum("output_tokens", default=0))
    return _Totals(spent["read"], spent["written"], LlmGrade.objects.filter(call__in=calls).count())


def _outstanding(
    judge: LlmJudge, task: LlmTask, cases: dict[int, CaseGold], kinds: Sequence[QuestionKind]
) -> _Outstanding:
    found, project, known = _Outstanding(), judge.project, grades_by(judge)
    for pk, case in cases.items():
        if not rubrics_fit(case):
            found.awaiting_curator += 1
            continue
        said = known.by_case.get(case.data.case_id, {})
        questions = {
            answer.key_in(case): answer
            for trajectory in case.data.trajectories
            for answer in task.answers(trajectory, case, said)
            if answer.kind in kinds
        }
        for answer in impression_answers(case):
            if answer.kind in kinds and answer.kind.by_definition(case.reference, answer.subject) is None:
                questions.setdefault(answer.key_in(case), answer)
        found.cached += sum(key in said for key in questions)
        # Sorted, so that an answer's place says nothing of its run or its rank.
        wanted = [questions[key] for key in sorted(questions) if key not in said]
        redact = redactor_for(project, case.data.case_id, case.reference) if wanted else str
        for kind in kinds:
            answers = [answer for answer in wanted if answer.kind is kind]
            found.batches += [
                _Batch(pk, case, answers[start : start + ANSWERS_PER_CALL], redact, judge.instructions)
                for start in range(0, len(answers), ANSWERS_PER_CALL)
            ]
    return found


def _attempts(
    task: LlmTask, client: ChatClient, batches: Sequence[_Batch], mask: Mask, tally: _Totals
) -> Generator[_Attempt | None, None, None]:
    """Only a few calls are ever under way, so a kill or a refused key wastes little. None marks time.

    The caller adds each attempt to the tally.
    """
    waiting, silences = deque(batches), 0
    running: set[Future[_Attempt]] = set()
    with ThreadPoolExecutor(CALLS_AT_ONCE) as pool:
        try:
            while running or (waiting and tally.patience > 0):
                while waiting and len(running) < min(CALLS_AT_ONCE, tally.patience):
                    running.add(pool.submit(_ask, task, client, waiting.popleft(), mask))
                ended, running = wait(running, _TICK, FIRST_COMPLETED)
                if not ended:
                    yield None
                for attempt in (future.result() for future in ended):
                    silences = silences + 1 if attempt.is_silence else 0
                    if attempt.fatal or silences >= SILENCES_IN_A_ROW:
                        waiting.clear()
                    elif attempt.is_unusable:
                        # The rest of its case goes last, so that one awkward case cannot stop the judge.
                        waiting = deque(sorted(waiting, key=lambda it: it.case is attempt.batch.case))
                    yield attempt
        finally:
            client.stop.set()


def _ask(task: LlmTask, client: ChatClient, batch: _Batch, mask: Mask) -> _Attempt:
    messages = [
        each | {"content": batch.redact(each["content"])}
        if each["role"] == "user"
        else each | {"content": with_instructions(each["content"], batch.redact(batch.instructions))}
        for each in task.messages(batch.case.reference, batch.answers, mask)
    ]
    schema = task.schema(batch.answers)
    replies: list[Completion] = []
    try:
        replies.append(client.complete(messages, schema, "grades", wasted=lambda one, _: replies.append(one)))
    except ChatError as error:
        return _Attempt(batch, replies, (), str(error), fatal=error.fatal, is_silence=not error.is_particular)
    if replies[-1].refusal:
        return _Attempt(batch, replies, error="The model declined to grade it.")
    try:
        return _Attempt(batch, replies, task.read_reply(replies[-1].text, batch.answers))
    except UnreadableGradesError as problem:
        return _Attempt(batch, replies, error=f"The reply {problem}.")


def _store(attempt: _Attempt, judge: LlmJudge, endpoint: str, job: Job | None) -> None:
    calls = [
        LlmCall.objects.create(
            case_id=attempt.batch.case_pk,
            job=job,
            endpoint=endpoint,
            **judge.of_calls,
            input_tokens=reply.input_tokens or 0,
            output_tokens=reply.output_tokens or 0,
        )
        for reply in attempt.replies
    ]
    bases = attempt.batch.case.bases
    LlmGrade.objects.bulk_create(
        LlmGrade(call=calls[-1], basis=bases[remark.kind], **remark.model_dump())
        for remark in attempt.remarks
    )


def _put_in_force(judge: LlmJudge, job: Job | None) -> None:
    """Only now, so that a mistyped model does not displace the grades of one that worked."""
    with writing(judge.project):
        current = current_judge(judge.project, judge.key)
        is_new = current is None or current.version != judge.version
        if is_new or (current and ChatOptions(**current.options) != ChatOptions(**judge.options)):
            judge.save()
        if is_new:
            audit.record(
                judge.project, job.started_by if job else None, "judge.chosen", "Chose a language-model judge"
            )


def _report(
    judge: LlmJudge, todo: _Outstanding, tally: _Totals, ungraded: int, held_out: int
) -> dict[str, Any]:
    summary = f"Graded {count_of(tally.graded, 'answer')} ({tally.tokens}), and reused {todo.cached:,}."
    if ungraded:
        summary += f" {count_of(ungraded, 'answer has', 'answers have')} no grade: start again to retry."
    warnings = [*filter(None, [tally.why_stopped]), *sorted(tally.errors)]
    if todo.awaiting_curator:
        # Naming them would tell someone who is still blind where readers overruled the proposal.
        cases = count_of(todo.awaiting_curator, "case")
        warnings.append(f"Left out until a curator reconfirms the rubrics: {cases}.")
    if held_out:
        warnings.append(f"Not sent, since held-out answers stay on the server: {count_of(held_out, 'case')}.")
    return {
        "judge": judge.key,
        "judge_version": judge.version,
        "graded": tally.graded,
        "reused": todo.cached,
        "ungraded": ungraded,
        "input_tokens": tally.input_tokens,
        "output_tokens": tally.output_tokens,
        "warnings": warnings,
        "summary": summary,
    }
