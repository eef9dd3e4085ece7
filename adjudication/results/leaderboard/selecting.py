"""Which results are asked for. Every page, file and API answer starts here, so none skips blinding."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from urllib.parse import urlencode

from django.urls import reverse

from adjudication.judges.grades import JUDGE_TITLES
from adjudication.releases.scores import release_board
from adjudication.releases.stored import find_release
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.leaderboard.board import Board
from adjudication.results.leaderboard.cutoffs import cutoffs_of
from adjudication.results.leaderboard.live import live_board
from adjudication.results.leaderboard.slices import Slicer
from adjudication.results.metrics import MetricSet
from adjudication.results.scores import check_judge
from adjudication.review.blinding.visibility import reveal
from adjudication.review.models import ExposureType
from cases.revisions import kind_of
from projects.models import Member, Project
from scoring.errors import InputError

# After a release's version. No version holds a colon.
HELD_OUT = ":held-out"


@dataclass(frozen=True)
class Selection:
    project: Project
    scheme: MetricSet
    # All of the query, for what only one page or table reads.
    query: Mapping[str, str]
    judge: str
    # Empty for the project as it stands.
    release: str
    facet: str
    # Empty for all cases.
    value: str
    is_matched_only: bool

    @cached_property
    def cutoffs(self) -> dict[str, date]:
        return cutoffs_of(self.project)

    @cached_property
    def whole(self) -> Board:
        """Before slicing."""
        if self.release:
            release = find_release(self.project, self.release.removesuffix(HELD_OUT))
            board = release_board(release, self.judge, held_out=self.release.endswith(HELD_OUT))
        else:
            board = live_board(self.project, self.judge)
        return board.without_mismatched() if self.is_matched_only else board

    @cached_property
    def board(self) -> Board:
        return Slicer(self.facet, self.cutoffs).slice(self.whole, self.value) if self.value else self.whole

    @property
    def gold(self) -> str:
        version = self.release.removesuffix(HELD_OUT)
        part = ", held-out part" if version != self.release else ""
        return f"release {version}{part}" if version else "current gold"

    @property
    def facet_title(self) -> str:
        """As it stands inside a sentence."""
        title = self.scheme.facets[self.facet]
        return title if title[:2].isupper() else title.lower()

    @property
    def cases(self) -> str:
        sliced = f"{self.facet_title}: {self.value.replace('_', ' ')}" if self.value else "all cases"
        return sliced + (", without wrongly matched requests" if self.is_matched_only else "")

    @property
    def caption(self) -> str:
        """Goes with whatever leaves the page."""
        synthetic = " Synthetic data." if self.project.is_synthetic else ""
        return f"Judge: {JUDGE_TITLES[self.judge].lower()}. Scored on {self.gold}; {self.cases}.{synthetic}"

    @property
    def kept(self) -> dict[str, str]:
        """The part of the query that goes along from page to page."""
        given = {
            "judge": self.judge if self.judge != "best" else "",
            "release": self.release,
            "by": self.facet if self.value else "",
            "value": self.value,
            "matched": "1" if self.is_matched_only else "",
        }
        return {name: value for name, value in given.items() if value}

    def link(self, route: str, *arguments: object, **changes: object) -> str:
        query = urlencode({name: value for name, value in (self.kept | changes).items() if value != ""})
        return reverse(route, args=[self.project.slug, *arguments]) + (f"?{query}" if query else "")

    def number(self, name: str) -> int | None:
        text = self.query.get(name, "")
        if text and not (text.isascii() and text.isdecimal() and len(text) < 10):
            raise InputError(f"Give “{name}” as a whole number.")
        return int(text) if text else None


def select(me: Member, query: Mapping[str, str]) -> Selection:
    query = {name: query[name].replace("\0", "") for name in query}
    check_judge(judge := query.get("judge") or "best")
    scheme = SCHEMES[kind_of(me.project)]
    if (facet := query.get("by") or next(iter(scheme.facets))) not in scheme.facets:
        raise InputError(f"Results cannot be sliced by “{facet}”. Choose one of: {', '.join(scheme.facets)}.")
    is_matched_only = not scheme.count and query.get("matched", "").lower() in ("1", "true")
    selection = Selection(
        me.project,
        scheme,
        query,
        judge,
        query.get("release", ""),
        facet,
        query.get("value", ""),
        is_matched_only,
    )
    # Scored first, so that the exposure covers a run that arrives meanwhile.
    # Scores and slices also tell what readers settled about a case.
    reveal(
        me,
        [ExposureType.RUN_IDENTITY, ExposureType.CASE_ANSWERS]
        if selection.whole.runs
        else [ExposureType.RUN_IDENTITY],
    )
    return selection
