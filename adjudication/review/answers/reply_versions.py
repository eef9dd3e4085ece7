"""Which of two replies to a question is the later, without trusting any clock.

A reply's version counts, for each page, the edits that it has taken in: a version vector. A page that changes
a reply keeps the version that it showed, and raises its own count. So a reply replaces just what its author
saw, however late or often it arrives. Two that were made without sight of each other are both kept, one among
the other's ``rivals``, until the reader chooses.
"""

from collections.abc import Container, Iterable, Mapping
from copy import deepcopy
from typing import Any

from adjudication.review.answers.replies import Reply
from projects.versions import StaleError

# A reply as JSON, and a draft's replies by the ids of their questions.
Drafted = dict[str, Any]
Draft = dict[str, Drafted]

_BLANK = Reply().model_dump(mode="json", exclude={"version", "basis"})
_UNSEEN = (
    "You changed this read in another tab or on another device, so nothing was submitted. "
    "Check the answers, and submit again."
)


def merge_replies(draft: Draft, replies: Mapping[int, Reply], questions: Container[int]) -> bool:
    """Take in the replies to these questions, and say whether any was news."""
    before = _said(draft)
    for id_, reply in replies.items():
        if id_ in questions:
            _take_in(draft, str(id_), reply.model_dump(mode="json"))
    return _said(draft) != before


def merge_drafts(*drafts: Draft) -> Draft:
    """Every reply in the result has a version, as a page needs."""
    merged: Draft = {}
    for draft in drafts:
        for id_, entry in draft.items():
            for reply in reversed(_held(entry)):
                _take_in(merged, id_, reply)
    return merged


def require_latest(draft: Draft, replies: Mapping[int, Reply], message: str = _UNSEEN) -> None:
    """Refuse replies whose page did not show all that has been drafted for their questions."""
    for id_, reply in replies.items():
        sent = reply.model_dump(mode="json")
        for held in _held(draft.get(str(id_))):
            if reply.version is not None and not (_has_seen(sent, held) or _words(sent) == _words(held)):
                raise StaleError(message)


def say_the_same(draft: Draft, replies: Mapping[int, Reply]) -> bool:
    said = _said(draft)
    return bool(replies) and all(
        said.get(str(id_)) == [_words(reply.model_dump(mode="json"))] for id_, reply in replies.items()
    )


def with_rivals(entry: Drafted) -> list[Drafted]:
    """The stored replies themselves, for a caller that changes them in place."""
    return [entry, *entry.get("rivals", ())]


def as_purged(before: Draft, after: Draft) -> Draft:
    """A purge counts as an edit, so that a page which is still open cannot put the old words back."""
    after = deepcopy(after)
    for id_, entry in after.items():
        for reply, held in zip(with_rivals(entry), _held(entry), strict=True):
            if _words(reply) not in map(_words, _held(before[id_])):
                reply["version"] = _edited(held["version"], "purge")
    return after


def _edited(version: dict[str, int], by: str) -> dict[str, int]:
    return version | {by: version.get(by, 0) + 1}


def _take_in(draft: Draft, id_: str, reply: Drafted) -> None:
    held = _held(draft.get(id_))
    if reply["version"] is None:
        reply = reply | {"version": _edited(_joined(held), "program")}
    if any(_has_seen(each, reply) for each in held):
        return
    reply = reply | {"version": _joined([reply, *(each for each in held if _words(each) == _words(reply))])}
    rivals = [each for each in held if not _has_seen(reply, each)]
    draft[id_] = (reply | {"rivals": rivals}) if rivals else reply


def _held(entry: Drafted | None) -> list[Drafted]:
    if entry is None:
        return []
    reply = {name: value for name, value in entry.items() if name not in ("rivals", "at")}
    # A draft that was stored before replies had versions has the time of its entry.
    return [{"version": {"at": entry.get("at", 0)}} | reply, *entry.get("rivals", ())]


def _has_seen(reply: Drafted, other: Drafted) -> bool:
    return all(reply["version"].get(page, 0) >= count for page, count in other["version"].items())


def _joined(replies: Iterable[Drafted]) -> dict[str, int]:
    return dict(sorted(entry for reply in replies for entry in reply["version"].items()))


def _words(reply: Drafted) -> Drafted:
    return {name: reply.get(name, blank) for name, blank in _BLANK.items()}


def _said(draft: Draft) -> dict[str, list[Drafted]]:
    return {id_: [_words(reply) for reply in _held(entry)] for id_, entry in draft.items()}
