"""What the rule judge grades against, and what it answers. All of it is hashable, for caching."""

from dataclasses import dataclass

# Raise this with any change that can move a grade. Scores and releases state it.
VERSION = "4"


@dataclass(frozen=True)
class Rubric:
    """Each is indexed by grade, from 0 to 3."""

    prose: tuple[str, ...] = ("", "", "", "")
    examples: tuple[tuple[str, ...], ...] = ((), (), (), ())


@dataclass(frozen=True)
class DiagnosisReference:
    diagnosis: str
    differential: tuple[str, ...] = ()
    rubric: Rubric = Rubric()
    # The case's side, such as "left", so that an answer on the other side can be told.
    side: str = ""


@dataclass(frozen=True)
class Place:
    laterality: str = ""
    region: str = ""
    substructure: str = ""


@dataclass(frozen=True)
class SiteReference:
    dominant: Place
    # Further sites of multifocal disease, as free text or `side | region | substructure`.
    others: tuple[str, ...] = ()
    rubric: Rubric = Rubric()


@dataclass(frozen=True)
class Judgement:
    score: int
    sure: bool
    reason: str


def doubted(found: Judgement) -> Judgement:
    return Judgement(found.score, False, f"{found.reason} Some words are not accounted for.")
