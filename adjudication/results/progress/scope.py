"""The part of a project that one person's figures may rest on."""

from dataclasses import dataclass

from django.db.models import Q

from adjudication.review.allocation.reservations import reserved_cases
from adjudication.review.caches.sync import refresh_stale
from adjudication.review.models import Phase
from adjudication.review.visibility import blind_spots
from projects.models import Member, Project


@dataclass(frozen=True)
class Scope:
    """With few cases even a count gives a colleague's answer away, so blind spots are left out of all."""

    me: Member
    # Cases left out altogether, and those of which only the grades are.
    whole: frozenset[int]
    grades: frozenset[int]

    @classmethod
    def of(cls, me: Member) -> "Scope":
        refresh_stale(me.project)
        spots = blind_spots(me)
        whole = {case for case, phase in spots if phase == Phase.CASE}
        whole |= set(reserved_cases(me).values_list("pk", flat=True))
        return cls(me, frozenset(whole), frozenset({case for case, _ in spots} - whole))

    @property
    def project(self) -> Project:
        return self.me.project

    @property
    def left_out(self) -> dict[str, int]:
        return {"cases": len(self.whole), "grades_of_cases": len(self.grades)}

    @property
    def traces_readers(self) -> bool:
        """Whoever may rule must not learn whose answer is whose."""
        return not self.me.adjudicates

    def hides(self, case: int, phase: str) -> bool:
        return case in self.whole or (phase == Phase.TRAJECTORY and case in self.grades)

    def shown(self, prefix: str = "") -> Q:
        """The opposite of `hides`, for rows that have a case and a phase."""
        case, phase = f"{prefix}case__in", f"{prefix}phase"
        return ~(Q((case, self.whole)) | Q((case, self.grades), (phase, Phase.TRAJECTORY)))

    def people(self) -> dict[int, dict[str, object]]:
        rows = self.project.members.values_list("number", "name")
        return {number: {"number": number, "name": name} for number, name in rows}
