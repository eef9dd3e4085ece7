"""The validity gate: a curator's rules on which images a measurement may be taken from.

It decides only where a phrase is plainly said of the image. It leaves the call to the readers where the words
may be about another study, name two views, do not rule out a barred view, or do not say which image.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from scoring.text import normalise

_ARTICLE = r"(?:(?:an?|the) )?"
# As in "not an AP or supine film", and in a tool's ``"portable": false``.
_DENIED_BEFORE = re.compile(
    rf"\b(?:not|no|non|neither|rather than|instead of) {_ARTICLE}(?:\w+ n?or {_ARTICLE})?$"
)
_DENIED_AFTER = re.compile(r" (?:false|no)$")
_CLAUSE_END = re.compile(r"[;,!?\n]|\.(?:\s|$)")
_LONGEST_ACRONYM = 4

_PICTURE = (
    r"(?:(?:film|view|projection|radiograph|radiogram|image|picture|scan|exam|examination|cxr|ct|mri|"
    r"sequence|series|figure)s?|x ?rays?|radiography|study|studies|imaging|technique|position)"
)
_OTHER_TIME = (
    r"(?:prior|previous\w*|earlier|old|older|last|former|initial\w*|original\w*|baseline|first|second|outside|"
    r"another|other|preceding|before|after\w*|ago|yesterday|since|then|later|next|subsequent\w*|repeat\w*|"
    r"follow ?up|admission|compar\w+|(?:19|20)\d\d)"
)
# A sentence with one of these may speak of another study, or of one that was never made.
_ELSEWHERE = re.compile(
    rf"\b(?:{_OTHER_TIME}|had been|unlike|than|versus|vs|if|unless|whether|would|could|should|may|might|will|"
    r"possibl[ey]|probabl[ey]|unknown|unclear|recommend\w*|request\w*|order\w*|plan\w*|consider\w*|"
    rf"usually|typically|generally|often)\b|^(?:is|was|are|were) (?:this|it|the (?:\w+ )?{_PICTURE}|an?)\b"
)
_OTHER_STUDY = re.compile(
    rf"\b{_OTHER_TIME} (?:\w+ ){{0,3}}{_PICTURE}\b|\b{_PICTURE} (?:\w+ ){{0,4}}{_OTHER_TIME}\b"
)
# In "no effusion on this AP film", the denial has ended.
_MAYBE_DENIED_BEFORE = re.compile(
    r"\b(?:not|no|nor|never|without|cannot|unable|\w+n t)\b(?!.* (?:on|in) (?:this|the)\b)"
)
_MAYBE_DENIED_AFTER = re.compile(r"(?: \w+){0,3} (?:not|never|unavailable|\w+n t)\b")
_OF_A_PICTURE = re.compile(rf"(?: \w+){{0,3}} {_PICTURE}\b(?: of (?:the|his|her|an?) \w+)?")
_THIS = re.compile(r"\b(?:this|these|current|following|provided|attached|shown|here)(?: \w+){0,4} $")
_IS_SHOWN = re.compile(
    r"(?: is| are| as)? (?:shown|provided|attached|presented|displayed|here|below|above|"
    r"shows?|demonstrates?|reveals?|in figure)\b"
)
_HAPPENED = re.compile(r"\b(?:has|had|have|was|were|underwent|got|took|received|obtained|needs?)\b")
_PICTURE_IS = re.compile(rf"\b{_PICTURE}(?: (?:is|was|are|were|taken|obtained|acquired|an?))* $")
_SENTENCE_END = re.compile(r"[;!?\n]|\.(?:\s|$)")
_PROJECTIONS = (("AP", "anteroposterior"), ("PA", "posteroanterior"), ("lateral",), ("oblique",))
_POSITIONS = (("supine",), ("prone",), ("erect", "upright", "standing"), ("decubitus",))
_PLANES = (("axial",), ("coronal",), ("sagittal",))
# One image is of one sort in each row.
_SORTS = (_PROJECTIONS, _POSITIONS, _PLANES, (("inspiratory", "inspiration"), ("expiratory", "expiration")))
# What else shows that an image is not of a view.
_RULED_OUT_BY = {
    **dict.fromkeys(("supine", "decubitus"), ("PA", "posteroanterior")),
    **dict.fromkeys(("lateral", "oblique"), ("frontal",)),
}
# As in a caption's "lateral pleural thickening".
_ANATOMICAL = re.compile(rf"\b(?:lateral|frontal|oblique)\b(?!(?: \w+){{0,2}} {_PICTURE}\b)", re.IGNORECASE)

Phrase = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=100, pattern=r"^[^\x00]*[^\W_][^\x00]*$")
]


class Image(NamedTuple):
    """What a case and a call say of one image."""

    # Its modality, acquisition and view.
    stated: str
    # These two are given only for an image without a view.
    caption: str = ""
    story: str = ""
    arguments: str = ""
    # Whether the case has other images, of which the history and question may speak instead.
    is_one_of_several: bool = False

    @property
    def texts(self) -> tuple[str, ...]:
        return self.stated, self.caption, self.story, self.arguments


class Stance(Enum):
    SO = auto()
    NOT_SO = auto()
    UNCLEAR = auto()


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text)
    return " ".join(re.findall(r"[^\W_]+", normalise(spaced)))


def _undotted(text: str) -> str:
    """Makes AP of A.P. and A-P."""
    return re.sub(r"\b[A-Z](?:[.-][A-Z])+\b\.?", lambda found: re.sub("[.-]", "", found[0]), text)


@lru_cache(maxsize=1024)
def _pattern(phrase: str) -> re.Pattern[str]:
    """A word may be split or plural, as in "cardio-thoracic ratios". An acronym is just itself."""
    words = _words(_undotted(phrase))
    if len(words) <= _LONGEST_ACRONYM:
        return re.compile(rf"\b{words}\b")
    return re.compile(rf"\b{' ?'.join(words.replace(' ', ''))}s?\b")


def has_words(text: str) -> bool:
    return bool(_words(text))


@lru_cache(maxsize=16)
def _pieces(text: str, end: re.Pattern[str]) -> list[str]:
    # A backslash and an n is a line's end in a tool's JSON.
    return [_words(piece) for piece in end.split(_undotted(text).replace("\\n", "\n"))]


def _places(phrase: str, text: str) -> Iterator[re.Match[str]]:
    clauses = _pieces(text, _CLAUSE_END)
    for clause in [" ".join(clauses)] if _CLAUSE_END.search(_undotted(phrase)) else clauses:
        for found in _pattern(phrase).finditer(clause):
            start = found.start()
            if not (
                _DENIED_BEFORE.search(clause, max(0, start - 80), start)
                or _DENIED_AFTER.match(clause, found.end())
            ):
                yield found


def mentioned(phrases: Iterable[str], text: str) -> str:
    """The first phrase that the text has in whole words, and does not deny."""
    return next((phrase for phrase in phrases if any(_places(phrase, text))), "")


def _stance_on(phrases: Sequence[str], image: Image) -> Stance:
    """Whether one of the phrases is true of the image. The curator's own fields outrank all else."""
    if _says(phrases, image.stated) and not _has_other_sort(phrases, image.stated):
        return Stance.SO
    whole = " ; ".join(image.texts)
    if not mentioned(phrases, whole):
        return Stance.NOT_SO
    is_said = (
        _says(phrases, image.caption)
        or _says(phrases, image.arguments)
        or (not image.is_one_of_several and _says(phrases, image.story, is_prose=True))
    )
    return Stance.SO if is_said and not _has_other_sort(phrases, whole) else Stance.UNCLEAR


