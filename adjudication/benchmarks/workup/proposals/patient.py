"""The patient's age and sex, from the history or else from the source's own fields."""

import re
from typing import NamedTuple

from adjudication.benchmarks.workup.formats.case_sheet import value_of
from adjudication.benchmarks.workup.proposals.source_fields import stated
from adjudication.benchmarks.workup.records import WorkupCase
from scoring.errors import InputError
from scoring.judging.paragraphs import sentences

# From here on an age could identify someone.
_GREAT_AGE = 90
_PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
_ONES = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
_TEENS = [
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
]
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_NUMBERS = {word: n for n, word in enumerate(_ONES + _TEENS, 1)} | {
    word: 10 * n for n, word in enumerate(_TENS, 2)
}
_GAP = r"[\s\u2010-\u2015-]{0,3}"
_NUMBER = (
    rf"\d{{1,3}}(?:[.,]\d)?|(?:{'|'.join(_TENS)})(?:{_GAP}(?:{'|'.join(_ONES)}))?|{'|'.join(_TEENS + _ONES)}"
)
_FEMALE, _MALE = "female|woman|girl|lady|primigravida|multigravida", "male|man|boy|gentleman"
_PERSON = rf"{_FEMALE}|{_MALE}|patient|pt|child|infant|baby|neonate|newborn|toddler|adolescent|teenager"
_UNIT = r"years?|yrs?|y|months?|mos?|mths?|weeks?|wks?|days?"
_AGE = re.compile(
    rf"(?i)(?<![\w.,/])(?:(?P<years>{_NUMBER}){_GAP}years?(?:,| and)?{_GAP})?(?P<number>{_NUMBER}){_GAP}"
    rf"(?:(?P<unit>{_UNIT})\.?{_GAP}(?:old\b|(?=(?:{_PERSON}|(?-i:[MF]))\b))"
    r"|(?P<short>[ym](?=[./])|y)[./ ]?o(?:\b\.?|(?=[mf]\b)))"
    rf"|(?<!\w)(?:aged?:? |(?:{_PERSON}),? (?:of"
    rf"|is) (?=\d+ years))(?P<aged>\d{{1,3}})\b(?: (?P<in>{_UNIT})\b)?"
    rf"|^\W*(?:an? )?(?P<bare>\d{{1,3}})(?= ?/?(?-i:[MF])\b)|^\W*(?:{_FEMALE}|{_MALE}|[MF])[,/ ] ?"
    rf"(?P<after>\d{{1,3}})(?: ?(?P<of>{_UNIT}))?(?=[,.;:]\s|\W*$| with\b)"
)
_RELATIVE = (
    r"(?:grand)?(?:mother|father|parent|son|daughter)|mom|mum|dad|sister|brother|sibling|twin|wife|husband"
    r"|partner|aunt|uncle|cousin|niece|nephew|friend|donor|relative"
)
# The words before and after an age that make it somebody else's, or an earlier one.
_OTHER_BEFORE = re.compile(
    rf"(?i)\b(?:(?:his|her|their|whose|born to|delivered (?:by|to)|at|since|until|from|by|as|when \w+ was"
    rf"|gestational|bone|maternal|has|have)(?: an?| the)?|(?:{_RELATIVE})\b[\s,(]*(?:(?:who|is|was"
    rf"|an?) )*)\s*$"
)
_OTHER_AFTER = re.compile(
    rf"(?i)\W*(?:(?!with|who|and)\w+ )?(?:(?:{_RELATIVE})\b(?! of)|f(?:o?e)t(?:us|al)|gestation|pregnancy"
    r"|history|fracture|infarct|injury|wound|scar|lesion|h(?:a?e)matoma|mass|rash|graft|stent|shunt)"
)
_SEX = re.compile(
    rf"(?i)\b(?:(?P<female>{_FEMALE})|{_MALE})\b(?![- ](?:pattern|made|f(?:o?e)tus|{_RELATIVE}))"
)
_LETTER = re.compile(r"\s*[,/]?\s*(?:[WBAH]|AA)?([MF])\b|([mf])\b")
_PRONOUN = re.compile(r"(?i)\b(?:(she|her)|he|his|him)\b")


class _Told(NamedTuple):
    """What a history says of its patient."""

    age: float | None
    sex: str
    passage: str


