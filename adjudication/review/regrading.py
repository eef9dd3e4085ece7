"""Undo on the quick-grading screen: a grade that is stored already is superseded by a new record.

The read's draft keeps the version of each reply, so one that arrives twice or late changes nothing.
"""

from copy import deepcopy

from adjudication.review import submitting
from adjudication.review.amendments import informed_questions, is_rereading
from adjudication.review.concerns import raise_drafted
from adjudication.review.drafts import ReadClosedError
from adjudication.review.eligibility import is_recused, may_rule
from adjudication.review.leases import RECUSED
from adjudication.review.models import Answer, Purpose, Question, Read, Ruling
from adjudication.review.quick_grading import quick_kinds
from adjudication.review.refreshing import refresh_cases
from adjudication.review.replies import Reply, Submission, checked_value, merge_replies, require_latest
from adjudication.review.submitting import read_fields, said_fields
from projects import audit
from projects.protocols import current_protocol
from projects.transactions import writing
from projects.versions import StaleError
from scoring.errors import InputError

REASON = "Undone and graded again on the quick-grading screen."
_CHANGED = "This answer has been changed elsewhere since, so this change was not saved."
_OVERTAKEN = "An answer or a ruling has come since yours, so yours was not changed. Rule again from the case."


def regrade(read: Read, submission: Submission) -> None:
    """Store the grades that differ from those that stand, or none of them."""
    if read.state != Read.State.SUBMITTED:
        # It has overtaken its read's submission, and holds all of that. Either may be stored first.
        submitting.receive(read, submission)
    project = read.member.project
    with writing(project):
        read.refresh_from_db(fields=["draft"])
        questions, before = _questions_of(read, submission), deepcopy(read.draft)
        news = {
            id_: reply
            for id_, reply in submission.replies.items()
            if merge_replies(read.draft, {id_: reply}, questions)
        }
        require_latest(before, news, _CHANGED)
        supersede = _new_ruling if read.is_ruling else _new_answer
        stored = [
            supersede(read, questions[id_], reply, Reply.model_validate(before.get(str(id_), {})))
            for id_, reply in news.items()
        ]
        read.save(update_fields=["draft"])
        raise_drafted(read, {str(id_): dict(reply) for id_, reply in news.items()})
        if any(stored):
            refresh_cases(project, [read.case_id])
            action, what = (
                ("rulings.amended", "rulings on") if read.is_ruling else ("read.amended", "a read of")
            )
            audit.record(project, read.member, action, f"Amended {what} case {read.case}")


def _questions_of(read: Read, submission: Submission) -> dict[int, Question]:
    if read.purpose not in (Purpose.PRIMARY, Purpose.REPEAT):
        raise ReadClosedError("You have seen others' answers since, so this one stays as you gave it.")
    if is_recused(read.member, read.case_id):
        raise ReadClosedError(RECUSED)
    questions = {each.pk: each for each in read.load_questions() if each.kind in quick_kinds(read)}
    for id_, reply in submission.replies.items():
        if id_ not in questions or reply.basis != questions[id_].basis:
            raise InputError("These answers are not for the questions of this read. Reload the page.")
    return questions


def _said(reply: Reply) -> tuple[object, list[str]]:
    return (None, []) if reply.cannot_judge else (reply.value, sorted(set(reply.flags)))


def _new_answer(read: Read, question: Question, reply: Reply, earlier: Reply) -> Answer | None:
    if (_said(reply), reply.note) == (_said(earlier), earlier.note):
        return None
    standing = read.member.answers.filter(question=question, purpose=read.purpose).order_by("pk").last()
    if not standing or standing.read_id != read.pk or (standing.value, standing.flags) != _said(earlier):
        raise StaleError(_CHANGED)
    if is_rereading(read):
        raise ReadClosedError("You have a read of this case in progress. Finish that first.")
    return Answer.objects.create(
        **read_fields(read),
        **said_fields(read, question, checked_value(read, question, reply), reply, []),
        question=question,
        purpose=read.purpose,
        note=reply.note,
        reason=REASON,
        supersedes=standing,
        independent=question.pk not in informed_questions(read),
    )


def _new_ruling(read: Read, question: Question, reply: Reply, earlier: Reply) -> Ruling | None:
    if (_said(reply), reply.note) == (_said(earlier), earlier.note):
        return None
    if reply.cannot_judge:
        raise InputError("A ruling that is stored can be changed, but not taken back.")
    if not may_rule(read.member, [question], current_protocol(read.member.project).settings):
        raise InputError("You answered this question as a reader, so someone else must rule on it.")
    standing = question.rulings.order_by("pk").last()
    since = question.answers.filter(purpose=Purpose.PRIMARY, created_at__gt=read.submitted_at)
    if not standing or standing.read_id != read.pk or since.exists():
        raise StaleError(_OVERTAKEN)
    return Ruling.objects.create(
        **read_fields(read),
        **said_fields(read, question, checked_value(read, question, reply), reply, []),
        question=question,
        reason=reply.note,
        supersedes=standing,
    )
