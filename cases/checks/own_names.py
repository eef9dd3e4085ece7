"""Where a text names an answer by one of the project's own synonyms."""

from collections.abc import Iterable

from cases.checks.diagnosis_names import Name, names_of, whole_names_of
from cases.vocabulary import Span, is_common, root
from scoring.terms.synonyms import Synonyms


def with_own_names(
    found: list[Span], text: str, answers: Iterable[str], synonyms: Synonyms, *, whole: bool = False
) -> list[Span]:
    """What was ``found`` without them stays as it is, since waivers rest on its wording."""
    wanted = {concept for each in answers for concept in _concepts(each, synonyms, whole)} if synonyms else ()
    if not wanted:
        return found
    own = (
        (start, end)
        for concept, start, end in synonyms.find(text)
        if concept in wanted
        and not _is_everyday(text[start:end])
        and not any(start < last and first < end for first, last in found)
    )
    return sorted([*found, *own])


def _concepts(answer: str, synonyms: Synonyms, whole: bool) -> set[str]:
    """The disease itself. A large list also has its setting, and words such as "syndrome"."""
    names = whole_names_of(answer) if whole else names_of(answer)
    cores = {name.roots for name in names}
    # A name of one word may be initials, which a list can give to another disease.
    wordings = (answer, *(" ".join(name.words) for name in names if len(name.words) > 1))
    return set(filter(None, map(synonyms.concept_of, wordings))) | {
        concept for concept, start, end in synonyms.find(answer) if Name.of(answer[start:end]).roots in cores
    }


def _is_everyday(name: str) -> bool:
    return name.isascii() and name.isalpha() and not name.isupper() and is_common(root(name))
