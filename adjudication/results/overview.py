"""Where a project stands on the way to a release, and the one thing to do next.

It rests only on counts that leave out what its viewer may still read blind, so the advice gives nothing away.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from django.urls import reverse

from adjudication.gold.standing import Status
from adjudication.results.progress import case_statuses, grading_states
from adjudication.results.release_news import Frozen, latest_release
from adjudication.results.signals import Blocker, Blockers, blockers_wanted
from adjudication.review.assignments import stranded_cases
from adjudication.review.blinding.visibility import Scope
from adjudication.trajectories.runs import published_runs
from cases import draft_queue
from cases.revisions import benchmark_of
from projects import invitations
from projects.membership import PEOPLE
from projects.models import Member, Role
from projects.protocols import current_protocol
from scoring.wording import count_of


class Link(NamedTuple):
    words: str
    address: str


class Stage(NamedTuple):
    title: str
    figure: str
    note: str
    is_done: bool
    # Empty for a page that the viewer's roles do not open.
    address: str


class NextStep(NamedTuple):
    # The title of the stage that it belongs to.
    stage: str
    title: str
    text: str
    link: Link | None = None
    other: Link | None = None


@dataclass(frozen=True)
class Overview:
    me: Member
    statuses: dict[str, int]
    grading: dict[str, int]
    drafts: int
    # Cases in the curator's inbox that hold up reading or grading.
    held_up: int
    stranded: int
    people: int
    invited: int
    # Whom the team lacks, even once all who are invited have joined.
    lacking: str
    # How many more readers must join before a case can be settled.
    readers_to_join: int
    is_first_protocol: bool
    runs: int
    release: Frozen | None
    blockers: Blockers

    @classmethod
    def of(cls, me: Member, *, held_up: int) -> "Overview":
        project = me.project
        joined = [each.roles for each in project.members.filter(user__isnull=False) if each.has(*PEOPLE)]
        invited = [each.roles for each in invitations.pending().filter(project=project)]
        holders = Counter(role for roles in joined + invited for role in roles)
        protocol = current_protocol(project)
        short = protocol.settings.readers - holders[Role.READER]
        lacking = [count_of(short, "more reader")] * (short > 0)
        lacking += ["an adjudicator"] * (not holders[Role.ADJUDICATOR])
        scope = Scope.of(me)
        grading = grading_states(scope)
        # Only the last step speaks of a public release, whose checks open every case.
        ((_, blockers),) = blockers_wanted.send(me, public=grading["settled"] == grading["total"])
        return cls(
            me=me,
            statuses=case_statuses(me),
            grading=grading,
            drafts=draft_queue.waiting(project).count(),
            held_up=held_up,
            stranded=len(stranded_cases(project)) if me.leads else 0,
            people=len(joined),
            invited=len(invited),
            lacking=" and ".join(lacking),
            readers_to_join=max(protocol.settings.readers - sum(Role.READER in each for each in joined), 0),
            is_first_protocol=protocol.version == 1,
            runs=published_runs(project).count(),
            release=latest_release(scope),
            blockers=cast(Blockers, blockers),
        )

    @property
    def cases(self) -> int:
        return sum(self.statuses.values())

    @property
    def unsettled(self) -> int:
        return self.cases - self.statuses[Status.SETTLED]

    @property
    def ungraded(self) -> int:
        return self.grading["total"] - self.grading["settled"]

    @property
    def is_released(self) -> bool:
        release = self.release
        return bool(release and not (release.is_provisional or release.news or self.blockers.unsettled))

    @property
    def stages(self) -> list[Stage]:
        cases, release, total = self.cases, self.release, self.grading["total"]
        if self.stranded:
            team = f"No eligible reader for {count_of(self.stranded, 'case')}"
        elif self.lacking:
            team = f"Needs {self.lacking}"
        elif self.invited:
            team = f"{count_of(self.invited, 'invitation has', 'invitations have')} not been taken up"
        else:
            team = "Ready to read"
        if not release:
            # Only a purge withdraws one.
            withdrawn = self.me.project.releases.order_by("pk").values_list("version", flat=True).last()
            frozen = f"A purge withdrew {withdrawn}" if withdrawn else "Nothing is frozen"
        else:
            frozen = "Provisional" if release.is_provisional else "Final"
            frozen += f". New since: {', '.join(release.news)}" * bool(release.news)
        return [
            Stage(
                "Cases",
                f"{cases:,}",
                f"{count_of(self.drafts, 'draft')} to review" if self.drafts else "in the benchmark",
                bool(cases) and not self.drafts,
                self._address("cases"),
            ),
            Stage(
                "Team",
                count_of(self.people, "person", "people"),
                team,
                not (self.lacking or self.invited or self.stranded),
                self._address("team") * self.me.leads,
            ),
            Stage(
                "Case reads",
                f"{cases - self.unsettled:,} of {cases:,}" if cases else "None yet",
                "cases settled" + _disputed(self.statuses[Status.DISPUTED]) if cases else "Needs cases",
                bool(cases) and not self.unsettled,
                self._address("progress"),
            ),
            Stage("Runs", f"{self.runs:,}", "of models or doctors", bool(self.runs), self._address("runs")),
            Stage("Grading", "Not needed", "Runs are marked by the key", True, self._address("results"))
            if not total and not benchmark_of(self.me.project).depths
            else Stage(
                "Grading",
                f"{self.grading['settled']:,} of {total:,}" if total else "None yet",
                "questions settled" + _disputed(self.grading["disputed"])
                if total
                else ("No question is asked now" if self.runs else "Needs a run"),
                bool(total) and not (self.ungraded or self.unsettled),
                self._address("progress"),
            ),
            Stage(
                "Release",
                release.version if release else "None yet",
                frozen,
                self.is_released and not self.blockers.of_final,
                self._address("releases") * self.me.leads,
            ),
        ]

    @property
    def next_step(self) -> NextStep:
        step = self._hindrance() or self._way_on()
        is_early = self.is_first_protocol and self.unsettled == self.cases > 0
        if self.me.leads and is_early and step.stage in ("Team", "Runs", "Case reads") and not step.other:
            text = f"{step.text} The protocol says what readers are asked, and is best checked early."
            return step._replace(text=text, other=self._link("Check the protocol", "protocol"))
        return step

    def _hindrance(self) -> NextStep | None:
        """What keeps physicians from working."""
        if self.drafts:
            text = f"{count_of(self.drafts, 'draft')} to review. Readers get a case once it is accepted."
            return NextStep("Cases", "Review the drafts", text, self._link("Review drafts", "draft-queue"))
        if not self.cases:
            text = "This project has no cases yet."
            return NextStep("Cases", "Add cases", text, self._link("Import cases", "imports"))
        if self.me.leads and self.lacking and (self.unsettled or self.ungraded):
            text = f"The project needs {self.lacking}."
            return NextStep("Team", "Complete the team", text, self._link("Invite people", "team"))
        if self.stranded:
            text = f"{count_of(self.stranded, 'case has', 'cases have')} questions that nobody on the team "
            text += "may read or rule on."
            return NextStep("Team", "No eligible reader", text, self._link("See which", "assignments"))
        if self.held_up:
            text = f"{count_of(self.held_up, 'case waits', 'cases wait')} for a curator."
            return NextStep("Case reads", "Clear the inbox", text, Link("Go to the inbox", "#inbox"))
        return None

    def _way_on(self) -> NextStep:
        progress, releases = self._link("See progress", "progress"), None
        unsettled, news = self.blockers.unsettled, self._news
        if self.me.leads and not unsettled:
            words = "Open the releases" if self.is_released else "Prepare a release"
            releases = self._link(words, "releases")
        if blockers := self.blockers.of_final:
            text = f"Every case is settled. Fix before a final release: {_listed(blockers)}."
            fix = Link(blockers[0].remedy, blockers[0].fix)
            return NextStep("Release", "Fix what blocks a release", news + text, fix, releases)
        if self.is_released and self.release:
            text = "Its files never change. Later answers and changes go into the next version."
            results = self._link("See the results", "results")
            return NextStep("Release", f"Share release {self.release.version}", text, releases, results)
        if not (self.runs or news):
            text = "There is no model's run to grade yet. "
            text += "Cases can be read meanwhile." if unsettled else "A release needs none."
            return NextStep("Runs", "Add a run", text, self._link("Import runs", "imports"), releases)
        if unsettled and self.readers_to_join:
            readers = count_of(self.readers_to_join, "more reader has", "more readers have")
            text = f"Cases can be settled once {readers} joined."
            team = self._link("See the invitations", "team") if self.me.leads else None
            return NextStep("Team", "Wait for readers to join", text, team)
        if unsettled:
            text = f"{count_of(unsettled, 'case waits', 'cases wait')} for readers or an adjudicator."
            return NextStep("Case reads", "Settle the cases", text, progress)
        if self.ungraded:
            text = f"{count_of(self.ungraded, 'question')} on trajectories still to settle. "
            text += "A release need not wait for that."
            return NextStep("Grading", "Finish the grading", news + text, progress, releases)
        text = f"Every case is settled, so {'you' if self.me.leads else 'a lead'} can freeze a final release."
        if blockers := self.blockers.of_public:
            text += f" Fix before a public one: {_listed(blockers)}."
        if hidden := self.blockers.not_checked:
            text += (
                f" This leaves out the findings of {count_of(hidden, 'case')} that you may still read blind."
            )
        return NextStep("Release", "Freeze a release", news + text, releases)

    @property
    def _news(self) -> str:
        if not ((release := self.release) and release.news):
            return ""
        return f"There is something new to release since {release.version}: {', '.join(release.news)}. "

    def _address(self, route: str) -> str:
        return reverse(route, args=[self.me.project.slug])

    def _link(self, words: str, route: str) -> Link:
        return Link(words, self._address(route))


def _disputed(count: int) -> str:
    return f", {count:,}\N{NO-BREAK SPACE}disputed" if count else ""


def _listed(blockers: Sequence[Blocker]) -> str:
    return "; ".join(f"{each.title} ({count_of(each.cases, 'case')})" for each in blockers)
