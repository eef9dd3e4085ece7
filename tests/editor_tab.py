"""The case editor, driven through its form as a browser sends it."""

import re
from html.parser import HTMLParser

from django.test import Client
from django.urls import reverse

from cases.models import Draft


class Fields(HTMLParser):
    """The values that a browser would send for a page's form."""

    def __init__(self, html):
        super().__init__()
        self.values, self.open = {}, None
        # As a browser does, before it parses.
        self.feed(html.replace("\r\n", "\n"))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "input" and "name" in attrs:
            self.values.setdefault(attrs["name"], []).append(attrs.get("value") or "")
        elif tag in ("textarea", "select"):
            self.open = tag, attrs["name"]
            self.values[attrs["name"]] = [""]
        elif tag == "option" and "selected" in attrs:
            self.values[self.open[1]] = [attrs.get("value", "")]

    def handle_data(self, data):
        if self.open and self.open[0] == "textarea":
            self.values[self.open[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self.open = None


class Tab:
    def __init__(self, member, case=None, kind="", draft_id=None):
        """Presses Edit on the case, or New case, or opens a draft that is there."""
        self.client, self.slug = Client(), member.project.slug
        self.client.force_login(member.user)
        start = self.url("edit-case", case.pk) if case else self.url("new-case")
        if draft_id:
            page = self.client.get(self.url("editor", draft_id))
        else:
            page = self.client.post(start, {"kind": kind}, follow=True)
        self.draft_id, self.values = page.context["draft"].pk, Fields(page.text).values

    def url(self, name, *arguments):
        return reverse(name, args=[self.slug, *arguments])

    @property
    def draft(self):
        return Draft.objects.get(pk=self.draft_id)

    def save(self, action="", pictures=(), *, choices=None, **typed):
        """With "conflict" in the answer, nothing was saved, and the page still holds what was typed."""
        self.values |= {name.replace("__", "-"): value for name, value in typed.items()}
        data = self.values | {"action": action, "pictures": list(pictures)} | (choices or {})
        answer = self.client.post(self.url("autosave", self.draft_id), data).json()
        self.draft_id = answer.get("moved", {}).get("draft", self.draft_id)
        self.clashes = re.findall(r'data-keep="mine" data-clash="(\w+)"', answer.get("conflict", ""))
        self.values = Fields(answer["fields"]).values if "fields" in answer else self.values
        self.values |= {"shown": answer["shown"]} if "shown" in answer else {}
        return answer

    def keep(self, side, action="refresh"):
        """Presses "Keep mine" or "Keep theirs" at each clash that the last save showed."""
        return self.save(action, choices={f"keep-{side}": self.clashes})

    def finish_page(self):
        """Opens Finish. Give what it returns to ``publish`` to press the button on that page later."""
        shown = Fields(self.client.get(self.url("publish", self.draft_id)).text).values
        return {name: shown.get(name, "") for name in ("version", "impact")}

    def publish(self, **data):
        data = self.finish_page() | {"reason": "A correction."} | data
        return self.client.post(self.url("publish", self.draft_id), data, follow=True).text
