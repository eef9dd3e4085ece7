"""Two readers, an adjudicator and two curators act from stale and fresh pages, in a seeded random order.

The test keeps its own account of who chose what, and of what they could see at the time. It knows nothing of
how the server tells versions apart.
"""

import os
import random
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass
from itertools import count

import pytest
from django.test import Client
from django.urls import reverse

from adjudication.review import queue, submitting
from adjudication.review.blinding.first_looks import impression_due
from adjudication.review.models import Answer, Read, Ruling
from cases.models import Draft
from projects.models import Role
from scoring.errors import InputError
from tests import on_postgresql
from tests.editor_tab import Tab
from tests.room_tab import RoomTab

WALKS, STEPS = (20, 400) if os.environ.get(on_postgresql.EVERY_CASE) else (2, 200)
VALUES = {"laterality": ("left", "right", "bilateral"), "supported": ("specifically", "no")}


@dataclass
class Choice:
    """Its note is unique, so whatever is stored can be traced to it."""

    member: int
    question: int
    value: str
    # The notes of the choices that were on screen when it was made, and of those that they had replaced.
    replaces: set
    # For a ruling: the readers' answers as they stood on its page.
    answers_seen: set


def standing_answers(question):
    rows = Answer.objects.filter(question=question).order_by("pk").values_list("member", "pk")
    return set(dict(rows).values())


def any_of(tabs, dice):
    """Half of the time the newest, or hardly anything would get done."""
    return dice.choice([tabs[-1], dice.choice(tabs)])


class Physicians:
    def __init__(self, team, dice, seen):
        self.team, self.dice, self.seen = team, dice, seen
        self.tabs, self.choices, self.numbers = [], {}, count(1)
        # Drafts that left a tab and have not arrived, and the notes that have, by read or amendment.
        self.in_flight, self.arrived = [], defaultdict(set)
        self.checked = {Answer: 0, Ruling: 0}

    def open_a_page(self):
        member = self.dice.choice([self.team.first, self.team.second, self.team.adjudicator])
        role = Role.READER if member.is_reader else Role.ADJUDICATOR
        read, amending = queue.next_read(member, role), False
        if read and impression_due(read):
            submitting.give_impression(read, "Tumour")
        if not read and member.is_reader:
            read, amending = self._amendment(member), True
        elif not read and self.dice.random() < 0.3:
            read = self._ruling_again(member)
        for _ in range(self.dice.choice([1, 2]) if read else 0):
            tab = RoomTab(read, amending=amending)
            tab.sitting = tab.page["submission_key"] if amending else read.pk
            tab.answers = {id_: standing_answers(id_) for id_ in tab.steps}
            self.tabs = [*self.tabs[-6:], tab]

    def _amendment(self, member):
        if read := member.reads.filter(state=Read.State.SUBMITTED).order_by("submitted_at").last():
            client = Client()
            client.force_login(member.user)
            page = client.post(reverse("amendment", args=["bench", read.pk]), {"reason": "On reflection."})
            return read if page.url.endswith("amendment/") else None
        return None

    def _ruling_again(self, member):
        question = self.team.case().questions.filter(kind="laterality", in_force=True).first()
        try:
            return question and question.answers.exists() and queue.rule_again(member, question)
        except InputError:
            return None

    def choose(self):
        if self.tabs:
            tab = any_of(self.tabs, self.dice)
            self._choose(tab, self.dice.choice(sorted(tab.steps)))
            # Online, it is saved at once.
            if self.dice.random() < 0.6:
                self._deliver(*self.in_flight.pop())

    def _choose(self, tab, question):
        shown = tab.replies.get(question)
        notes = {each["note"] for each in (shown, *shown.get("rivals", ()))} if shown else set()
        replaces = notes.union(*(self.choices[note].replaces for note in notes))
        note, value = f"Choice {next(self.numbers)}", self.dice.choice(VALUES[tab.steps[question].kind.name])
        self.choices[note] = Choice(tab.read.member_id, question, value, replaces, tab.answers[question])
        tab.enter(question, value=value, note=note)
        self.in_flight.append((tab, {question: deepcopy(tab.replies[question])}))

    def a_draft_arrives(self):
        """In any order, and now and then twice."""
        if self.in_flight:
            tab, replies = parcel = self.dice.choice(self.in_flight)
            if self.dice.random() < 0.8:
                self.in_flight.remove(parcel)
            self._deliver(tab, replies)

    def _deliver(self, tab, replies):
        if tab.save(replies).status_code == 200:
            self.arrived[tab.sitting] |= {reply["note"] for reply in replies.values()}
        self._nothing_is_stored()

    def submit(self):
        if not self.tabs:
            return
        tab = any_of(self.tabs, self.dice)
        for question in sorted(tab.steps):
            if question not in tab.replies or tab.replies[question].get("rivals"):
                self._choose(tab, question)
        before = {id_: standing_answers(id_) for id_ in tab.steps}
        response = tab.submit()
        assert response.status_code in (200, 409), response.text
        if response.status_code == 409:
            self.seen["refused ruling" if tab.read.is_ruling else "refused read"] += 1
            self.seen["overtaken"] += "another tab or on another device" in response.text and not tab.prefix
            self._nothing_is_stored()
            return
        for stored in self._news():
            note = stored.reason if tab.read.is_ruling else stored.note
            choice = self.choices[note]
            assert note == tab.replies[stored.question_id]["note"]
            assert (stored.member_id, stored.question_id) == (choice.member, choice.question)
            assert stored.value == choice.value
            rivals = {
                each for each in self.arrived[tab.sitting] if self.choices[each].question == choice.question
            }
            assert rivals <= choice.replaces | {note}, "It replaced a choice that its page never showed."
            if stored.supersedes and not tab.read.is_ruling:
                assert stored.supersedes.note in choice.replaces
            if tab.read.is_ruling:
                assert choice.answers_seen == before[choice.question], (
                    "It rules on answers that have changed."
                )
            self.seen["ruling" if tab.read.is_ruling else "amendment" if stored.supersedes else "answer"] += 1

    def _news(self):
        found = []
        for model, last in self.checked.items():
            rows = model.objects.filter(pk__gt=last, question__kind__in=VALUES).order_by("pk")
            for row in rows:
                self.checked[model] = row.pk
                found.append(row)
        return found

    def _nothing_is_stored(self):
        assert self._news() == []


