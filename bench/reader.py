"""A reader who sends what the reading room's scripts send, and takes the proposed or first option."""

import html
import json
import re
import time
from dataclasses import dataclass, field
from typing import Any

from bench.site import Client, Reply

_STEP = re.compile(r'data-id="(\d+)" data-basis="(\w+)" data-kind="\w+"\s+data-widget="(\w+)"')
_WITH_PAGE = {"X-With-Page": "yes"}
_PICTURE = re.compile(r'src="(/p/[^"]+)"')


@dataclass
class Reader:
    client: Client
    slug: str
    fetches_pictures: bool = False
    # The kind of each request, and the seconds that it took.
    times: list[tuple[str, float]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    # How many answers each read had that the server acknowledged, by its id.
    acknowledged: dict[str, int] = field(default_factory=dict)
    patience_seconds: float = 90
    url: str = ""
    page: str = ""

    def start(self) -> None:
        self._request("Home", f"/p/{self.slug}/")
        self._open(self._request("Start", f"/p/{self.slug}/read/", {}).location)

    def read(self, seconds: float = 0) -> bool:
        """Do one read in about that time. Returns whether there was one."""
        began = time.monotonic()

        def at(share: float) -> None:
            time.sleep(max(0, began + share * seconds - time.monotonic()))

        if 'id="impression"' in self.page:
            at(0.25)
            basis = _found(r'name="basis" value="(\w+)"', self.page)
            impression = {"diagnosis": "A mass", "basis": basis}
            reply = self._request("Impression", f"{self.url}impression/", impression, _WITH_PAGE)
            self._open(self.url, reply.json().get("html") if reply.status == 200 else None)
        answered: set[str] = set()
        while "data-locks" in self.page:
            so_far = _replies(self.page)
            reply = self._request(
                "Submit", f"{self.url}submit/", {"replies": so_far, "locks": True}, _WITH_PAGE
            )
            if reply.status != 200:
                break
            answered.update(so_far)
            self._open(self.url, reply.json().get("html"))
        if not (replies := _replies(self.page)):
            at(1)
            return False
        for address in _pictures(self.page) if self.fetches_pictures else ():
            self._request("Picture", address)
        reply = self._request("Fetch ahead", f"{self.url}ahead/", {})
        ahead = reply.json() if reply.status == 200 else {}
        at(0.6)
        self._request("Draft", f"{self.url}draft/", {"replies": replies})
        at(1)
        submission = {
            "key": _found(r'data-key="(\w{32})"', self.page),
            "replies": replies,
            "shown_next": _read_id(ahead["url"]) if ahead else None,
        }
        reply = self._request("Submit", f"{self.url}submit/", submission, None if ahead else _WITH_PAGE)
        if reply.status != 200:
            self.start()
            return True
        self.acknowledged[_read_id(self.url)] = len(answered.union(replies))
        answer = reply.json()
        self._open(answer["next"], (ahead if answer["next"] == ahead.get("url") else answer).get("html"))
        return True

    def _open(self, url: str, page: str | None = None) -> None:
        """It fetches the page unless an earlier answer has carried it."""
        if page is None:
            while (reply := self._request("Page", url)).location:
                url = reply.location
            page = reply.body.decode()
        self.url, self.page = url, page

    def _request(
        self, kind: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Reply:
        """Like the browser's outbox, it sends again what got no answer or met a fault."""
        deadline = time.monotonic() + self.patience_seconds
        while True:
            started = time.perf_counter()
            reply = self.client.send(
                path, None if body is None else json.dumps(body).encode(), headers=headers
            )
            self.times.append((kind, time.perf_counter() - started))
            if not 200 <= reply.status < 400:
                self.errors.append(f"{kind}: {reply.status}")
            if 0 < reply.status < 500 or time.monotonic() > deadline:
                return reply
            time.sleep(0.5)


def _pictures(page: str) -> list[str]:
    """The addresses that fetch them. The released version has one for each."""
    each = list(dict.fromkeys(_PICTURE.findall(page)))
    if 'data-pictures="' not in page:
        return each
    address = _found('data-pictures="([^"]+)"', page)
    hashes = [one.split("/")[-2] for one in each]
    return [f"{address}?of={','.join(hashes[start : start + 12])}" for start in range(0, len(hashes), 12)]


def _read_id(url: str) -> str:
    return url.split("/")[-2]


def _found(pattern: str, text: str) -> str:
    return html.unescape(next(re.finditer(pattern, text))[1])


def _replies(page: str) -> dict[str, Any]:
    replies = {}
    for step in _STEP.finditer(page):
        id_, basis, widget = step.groups()
        value = _value(widget, page[step.end() : page.index("</section>", step.end())])
        replies[id_] = {"basis": basis, "value": value, "version": {"script": 1}}
    return replies


def _value(widget: str, step: str) -> object:
    if widget in ("sites", "groups"):
        return []
    if widget == "boxes":
        return "diffuse"
    if widget == "board":
        return [re.findall(r'data-unit="(\w+)"', step)]
    proposed = [option for option in step.split("<label") if ">proposed<" in option]
    first = _found(r'type="radio" name="q\d+" value="([^"]*)"', [*proposed, step][0])
    return int(first) if widget == "grade" else first