def _says(phrases: Sequence[str], text: str, *, is_prose: bool = False) -> bool:
    """Whether it says so plainly, and of no other study. In prose, "supine" may be said of the patient."""
    places = [found for phrase in phrases for found in _places(phrase, text)]
    if not places or any(map(_OTHER_STUDY.search, _pieces(text, _CLAUSE_END))):
        return False
    sentences = [
        each for each in _pieces(text, _SENTENCE_END) if any(_pattern(p).search(each) for p in phrases)
    ]
    if any(map(_ELSEWHERE.search, sentences)):
        return False
    for found in places:
        before, after = found.string[max(0, found.start() - 80) : found.start()], found.string[found.end() :]
        if _MAYBE_DENIED_BEFORE.search(before) or _MAYBE_DENIED_AFTER.match(after):
            continue
        if not is_prose or _PICTURE_IS.search(before) or _is_picture_at_hand(before, after):
            return True
    return False


def _is_picture_at_hand(before: str, after: str) -> bool:
    """A film that the history only tells of, as in "she had an AP film in casualty", may be any film."""
    if not (picture := _OF_A_PICTURE.match(after)):
        return False
    rest = after[picture.end() :]
    if _IS_SHOWN.match(rest):
        return True
    if pointing := _THIS.search(before):
        return not _HAPPENED.search(pointing[0])
    return not rest and not _HAPPENED.search(before)


