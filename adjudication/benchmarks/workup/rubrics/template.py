"""A template of rubrics: texts with placeholders, under the names that the editor gives its fields."""

import re
from collections.abc import Mapping
from typing import Literal

from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics.right_answers import grade_of_place, may_be_right
from cases.benchmark_types import ProposalContext
from scoring.errors import InputError
from scoring.judging.marking_scheme import examples_in
from scoring.judging.paragraphs import short_diagnosis
from scoring.text import join_parts, normalise

Of = Literal["diagnosis", "location"]
RUBRICS: tuple[Of, ...] = ("diagnosis", "location")
LONGEST = 2000
DEFAULT = {f"{of}_{grade}{part}": "" for of in RUBRICS for grade in "3210" for part in ("", "_examples")} | {
    "diagnosis_3": "{diagnosis}, in any wording.",
    "diagnosis_3_examples": "{diagnosis}",
    "diagnosis_2": "The right disease, with a key qualifier missing.",
    "diagnosis_1": "Another entry of the reference differential.",
    "diagnosis_1_examples": "{differential}",
    "diagnosis_0": "Anything else, or no answer.",
    "location_3": "The side, region and substructure are all right.",
    "location_3_examples": "{site}",
    "location_2": "The side and region are right, without the substructure.",
    "location_2_examples": "{side} | {region}",
    "location_1": "Only the general area is right, or the side is wrong.",
    "location_1_examples": "{other_side} | {region}",
    "location_0": "Somewhere else, or no location.",
}
PLACEHOLDERS = ("diagnosis", "differential", "site", "side", "other_side", "region", "substructure")
_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def label_of(name: str) -> str:
    of, grade, *examples = name.split("_")
    return f"Examples of {of} grade {grade}" if examples else f"{of.capitalize()} grade {grade}"


def checked(texts: Mapping[str, str]) -> dict[str, str]:
    """The whole template. What ``texts`` does not name is as by default."""
    for name, text in texts.items():
        if name not in DEFAULT:
            raise InputError(f"A template has no “{name[:60]}”. It has: {', '.join(DEFAULT)}.")
        if fault := _fault(name, text):
            raise InputError(f"{label_of(name)}: {fault}")
    return DEFAULT | {name: text.replace("\r\n", "\n").strip() for name, text in texts.items()}


def _fault(name: str, text: str) -> str:
    if len(text) > LONGEST:
        return f"write at most {LONGEST} characters."
    of, grade, *are_examples = name.split("_")
    used = _PLACEHOLDER.findall(text)
    if set(used) - set(PLACEHOLDERS) or re.search("[{}]", _PLACEHOLDER.sub("", text)):
        return f"braces are for these placeholders: {', '.join(f'{{{each}}}' for each in PLACEHOLDERS)}."
    listed = {
        each.strip(" .") for each in (text.split(";") if are_examples else examples_in(text, int(grade)))
    }
    right, wrong = ("{diagnosis}", "{differential}") if of == "diagnosis" else ("{site}", "{other_side}")
    if grade != "3" and right in {*listed, text.strip(" .")}:
        return f"{right} is the right answer, which earns 3."
    if grade == "3" and any(wrong in each for each in listed):
        return f"{wrong} is a wrong answer, which cannot earn 3."
    return ""


def from_template(case: WorkupCase, of: Of, context: ProposalContext) -> WorkupCase:
    """With the template in place of that rubric, marked as proposed."""
    texts, values = DEFAULT | dict(context.rubric_template), _values(case, context)
    prose = {}
    examples: dict[str, tuple[str, ...]] = {}
    seen: set[str] = set()

    def is_misplaced(text: str, grade: str) -> bool:
        if grade == "3":
            return False
        if of == "diagnosis":
            return bool(case.diagnosis) and may_be_right(text, case.diagnosis, context.synonyms)
        return bool(case.site.region) and grade_of_place(text, case.site).score == 3

    for grade in "3210":
        name = f"{of}_{grade}"
        text = _prose(texts[name], values)
        if text is None or any(is_misplaced(each, grade) for each in examples_in(text, int(grade))):
            text = _prose(DEFAULT[name], values | {"diagnosis": values["diagnosis"] or ["The reference"]})
        if text:
            prose[grade] = text
        for example in _examples(texts[f"{name}_examples"], values):
            if normalise(example) not in seen and not is_misplaced(example, grade):
                seen.add(normalise(example))
                examples[grade] = (*examples.get(grade, ()), example)
    return case.model_copy(update={f"{of}_rubric": prose, f"{of}_examples": examples}).marked(f"{of}_rubric")


def with_empty_rubrics_filled(case: WorkupCase, context: ProposalContext) -> WorkupCase:
    for of in RUBRICS:
        case = case if case.rubric(of) else from_template(case, of, context)
    return case


def with_gaps_filled(case: WorkupCase, context: ProposalContext) -> WorkupCase:
    """Each empty grade too. A rubric that somebody has begun does not become a proposal."""
    case = with_empty_rubrics_filled(case, context)
    for of in RUBRICS:
        fresh = from_template(case, of, context)
        for part in (f"{of}_rubric", f"{of}_examples"):
            own, offered = getattr(case, part), getattr(fresh, part)
            filled = {grade: value for grade in "3210" if (value := own.get(grade) or offered.get(grade))}
            case = case.model_copy(update={part: filled})
    return case


def following_answer(before: WorkupCase, case: WorkupCase, context: ProposalContext) -> WorkupCase:
    def answers(record: WorkupCase, of: Of) -> object:
        own = (record.diagnosis, record.differential) if of == "diagnosis" else record.site
        # A template may use any placeholder in either rubric. A model's rubric rests on its own answer alone.
        is_templated = case.proposed[f"{of}_rubric"] == "rules"
        return (record.diagnosis, record.differential, record.site) if is_templated else own

    for of in RUBRICS:
        if f"{of}_rubric" in case.proposed and answers(before, of) != answers(case, of):
            case = from_template(case, of, context)
    return case


def _values(case: WorkupCase, context: ProposalContext) -> dict[str, list[str]]:
    site, diagnosis = case.site, case.diagnosis
    side = site.side_wording or (site.side or "").replace("_", " ").capitalize()
    single = {
        "diagnosis": short_diagnosis(diagnosis).rstrip("."),
        "site": join_parts(side, site.region, site.substructure).strip(" |") if site.region else "",
        "other_side": {"left": "Right", "right": "Left"}.get(site.side or "", ""),
        "region": site.region,
        "substructure": site.substructure,
    }
    others = [
        each
        for each in case.differential
        if not (diagnosis and may_be_right(each, diagnosis, context.synonyms))
    ]
    # A site need have no side.
    return {name: [text] * bool(text) for name, text in single.items()} | {
        "side": [side],
        "differential": others,
    }


def _prose(text: str, values: Mapping[str, list[str]]) -> str | None:
    """None if the case lacks something that it names."""
    if not all(values.get(name) for name in _PLACEHOLDER.findall(text)):
        return None
    return _PLACEHOLDER.sub(lambda found: "; ".join(values[found[1]]), text).strip()


def _examples(text: str, values: Mapping[str, list[str]]) -> list[str]:
    found = []
    for pattern in text.split(";"):
        for entry in values["differential"] if "{differential}" in pattern else [""]:
            found.append((_prose(pattern, {**values, "differential": [entry]}) or "").strip(" |"))
    return list(filter(None, found))
