"""The ids by which a lead who also reads knows the cases whose own ids may give the answer away."""

import re
from functools import cached_property

from adjudication.review.eligibility import avoids_references
from adjudication.review.models import ExposureType
from cases.models import blind_id
from projects.models import Member


class StandIns:
    def __init__(self, member: Member | None) -> None:
        """A command, which has no member, gets none."""
        self.by_key: dict[str, str] = {}
        if member and avoids_references(member):
            seen = member.exposures.filter(of=ExposureType.REFERENCE).values("case")
            unseen = member.project.cases.exclude(pk__in=seen).values_list("key", "pk")
            self.by_key = {key: shown for key, pk in unseen if (shown := blind_id(key, pk)) != key}

    def __bool__(self) -> bool:
        return bool(self.by_key)

    def of(self, key: str) -> str:
        return self.by_key.get(key, key)

    def key_of(self, shown: str) -> str:
        return self._keys.get(shown.lower(), shown)

    def in_text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self.by_key[found[0]], text) if self else text

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {shown: key for key, shown in self.by_key.items()}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self.by_key, key=len, reverse=True)
        return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, longest_first))})(?!\w)")
