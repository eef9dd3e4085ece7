"""Moving stored questions along with the facts that they rest on, so that their answers stay in force."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from adjudication.gold.case_data import CaseData, QuestionKey
from adjudication.gold.labels import CaseGold, derive
from adjudication.gold.questions import USABLE
from adjudication.judges.models import LlmGrade
from adjudication.judges.verdicts import choices_of
from adjudication.purge.plans import PurgePlan
from adjudication.releases.contents.question_moves import QuestionMoves, set_aside
from adjudication.review.loading import load_case_data
from adjudication.review.models import CuratorDecision, Question, Read
from adjudication.review.replies import with_rivals
from cases.records import BaseCase
from cases.revisions import published_revisions
from projects.append_only import overwrite_for_purge
from projects.identifier_pattern import with_texts_cleaned
from projects.models import Project
from scoring.digests import digest

# The revisions of a case, newest first, with the rest of its record.
History = tuple[CaseData, list[BaseCase]]


def histories(project: Project, case_ids: Sequence[int]) -> dict[int, History]:
    cases_data = load_case_data(project, case_ids, with_withdrawn=True)
    found: dict[int, History] = {pk: (each, []) for pk, each in cases_data.items()}
    for revision in published_revisions(project).filter(case__in=case_ids).order_by("-number"):
        found[revision.case_id][1].append(revision.record)
    return found


def rebase(case_id: int, before: History, after: History, plan: PurgePlan) -> QuestionMoves:
    """``after`` was loaded once the records had been rewritten, and the questions had not."""
    moves = QuestionMoves(plan.cleaned)
    for was, now in zip(_moments(before), _moments(after), strict=True):
        moves.learn(was, now)
    _move_questions(case_id, moves, derive(before[0]))
    grades = LlmGrade.objects.filter(call__case=case_id)
    for pk, score, *key in grades.values_list("pk", "score", *QuestionKey._fields):
        if (moved := moves.key(old := QuestionKey(*key))) != old:
            # A choice that cannot be followed lapses, and the judge is asked again.
            place = _moved_score(score, old, moves, plan)
            basis, score = (set_aside(pk), score) if place is None else (moved.basis, place)
            overwrite_for_purge(LlmGrade, pk, subject=moved.subject, basis=basis, score=score)
    for decision in CuratorDecision.objects.filter(case=case_id):
        kept = moves.basis(USABLE.name, decision.basis)
        basis = kept if decision.kind == "kept" else moves.confirmed.get(decision.basis, decision.basis)
        rubrics = moves.confirmed.get(decision.rubrics, decision.rubrics)
        overwrite_for_purge(CuratorDecision, decision.pk, basis=basis, rubrics=rubrics)
    return moves


def _moved_score(score: int, old: QuestionKey, moves: QuestionMoves, plan: PurgePlan) -> int | None:
    """For a question with choices it is a place among them, and cleaning one can change their order."""
    if (old.kind, old.basis) not in moves.golds:
        return score
    before, after = moves.golds[old.kind, old.basis]
    if not (kind := before.kinds[old.kind]).choices:
        return score
    was = choices_of(kind, before.reference, old.subject)
    now = choices_of(kind, after.reference, moves.key(old).subject)
    chosen = [plan.cleaned(plan.value_after(before.data, old.kind, each)) for each in was[score : score + 1]]
    return next((now.index(each) for each in chosen if each in now), None)


def labels_changed(before: CaseGold, after: CaseGold, moves: QuestionMoves, plan: PurgePlan) -> int:
    """None do, unless two texts differed only in how they spelled the identifier."""
    changed = 0
    for label in before.current:
        now, same = after.labels.get(moves.key(label.key)[:2]), label.kind.value_type.identity
        if now is None or now.gold.state != label.gold.state:
            changed += 1
        elif label.gold.state.settled:
            expected = plan.value_after(before.data, label.kind.name, label.gold.value)
            changed += same(with_texts_cleaned(expected, moves.cleaned)) != same(now.gold.value)
    return changed


def _moments(history: History) -> Iterator[CaseData]:
    """The present first. Then the states that a case can have been in, and may return to."""
    case_data, records = history
    for record in records:
        then = replace(case_data, record=record)
        yield then
        yield replace(then, answers=(), rulings=())
        for made, decision in enumerate(case_data.decisions):
            if decision.ask_again:
                yield replace(then, decisions=case_data.decisions[:made])
        for made, ruling in enumerate(case_data.rulings):
            if ruling.kind in record.benchmark.graded_against:
                yield replace(then, rulings=case_data.rulings[:made])


def _move_questions(case_id: int, moves: QuestionMoves, gold: CaseGold) -> None:
    """Where two questions become one, the further advanced stays in force, and the other on record."""
    progress = {
        label.key: (label.gold.state.settled, len(label.answers) + len(label.rulings))
        for label in gold.labels.values()
    }
    questions = Question.objects.filter(case=case_id).order_by("pk")
    taken: set[QuestionKey] = set()
    moved: dict[int, tuple[QuestionKey, QuestionKey]] = {}
    for question in sorted(questions, key=lambda each: progress.get(each.key, (False, -1)), reverse=True):
        key = moves.key(question.key)
        if key in taken:
            key = key._replace(basis=set_aside(question.pk))
        taken.add(key)
        if key != question.key:
            moved[question.pk] = question.key, key
    # In two steps, since one question may be taking the identity that another is giving up.
    for pk in moved:
        questions.filter(pk=pk).update(identity=f"moving-{pk}")
    for pk, (_, key) in moved.items():
        questions.filter(pk=pk).update(identity=digest(*key), subject=key.subject, basis=key.basis)
    for read in Read.objects.filter(case=case_id).exclude(draft={}):
        for pk, (old, new) in moved.items():
            for reply in with_rivals(read.draft.get(str(pk), {})):
                if reply.get("basis") == old.basis:
                    reply["basis"] = new.basis
        read.save(update_fields=["draft"])
