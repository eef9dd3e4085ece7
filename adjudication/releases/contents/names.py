"""Finding the names and addresses of a team's physicians in text."""

import re
from collections.abc import Iterable

REPLACEMENT = "[a team member]"
# Accounts that are named for a role name nobody.
_ROLES = re.compile(
    r"(the|a)?\W*(lead|curator|reader|rater|adjudicator|radiologist|agent)\W*\w?", re.IGNORECASE
)
_TITLE = r"(?:dr|prof|professor|doctor|mr|mrs|ms)\.?\s+"


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        given = {re.sub(f"^{_TITLE}", "", name.strip(), flags=re.IGNORECASE) for name in names}
        given = {name for name in given if len(name) > 2 and not _ROLES.fullmatch(name)}
        # One word alone may as well be a disease's eponym, so in a case it counts only after a title.
        certain = {name for name in given if "@" in name or " " in name}
        surnames = {word for name in given if "@" not in name and len(word := name.split()[-1]) > 2}
        sure = [*map(_spaced, sorted(certain, key=len, reverse=True))]
        sure += [_TITLE + re.escape(word) for word in sorted(surnames)]
        likely = [f"(?-i:{re.escape(word)})" for word in sorted(given - certain)]
        self._sure, self._likely = _any_of(sure), _any_of(sure + likely)

    def are_in(self, text: str) -> bool:
        return self._sure.search(text) is not None

    def removed_from(self, text: str) -> str:
        """Not by a pseudonym, which the words around it could give away."""
        return self._likely.sub(REPLACEMENT, text)


def _spaced(name: str) -> str:
    return r"\s+".join(map(re.escape, name.split()))


def _any_of(patterns: list[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns) or '(?!)'})(?!\w)", re.IGNORECASE)