def _read(history: str) -> _Told:
    history = history[:2000]
    ages = [*_AGE.finditer(history)]
    others = [
        each
        for each in ages
        if _OTHER_BEFORE.search(history[: each.start()]) or _OTHER_AFTER.match(history, each.end())
    ]
    own = [each for each in ages if each not in others]
    # An age that comes late, after the patient has been introduced, is likely to be of something else.
    found = next((each for each in own if len(sentences(history[: each.start()])) < 3), None)
    if not found:
        first = "".join(sentences(history[: others[0].start()] if others else history)[:1])
        return _Told(None, _sex_in(first, history), first)
    phrase = re.split(r"(?i)\b(?:with|who|whose|present\w*|was|is|and|by)\b", history[found.end() :])[0][:60]
    letter = _LETTER.match(phrase) or re.match(r"\W*([MF])[,/ ]", found[0])
    lead = "".join(sentences(history[: found.end()])[-1:])
    if letter:
        sex = "female" if letter[letter.lastindex or 0] in "Ff" else "male"
    else:
        sex = _sex_in(phrase) or _sex_in(lead, history)
    return _Told(_years(found), sex, " ".join((found[0] + phrase).split()))


def _sex_in(phrase: str, history: str = "") -> str:
    """A pronoun counts only where it can be nobody else's."""
    if found := _SEX.search(re.split(rf"(?i)\b(?:{_RELATIVE}|by|born|with|after)\b", phrase)[0]):
        return "female" if found["female"] else "male"
    if re.search(rf"(?i)\b(?:{_RELATIVE}|born|doctor|physician|{_FEMALE}|{_MALE})\b", history):
        return ""
    sexes = {"female" if each[1] else "male" for each in _PRONOUN.finditer(history)}
    return sexes.pop() if len(sexes) == 1 else ""


def _years(found: re.Match[str]) -> float:
    number = found["number"] or found["aged"] or found["bare"] or found["after"]
    unit = found["unit"] or found["short"] or found["in"] or found["of"] or "y"
    return round(_value(found["years"] or "0") + _value(number) / _PER_YEAR[unit[0].lower()], 3)


def _value(number: str) -> float:
    if number[0].isdigit():
        return float(number.replace(",", "."))
    return sum(_NUMBERS[word] for word in re.findall("|".join(_TENS + _TEENS + _ONES), number.lower()))


def _from_source(case: WorkupCase, field: str) -> tuple[object, str]:
    """Only where all of the source's fields agree. Its age of 0 often stands for unknown."""
    values = {}
    for text in stated(case, {"age": "age, patient age", "sex": "sex, gender, patient sex"}[field]):
        try:
            values[value_of(field, text)] = f"{field.capitalize()}: {text}"
        except InputError:
            continue
    known = [(value, text) for value, text in values.items() if value]
    return known[0] if len(known) == 1 else (None, "")


def with_patient(case: WorkupCase) -> WorkupCase:
    told = _read(case.history)
    age = next(each for each in (case.age, told.age, _from_source(case, "age")[0], "") if each is not None)
    sex = case.sex or told.sex or str(_from_source(case, "sex")[0] or "")
    years = float(age) if isinstance(age, int | float) else None
    if case.age is None and years is not None and years < _GREAT_AGE:
        case = case.model_copy(update={"age": years}).marked("age")
    if sex and not case.sex:
        case = case.model_copy(update={"sex": sex}).marked("sex")
    opening = _opening(years if told.age is None else None, "" if told.sex else sex)
    if opening and case.history and not case.history.startswith(_openings(years, sex)):
        case = case.with_history(opening + case.history).marked("history")
    return case


def following_patient(before: WorkupCase, case: WorkupCase) -> WorkupCase:
    """The words that the history gained follow a corrected age or sex."""
    if case.proposed.get("history") != "rules" or (before.age, before.sex) == (case.age, case.sex):
        return case
    for opening in _openings(before.age, before.sex):
        if case.history.startswith(opening):
            history = case.history.removeprefix(opening)
            told = _read(history)
            opening = _opening(case.age if told.age is None else None, "" if told.sex else case.sex)
            return case.with_history(opening + history)
    return case


def _openings(age: float | None, sex: str) -> tuple[str, ...]:
    return tuple(filter(None, (_opening(age, sex), _opening(age, ""), _opening(None, sex))))


def _opening(age: float | None, sex: str) -> str:
    who = f"{sex} patient" if sex in ("female", "male") else "patient"
    if age is None:
        return "" if who == "patient" else f"{who.capitalize()}. "
    if age >= _GREAT_AGE:
        return f"{who.capitalize()} older than 89. "
    unit = "year" if age >= 2 or age == 1 else "month" if age >= 0.16 else "week" if age >= 0.038 else "day"
    count = int(age) if unit == "year" else round(age * _PER_YEAR[unit[0]])
    return f"{count}-{unit}-old {who}. " if count else f"{who.capitalize()} under a year old. "


def patient_passages(case: WorkupCase) -> dict[str, str]:
    passage = _read(case.history).passage
    sources = {field: _from_source(case, field)[1] for field in ("age", "sex")}
    is_gained = case.proposed.get("history") == "rules"
    found = {field: text if is_gained and text else passage or text for field, text in sources.items()}
    return found | {"history": ", ".join(filter(None, sources.values()))}
