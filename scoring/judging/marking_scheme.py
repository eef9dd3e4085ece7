"""A case's reference, differential and rubric, read once into what answers are compared with."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from scoring.judging.clauses import MAX_LENGTH, Role, parse
from scoring.judging.comparison import Claim, claim_of, sides_in
from scoring.judging.diseases import Disease, Kind, Mention, hallmarks_of
from scoring.judging.lexicon import word_set
from scoring.judging.paragraphs import short_diagnosis
from scoring.judging.reference import DiagnosisReference

_MAX_PROSE = 2000
_MAX_ENTRIES = 40
_QUOTED = re.compile(r"""["“]([^"“”]{2,200})["”]|(?<!\w)['‘]([^"“”]{2,200}?)['’](?!\w)""")
_LEAD_IN = re.compile(r"\b(?:e\.g\.|for example|such as|examples?:|including)[,:]?", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)[.;]\s")
_REFUSED = re.compile(
    r"not (?:enough|sufficient|accept|count|earn|qualif)|insufficient|"
    r"^\W*(?:not|both)\b|\b(?:scores?|earns?) [012]"
)
_PARDON = re.compile(r".*\b(?:wrong|incorrect|another|other|different)\b[^,:(\"“]*", re.IGNORECASE)
_NOT_DESCRIBED = re.compile(r"\b(?:non-?\w+|(?:without|not|no|outside|except|but)\b[^,.;:]*)", re.IGNORECASE)
_NON = re.compile(r"\bnon-?(neoplastic|tumou?r|vascular|infectious|inflammatory|traumatic)\b", re.IGNORECASE)
_LIST_JOINT = re.compile(r"[,;:.()]|\b(?:or|and)\b")


@dataclass(eq=False)
class Anchor:
    """A diagnosis whose grade the case gives."""

    text: str
    grade: int
    required: list[Mention]
    optional: list[Mention]
    claim: Claim
    in_rubric: bool

    @cached_property
    def features(self) -> frozenset[Disease | str]:
        return frozenset().union(*(part.features for part in self.required + self.optional))

    @cached_property
    def precision(self) -> tuple[int, int]:
        """Of two anchors that an answer fits, the more precise one decides."""
        diseases = [disease for part in self.required for disease in part.diseases]
        return max(map(precision, diseases), default=(2, 1))


def precision(disease: Disease) -> tuple[int, int]:
    return {Kind.CATEGORY: 0, Kind.FINDING: 1}.get(disease.kind, 2), len(disease.lineage)


@lru_cache(maxsize=16384)
def _anchors(text: str, grade: int, in_rubric: bool) -> tuple[Anchor, ...]:
    anchors = []
    for clauses in parse(text).readings:
        claim = claim_of(clauses)
        if not claim.implied:
            continue
        (_, main), *rest = claim.clauses
        required, optional = [main], []
        # A list in brackets holds the parts of a syndrome, and none of them is its name.
        is_itemised = sum(role is Role.GLOSS for role, _ in rest) > 2
        for role, part in rest:
            if role is Role.GLOSS and not is_itemised and _is_other_name(part, main):
                anchors.append(Anchor(text, grade, [part], [], claim, in_rubric))
            elif _is_required(role, part, main):
                required.append(part)
            else:
                optional.append(part)
        # In "hydrocephalus due to a colloid cyst", the cause is the diagnosis.
        if main.diseases and not main.is_specific and any(part.is_specific for part in required):
            optional.append(required.pop(0))
        anchors.insert(0, Anchor(text, grade, required, optional, claim, in_rubric))
    return tuple(anchors)


def _is_required(role: Role, part: Mention, main: Mention) -> bool:
    if role is Role.GLOSS:
        return part.is_specific and main.lineage < part.lineage
    return role in (Role.LISTED, Role.CAUSE) or (role is Role.COMPANION and part.is_specific)


def _is_other_name(gloss: Mention, main: Mention) -> bool:
    if gloss.diseases:
        return gloss.is_specific and main.is_broad
    return 0 < len(gloss.keys) <= 2 and gloss.words == gloss.keys and all(map(str.isalpha, gloss.keys))


def examples_in(prose: str, grade: int) -> Iterator[str]:
    """What the prose quotes, or else what follows its "such as"."""
    for sentence in _SENTENCE_END.split(prose):
        if grade == 3 and _REFUSED.search(sentence.lower()):
            sentence = "".join(_LEAD_IN.split(sentence)[1:]) if sentence.lower().startswith("both") else ""
        if quoted := _QUOTED.findall(sentence):
            yield from (double or single for double, single in quoted)
        else:
            for listed in _LEAD_IN.split(sentence)[1:]:
                yield from re.split(r"[,;]|\bor\b", listed.partition(")")[0])


@lru_cache(maxsize=4096)
def _descriptions(prose: str) -> tuple[Mention, ...]:
    """The kinds of disease that the prose speaks of outside its quotations."""
    # A rubric's "malignant tumour" takes in gliomas and lymphomas, which nobody calls cancers.
    prose = prose.lower().replace("malignant ", "")
    pieces = _LIST_JOINT.split(_NOT_DESCRIBED.sub(",", _LEAD_IN.sub(",", _QUOTED.sub(",", prose))))
    said = [clause.mention for piece in pieces[:_MAX_ENTRIES] for clause in parse(piece).readings[0]]
    return tuple(each for each in said if each.diseases)


def _pardoned(prose: str) -> list[Disease]:
    """The families in which the prose allows the wrong member, as in "a schwannoma of the wrong nerve".

    Prose that names none, such as "the right family but the wrong subtype", could be about any case.
    """
    leads = [found[0] for sentence in _SENTENCE_END.split(prose) if (found := _PARDON.match(sentence))]
    pieces = [piece for lead in leads for piece in _LIST_JOINT.split(lead)][:_MAX_ENTRIES]
    named = [said for piece in pieces for _, said in parse(piece).readings[0]]
    return [disease for said in named for disease in said.principal if disease.kind is not Kind.CATEGORY]


class Scheme:
    def __init__(self, reference: DiagnosisReference) -> None:
        self.diagnosis, self.side = reference.diagnosis, reference.side
        self.statement = parse(reference.diagnosis)
        self.reference = _anchors(reference.diagnosis, 3, False)
        self.parts = [part for anchor in self.reference for part in anchor.required]
        self.all_parts = self.parts + [part for anchor in self.reference for part in anchor.optional]
        self.hallmarks = hallmarks_of(frozenset().union(*(part.lineage for part in self.parts)))
        written = frozenset().union(*(part.words for part in self.parts))
        self.sides = sides_in(written) or sides_in(word_set(reference.side[:MAX_LENGTH]))
        prose = [text[:_MAX_PROSE] for text in reference.rubric.prose]
        quoted = [
            anchor
            for grade, examples in enumerate(reference.rubric.examples)
            for text in [*examples, *examples_in(prose[grade], grade)][:_MAX_ENTRIES]
            for anchor in _anchors(text, grade, True)
        ]
        self.full_marks = [*self.reference, *(anchor for anchor in quoted if anchor.grade == 3)]
        self.differential = [
            anchor
            for text in reference.differential[:_MAX_ENTRIES]
            for anchor in _anchors(text, 1, False)
            if all(anchor.features != own.features for own in self.reference)
        ]
        self.lesser = [anchor for anchor in quoted if anchor.grade < 3] + self.differential
        self.descriptions = [(grade, each) for grade in (2, 1, 0) for each in _descriptions(prose[grade])]
        # "A non-neoplastic process" for 0 means that only tumours earn marks.
        self.required_categories = [
            disease
            for word in _NON.findall(prose[0])
            for disease in parse(word).readings[0][0].mention.diseases
        ]
        self.pardoned = [
            family for family in _pardoned(prose[2]) if any(family in part.lineage for part in self.parts)
        ]

    @cached_property
    def bare(self) -> "Scheme":
        """The diagnosis by itself: without the rubric, the differential or the rest of its paragraph."""
        return scheme_of(DiagnosisReference(short_diagnosis(self.diagnosis), side=self.side))


scheme_of = lru_cache(maxsize=2048)(Scheme)
