"""What a reader need not answer: a remark, and a follow-up that their own answer has ruled out."""

from collections.abc import Collection, Mapping

from adjudication.review.loading import gold_for_room
from adjudication.review.models import Phase, Question, Read
from adjudication.review.replies import NotAsked, Reply, checked_value
from scoring.values import Value


def ruled_out(
    read: Read, asked: Collection[Question], replies: Mapping[int, Reply], standing: Mapping[int, Value]
) -> dict[int, Reply]:
    """A reply without a value for each. That is stored, so that they are asked only if gold calls for it."""
    if not any(read.kind(question.kind).only_if for question in asked):
        return {}
    gold = gold_for_room(read.case, with_trajectories=read.phase == Phase.TRAJECTORY)
    questions = {(question.kind, question.subject): question for question in asked}
    found: dict[int, Reply] = {}
    # Each comes after the one that it depends on.
    for key, label in gold.labels.items():
        if key in questions and label.kind.only_if and label.parent and label.parent in questions:
            parent, question = questions[label.parent], questions[key]
            reply = found.get(parent.pk) or replies.get(parent.pk)
            if reply and (reply.cannot_judge or reply.value is not None):
                value = checked_value(read, parent, reply)
            else:
                value = standing.get(parent.pk)
            if not label.kind.only_if.is_met_by(value):
                found[question.pk] = NotAsked(basis=question.basis)
    return found


def with_the_rest(
    read: Read, asked: Collection[Question], given: dict[Question, Reply]
) -> dict[Question, Reply]:
    blank = {each: Reply(basis=each.basis, value="") for each in asked if read.kind(each.kind).is_remark}
    unasked = ruled_out(read, asked, {question.pk: reply for question, reply in given.items()}, {})
    return blank | given | {each: unasked[each.pk] for each in asked if each.pk in unasked}