def _has_other_sort(phrases: Sequence[str], text: str) -> bool:
    """Whether it names two views, of which the phrases do not cover both."""
    listed = " ; ".join(phrases)
    for sorts in _SORTS:
        named = [names for names in sorts if mentioned(names, text)]
        if len(named) > 1 and not all(mentioned(names, listed) for names in named):
            return True
    return False


def _may_be(phrase: str, image: Image) -> bool:
    """For a phrase that is not said of the image. Silence leaves a view open, but not "post-operative"."""
    stated, caption = (text.replace(" rather than ", ", not ") for text in (image.stated, image.caption))
    image = image._replace(stated=stated, caption=_ANATOMICAL.sub("", caption))
    ruled_out = [
        _is_denied(view, image) or _stance_on(_rivals(view, row), image) is Stance.SO
        for row in (_PROJECTIONS + _PLANES, _POSITIONS)
        for view in row
        if mentioned(view, phrase)
    ]
    return bool(ruled_out) and not any(ruled_out)


def _rivals(view: tuple[str, ...], row: Sequence[tuple[str, ...]]) -> list[str]:
    return [*(name for other in row if other != view for name in other), *_RULED_OUT_BY.get(view[0], ())]


def _is_denied(view: Sequence[str], image: Image) -> bool:
    text = " ; ".join([image.stated, image.caption, image.arguments])
    clauses = [each for each in _pieces(text, _CLAUSE_END) if any(_pattern(p).search(each) for p in view)]
    return bool(clauses) and not mentioned(view, text) and not any(map(_OTHER_STUDY.search, clauses))


@dataclass(frozen=True)
class Admission:
    # None when a rule applies, but the image is not described well enough to tell.
    is_admissible: bool | None
    reason: str


class MeasurementRule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Its names, as a tool or a result may have them.
    measurement: tuple[Phrase, ...] = Field(min_length=1, max_length=20)
    # The image must be described by one of the first, if there are any, and by none of the second.
    only_on: tuple[Phrase, ...] = Field(default=(), max_length=20)
    not_on: tuple[Phrase, ...] = Field(default=(), max_length=20)

    @model_validator(mode="after")
    def _restricts_something(self) -> Self:
        if not self.only_on and not self.not_on:
            raise ValueError("Say on which images it applies, or on which it does not.")
        return self

    def __str__(self) -> str:
        limits = (("only on", self.only_on), ("not on", self.not_on))
        said = "; ".join(f"{lead} {' or '.join(phrases)}" for lead, phrases in limits if phrases)
        return f"{self.measurement[0]}: {said}"

    def admission(self, images: Sequence[Image]) -> Admission:
        barred = {_stance_on(self.not_on, image) for image in images}
        fitting = {_stance_on(self.only_on, image) for image in images}
        if barred == {Stance.SO}:
            barring = next(filter(None, (mentioned(self.not_on, text) for text in images[0].texts)))
            return Admission(False, f"The image is {barring}. The rule is “{self}”.")
        is_described = any(has_words(text) for image in images for text in image.texts)
        if barred != {Stance.NOT_SO} or len(fitting) > 1 or Stance.UNCLEAR in fitting or not is_described:
            return Admission(None, f"It is not clear what was measured. The rule is “{self}”.")
        if self.only_on and fitting == {Stance.NOT_SO}:
            wanted = " or ".join(self.only_on)
            return Admission(False, f"The image is not stated to be {wanted}. The rule is “{self}”.")
        if open_view := next((each for each in self.not_on for image in images if _may_be(each, image)), ""):
            return Admission(None, f"Nothing says whether the image is {open_view}. The rule is “{self}”.")
        return Admission(True, f"It meets the rule “{self}”.")


def admit(rules: Sequence[MeasurementRule], call: str, images: Sequence[Image]) -> Admission | None:
    """None if no rule is about this call. ``images`` has each image that it may have measured."""
    # Questions exist for the calls that a rule is about, so stored answers rest on this test.
    found = [rule.admission(images) for rule in rules if mentioned(rule.measurement, call)]
    return min(found, key=lambda each: (False, None, True).index(each.is_admissible), default=None)
