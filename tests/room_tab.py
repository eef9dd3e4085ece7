"""A tab of the reading room, without a browser: it keeps what it was shown, and sends what the scripts do."""

import json
from copy import deepcopy
from uuid import uuid4

from django.test import Client
from django.urls import reverse

from tests import factories


class RoomTab:
    def __init__(self, read, *, amending=False):
        self.read, self.name, self.client = read, uuid4().hex[:8], Client()
        self.client.force_login(read.member.user)
        self.prefix = "amendment-" if amending else ""
        self.page = self.client.get(self._url("amendment" if amending else "read")).context
        self.steps = {step.id: step for step in self.page["steps"]}
        # By question, as on screen.
        self.replies = {int(id_): deepcopy(reply) for id_, reply in self.page["state"]["draft"].items()}

    def id_of(self, kind):
        return next(id_ for id_, step in self.steps.items() if step.kind.name == kind)

    def shows(self, kind):
        return self.replies[self.id_of(kind)]

    def enter(self, question, **changes):
        """`question` is an id or a kind. Like "Keep the one below", it replaces any rivals that are shown."""
        id_ = question if isinstance(question, int) else self.id_of(question)
        step = self.steps[id_]
        reply = self.replies.get(id_, {"basis": step.basis, "version": {}})
        seen = dict(sorted(n for each in (reply, *reply.pop("rivals", ())) for n in each["version"].items()))
        version = seen | {self.name: seen.get(self.name, 0) + 1}
        self.replies[id_] = reply | changes | {"version": version, "dispute": step.dispute or None}
        return self

    def answer_rest(self, **answers):
        for id_, reply in factories.replies(self.read, answers).items():
            if id_ in self.steps and id_ not in self.replies:
                self.enter(id_, value=reply.value, cannot_judge=reply.cannot_judge, note=reply.note)
        return self

    def save(self, replies=None):
        return self._post(f"{self.prefix}draft", {"replies": self.replies if replies is None else replies})

    def submit(self, **more):
        body = {"key": self.page["submission_key"], "replies": self.replies, **more}
        return self._post(f"{self.prefix}submit", body)

    def discard(self):
        seen = json.dumps({"key": self.page["submission_key"], "replies": self.replies})
        return self.client.post(self._url("amendment-leave"), {"discard": seen}, follow=True)

    def act(self, action, reason="The images are flipped."):
        body = {"action": action, "reason": reason, "seen": self.page["sitting_version"]}
        return self._post("act-on-dispute", body)

    def _url(self, route):
        return reverse(route, args=[self.read.member.project.slug, self.read.pk])

    def _post(self, route, body):
        return self.client.post(self._url(route), body, content_type="application/json")