class Curators:
    """Each tag is added once, and perhaps removed once. The title is one value, on which they can clash."""

    def __init__(self, team, dice, seen):
        self.team, self.dice, self.seen = team, dice, seen
        self.tabs, self.numbers, self.finishing = [], count(1), None
        record = team.case().revision.record
        self.tags, self.sentences, self.title = set(), set(), record.title

    def open_a_page(self):
        tab = Tab(self.dice.choice([self.team.curator, self.team.lead]), self.team.case())
        self.tabs = [*self.tabs[-2:], tab]

    def type(self):
        if not self.tabs:
            return
        tab, number = any_of(self.tabs, self.dice), next(self.numbers)
        [history], [title], [tags] = (tab.values[name] for name in ("history", "title", "tags"))
        tags = list(filter(None, tags.split("; ")))
        what = self.dice.choices(["tag", "untag", "title", "sentence"], [5, 2, 5, 1])[0]
        tag, sentence, mine = f"{self._word()}{number}", f"Sign {number} was found.", f"Title {number}"
        removed = set(tags[:1])
        typed = {
            "tag": {"tags": ["; ".join([*tags, tag])]},
            "untag": {"tags": ["; ".join(tags[1:])]},
            "title": {"title": [mine]},
            "sentence": {"history": [f"{history} {sentence}"]},
        }[what]
        answer = tab.save("refresh", **typed)
        is_clash = what == "title" and title != self.title
        assert ("conflict" in answer) == is_clash, answer
        if is_clash:
            self.seen["clash"] += 1
            self.check()
            answer = tab.keep(side := self.dice.choice(["mine", "theirs"]))
            mine = mine if side == "mine" else self.title
        if answer.get("closed"):
            self.tabs.remove(tab)
        self.seen["carried"] += "moved" in answer
        self.tags = (
            self.tags | {tag} if what == "tag" else self.tags - removed if what == "untag" else self.tags
        )
        self.sentences |= {sentence} if what == "sentence" else set()
        self.title = mine if what == "title" else self.title

    def _word(self):
        return "".join(self.dice.choices("abcdefghijklmnopqrstuvwxyz", k=self.dice.choice([1, 8])))

    def finish(self):
        """Finish is pressed at once, or on a page that was opened some steps ago."""
        if not self.finishing and self.tabs and (draft := Draft.objects.first()):
            tab = Tab(self.team.curator, draft_id=draft.pk)
            self.finishing = tab, tab.finish_page(), draft.record
            if self.dice.random() < 0.5:
                return
        if self.finishing:
            (tab, page, record), self.finishing = self.finishing, None
            revisions = self.team.case().revisions.count()
            tab.client.post(tab.url("publish", tab.draft_id), page | {"reason": "Better."})
            if self.team.case().revisions.count() > revisions:
                stored = self.team.case().revision.record
                assert (stored.title, stored.tags, stored.history) == (
                    record.title,
                    record.tags,
                    record.history,
                )
                self.seen["revision"] += 1

    def check(self):
        draft = Draft.objects.first()
        record = draft.record if draft else self.team.case().revision.record
        assert (set(record.tags), record.title) == (self.tags, self.title)
        assert record.history.count("was found.") == len(self.sentences)
        assert all(sentence in record.history for sentence in self.sentences)


@pytest.mark.parametrize("seed", range(WALKS))
def test_every_stored_value_is_one_that_its_author_last_chose(team, seed):
    team.set_protocol(case_kinds=tuple(VALUES), authors_may_read=True)
    dice, seen = random.Random(seed), Counter()
    physicians, curators = Physicians(team, dice, seen), Curators(team, dice, seen)
    acts = {
        physicians.open_a_page: 6,
        physicians.choose: 8,
        physicians.a_draft_arrives: 4,
        physicians.submit: 5,
        curators.open_a_page: 1,
        curators.type: 3,
        curators.finish: 2,
    }
    # Without each of these the walk has shown nothing, so it goes on for them.
    wanted = {"answer", "refused read", "overtaken", "revision", "carried"}
    for _ in range(4):
        for act in dice.choices(list(acts), list(acts.values()), k=STEPS):
            act()
            curators.check()
        if wanted <= set(+seen):
            break
    assert wanted <= set(+seen)
