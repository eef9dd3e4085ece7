"""What an adjudicator was shown of a question. A ruling stands only on the answers that its author saw."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from adjudication.review.answers.replies import Reply
from adjudication.review.models import Answer, Purpose, Question, Read, Ruling
from projects.versions import StaleError, require_seen, version_of
from scoring.gold import State


def dispute_versions(questions: Collection[Question]) -> dict[int, str]:
    """Take them before loading the answers to show, so that one which arrives in between counts as unseen."""
    said: dict[int, list[str]] = defaultdict(list)
    for found in (Answer.objects.filter(purpose=Purpose.PRIMARY), Ruling.objects.all()):
        for question_id, pk in (
            found.filter(question__in=questions).order_by("pk").values_list("question", "pk")
        ):
            said[question_id].append(f"{found.model.__name__} {pk}")
    # The state too, since a change of protocol can end a dispute.
    return {each.pk: version_of(each.pk, each.state, said[each.pk]) for each in questions}


def sitting_version(revision_id: int | None, disputes: Mapping[int, str]) -> str:
    """For what is done to the case as a whole."""
    return version_of(revision_id, sorted(disputes.values()))


def require_unchanged(read: Read, replies: Mapping[Question, Reply]) -> None:
    questions = list(read.questions.filter(pk__in=[question.pk for question in replies]))
    current = dispute_versions(questions)
    since = Answer.objects.filter(purpose=Purpose.PRIMARY, created_at__gt=read.started_at)
    for question in questions:
        seen = replies[question].dispute
        # Whoever names no version has seen at least what there was when the sitting began.
        if seen is None and since.filter(question=question).exists():
            raise StaleError(_changed(read, question))
        require_seen(seen, current[question.pk], _changed(read, question))


def _changed(read: Read, question: Question) -> str:
    title = read.benchmark.question(question.kind).title
    outcome = ", and the readers now agree" if question.state == State.AGREED else ""
    return (
        f"The answers on “{title}” have changed since you ruled on it{outcome}. "
        "Nothing was submitted, and your rulings and reasons are kept. Reload the page to see what is left."
    )
