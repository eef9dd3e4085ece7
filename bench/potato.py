"""Potato, run as a program: its configuration for the task, and a reader who sends what its page sends."""

import json
import re
import shutil
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from bench.installations import potato_command
from bench.servers import HOST
from bench.site import Client, Reply, Site, plain_environment, serving
from bench.visitor import Visitor

ANSWERS = 36
_QUESTIONS = [f"grade_{number}" for number in range(ANSWERS)]
# What its scripts ask for on every page, with the repeats.
_LOOKUPS = [
    "/api/schemas",
    "/pocket/api/routing",
    *["/api/colors", "/api/spans/{}"] * 2,
    *["/api/keyword_highlights/{}"] * 3,
]


@dataclass
class PotatoReader:
    client: Client
    errors: list[str] = field(default_factory=list)
    # How many answers each item had that the server acknowledged.
    acknowledged: dict[str, int] = field(default_factory=dict)
    page: str = ""

    def start(self) -> None:
        self.page = self._request("/annotate").body.decode()

    def read(self) -> bool:
        """Returns whether there was an item to read."""
        found = re.search(r'<input id="instance_id"[^>]* value="([^"]+)"', self.page)
        if not found or (item := found[1]) in self.acknowledged:
            return False
        for address in [*set(re.findall(r'src="(/media/[^"]+)"', self.page)), *_LOOKUPS]:
            self._request(address.format(item))
        # No setting turns these off.
        for question in _QUESTIONS:
            change = {"schema_name": question, "label_name": "3", "action": "select", "new_value": "3"}
            self._request("/api/track_annotation_change", {"instance_id": item, "source": "user", **change})
        answers: dict[str, object] = {
            "instance_id": item,
            "annotations": {f"{question}:3": "3" for question in _QUESTIONS},
            "cleared_schemas": [],
            "span_annotations": [],
            "client_timestamp": datetime.now(UTC).isoformat(),
        }
        # After a pause, and again on Next.
        for _ in range(2):
            if self._request("/updateinstance", answers).json().get("status") != "success":
                self.errors.append("The answers were not saved.")
        self._request(
            "/annotate", {"action": "next_instance", "instance_id": item}, {"X-Potato-Navigation": "1"}
        )
        self.acknowledged[item] = ANSWERS
        self.start()
        return True

    def _request(self, path: str, body: object = None, headers: dict[str, str] | None = None) -> Reply:
        reply = self.client.send(path, None if body is None else json.dumps(body).encode(), headers=headers)
        if reply.status != 200:
            self.errors.append(f"{path}: {reply.status}")
        return reply


class Potato:
    name = "Potato"

    def __init__(self, folder: Path, cases: Path, people: int) -> None:
        """Its items are the histories and pictures in that folder of cases."""
        self._command, self._folder = potato_command(), folder
        shutil.copytree(cases / "images", folder / "media")
        items = [
            {
                "id": (key := case["case_id"]),
                "history": case["clinical_history"],
                "pictures": [
                    f"/media/{key}/{file.name}" for file in sorted((folder / "media" / key).iterdir())
                ],
            }
            for case in json.loads((cases / "cases.json").read_text())
        ]
        (folder / "items.jsonl").write_text("".join(f"{json.dumps(item)}\n" for item in items))
        # JSON is YAML too.
        (folder / "config.yaml").write_text(json.dumps(_configuration(2 * len(items) // people)))

    def up(self) -> AbstractContextManager[Site]:
        command = [*self._command, "start", "config.yaml", "--host", HOST]
        return serving(command, self._folder / "server.log", plain_environment(), "/")

    def sign_up(self, site: Site, roles: list[str]) -> list[Visitor]:
        visitors = [Visitor(site) for _ in roles]
        for number, visitor in enumerate(visitors):
            form = {"action": "signup", "email": f"reader-{number}", "pass": "for the benchmark alone"}
            visitor.post("/register", **form)
            visitor.get("/")
        return visitors

    def reader(self, visitor: Visitor) -> PotatoReader:
        return PotatoReader(visitor.client())


def _configuration(items_each: int) -> dict[str, object]:
    return {
        "annotation_task_name": "Benchmark",
        "task_dir": ".",
        "data_files": ["items.jsonl"],
        "media_directory": "media",
        "output_annotation_dir": "answers",
        "item_properties": {"id_key": "id", "text_key": "history"},
        "instance_display": {
            "fields": [{"key": "pictures", "type": "gallery"}, {"key": "history", "type": "text"}]
        },
        "annotation_schemes": [
            {"annotation_type": "radio", "name": name, "description": "Grade this.", "labels": list("3210")}
            for name in _QUESTIONS
        ],
        "user_config": {"allow_all_users": True},
        "require_password": True,
        "assignment_strategy": "fixed_order",
        "num_annotators_per_item": 2,
        "max_annotations_per_user": items_each,
        # It is on by default. Workup records no clicks, so Potato need not either.
        "interaction_tracking": {"enabled": False},
    }
