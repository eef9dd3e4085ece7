"""Today's Workup and the released one, driven through their commands and pages alone."""

import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from bench.installations import RELEASE, released_command
from bench.reader import Reader
from bench.reading_project import SLUG
from bench.site import WORKUP, Site, plain_environment, serving
from bench.visitor import Visitor

TODAY = "Today"
_PASSWORD = "for the benchmark alone"


@dataclass(frozen=True)
class Workup:
    name: str
    command: tuple[str, ...]
    # Holds its data folder, its log, and what its commands write.
    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def _environment(self) -> dict[str, str]:
        tree = Path(self.command[-1]).parent
        return plain_environment() | {"WORKUP_HOME": os.fspath(self.home), "PYTHONPATH": os.fspath(tree)}

    def run(self, *arguments: object) -> float:
        """Returns the seconds that it took. What it printed is in the folder's `output`."""
        with (self.folder / "output").open("wb") as output:
            started = time.perf_counter()
            done = subprocess.run(
                [*self.command, *map(str, arguments)],
                cwd=self.folder,
                env=self._environment,
                stdout=output,
                stderr=subprocess.PIPE,
            )
        if done.returncode:
            sys.exit(f"{self.name}: {arguments[0]} failed: {done.stderr.decode()[-2000:]}")
        return time.perf_counter() - started

    def copy(self, name: str) -> "Workup":
        """With a copy of the data folder. It replaces an earlier copy of that name."""
        other = replace(self, folder=self.folder / name)
        shutil.rmtree(other.folder, ignore_errors=True)
        shutil.copytree(self.home, other.home)
        return other

    def up(self) -> AbstractContextManager[Site]:
        return serving([*self.command, "up"], self.folder / "up.log", self._environment, "/sign-in/")

    def sign_up(self, site: Site, roles: list[str]) -> list[Visitor]:
        lead = sign_up_lead(site)
        invitations = [_link(lead.post(f"/p/{SLUG}/team/", roles=role)) for role in roles]
        names = [f"{role}-{number}" for number, role in enumerate(roles)]
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(_join, [site] * len(roles), invitations, names))

    def reader(self, visitor: Visitor) -> Reader:
        return Reader(visitor.client(), SLUG, fetches_pictures=True)


def both_workups(folder: Path) -> tuple[Workup, Workup]:
    released, today = (
        Workup(RELEASE, released_command(), folder / RELEASE),
        Workup(TODAY, WORKUP, folder / "today"),
    )
    for each in (released, today):
        each.folder.mkdir()
    return released, today


def sign_up_lead(site: Site) -> Visitor:
    """By the link that `up` prints for the first account."""
    deadline = time.monotonic() + 30
    while "/join/" not in site.log.read_text() and time.monotonic() < deadline:
        time.sleep(0.1)
    return _join(site, _link(site.log.read_text()), "lead")


def api_headers(lead: Visitor) -> dict[str, str]:
    token = re.findall(r"wk_[\w-]{20,}", lead.post("/account/", name="Benchmark"))[0]
    return {"Authorization": f"Bearer {token}"}


def _link(text: str) -> str:
    return str(re.findall(r"/join/[\w-]+/", text)[-1])


def _join(site: Site, link: str, name: str) -> Visitor:
    (visitor := Visitor(site)).get(link)
    visitor.post(
        link, name=name, username=name, password1=_PASSWORD, password2=_PASSWORD, is_someone_else="on"
    )
    if "sessionid" not in visitor.cookies:
        sys.exit(f"{name} could not join.")
    return visitor
