"""A case report as sentences under its headings, with its captions, and what it states outright."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

# The field of a record's `extra` that keeps the whole text.
KEPT_REPORT = "case_report"


class Section(StrEnum):
    # Under no heading, or under one that covers the whole course of the case.
    NARRATIVE = "narrative"
    HISTORY = "history"
    FINDINGS = "findings"
    CAPTION = "caption"
    DIAGNOSIS = "diagnosis"
    DIFFERENTIAL = "differential"
    COURSE = "course"
    # About the disease, and not about this patient.
    DISCUSSION = "discussion"
    REFERENCES = "references"


_HEADINGS = {
    Section.NARRATIVE: "case(?: (?:report|presentation|description|summary))?",
    Section.HISTORY: "(?:(?:clinical|patient|case|past medical|medical) )?(?:history|presentation)"
    "|history of present illness|clinical (?:information|details|findings)|chief complaint|indication"
    "|(?:(?:physical|clinical|neurological) )?exam(?:ination)?|patient data",
    Section.FINDINGS: "(?:(?:imaging|image|radiologic(?:al)?|ct|mri?) )?findings|imaging|investigations",
    Section.DIFFERENTIAL: "differentials?(?: diagnos[ie]s)?(?: list)?|ddx",
    Section.DIAGNOSIS: "(?:(?:final|case) )?diagnosis|answer",
    Section.COURSE: "(?:treatment|management|outcome|follow[ -]?up)(?: (?:and|&) (?:follow[ -]?up|outcome))?"
    "|(?:histo)?pathology|histology|diagnosis (?:confirmed )?by|impression|title|figures|figure legends",
    Section.DISCUSSION: "(?:case )?discussion|abstract|background|introduction|conclusions?|key ?words"
    "|(?:teaching|learning) points?",
    Section.REFERENCES: "references|bibliography|acknowledge?ments?|funding|conflicts? of interest",
}
_NAMED = "|".join(f"(?P<{section.name}>{words})" for section, words in _HEADINGS.items())
_HEADING = re.compile(rf"[#* ]{{0,8}}(?:\d\.? )?(?:{_NAMED})\*{{0,2}} ?(?::\*{{0,2}}|$)", re.IGNORECASE)
# Text that was copied from a page often has its headings in the middle of a line.
_RUN_IN = re.compile(rf"(?<=[a-z)\]]\.) (?=[A-Z])(?=(?i:{'|'.join(_HEADINGS.values())}):)")
_FIGURE = r"fig(?:ure)?s?\.?[ _-]?(\d{1,2})(?:[ _-]?\(?([a-z])\)?(?![a-z]))?(?!\d)"
_CAPTION = re.compile(
    r"[#* ]{0,8}(?i:fig(?:ure)?)\.? ?(\d{1,2})(?:([a-zA-Z])| ?\(([a-zA-Z])\)| ([a-z])(?=[:.]))?\*{0,2}"
    r"(?: ?[:.|–—-]\*{0,2}(?!\d)| (?=[A-Z(])|$)"
)
_CITED = re.compile(rf"(?<![a-z]){_FIGURE}", re.IGNORECASE)
_CITATION = re.compile(r" ?[(\[](?:see )?fig(?:ure)?s?\b[^()\[\]]{0,40}[)\]]", re.IGNORECASE)
_BULLET = re.compile(r"(?:[•●▪*–-]|\d{1,2}[.)]) ")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?i:fig|mrs)\.)(?<!\b(?i:figs)\.)(?<!\b(?:vs|Dr|Mr|Ms|St)\.)"
    r"(?<!\b(?:e\.g|i\.e|y\.o)\.) (?=[A-Z0-9\[“\"])"
)
_PATIENT = re.compile(r"\b(?:(?:year|month|week|day)s?[ -]old|y/?o|aged \d+|presented|presents)\b", re.I)
_TEST = (
    r"\b(?:CTA?|MR[IA]?|PET|US|(?i:imaging|scans?|series|resonance|radiographs?|x-rays?|ultraso\w+"
    r"|\w+(?<!electrocardi)ogra(?:ms?|phy)|biopsy|histo(?:patho)?log\w+|pathology))\b"
)
_RESULT = re.compile(
    rf"{_TEST}(?:[^.:]{{0,30}}:|.{{0,200}}\b(?:show|reveal|demonstrat|confirm|prov|disclos|depict|identif"
    r"|detect|there (?:is|was|are|were)|(?:was|were) (?:performed|obtained|done)))"
    rf"|\b(?:seen|found|noted|visible) (?:on|at|by)\b.{{0,30}}{_TEST}"
)
_EARLIER = re.compile(r"\b(?:prior|previous(?:ly)?|(?:years?|months?) (?:ago|earlier|before))\b", re.I)
_CONCLUSION = re.compile(
    r"\b(?:final diagnosis (?:was|is) (?!made|confirmed|established|based|reached|not\b)([^.;]{3,120})"
    r"|(?:an?|the|final) diagnosis of ([^.;,]{3,120}?) was (?:made|confirmed|established)(?! \w+ \w+ ago))",
    re.IGNORECASE,
)


class Sentence(NamedTuple):
    text: str
    section: Section
    # The label of the figure, in a caption.
    figure: str = ""

    @property
    def may_be_history(self) -> bool:
        return self.section in (Section.HISTORY, Section.NARRATIVE)

    @property
    def is_of_the_lesion(self) -> bool:
        """A history's side is that of a symptom, which is often the other one."""
        return not self.may_be_history and self.section not in (Section.DISCUSSION, Section.DIFFERENTIAL)


@dataclass(frozen=True)
class Extract:
    """What a draft takes from a report. All of it is in the report's own words."""

    history: str = ""
    diagnosis: str = ""
    side: str = ""
    region: str = ""
    differential: tuple[str, ...] = ()
    findings: str = ""
    # The names of the fields that were chosen, and that no heading gave.
    by_rules: frozenset[str] = frozenset()
    by_model: frozenset[str] = frozenset()


class Report:
    def __init__(self, text: str) -> None:
        self.text = text
        found = [
            Sentence(sentence, section, figure)
            for section, figure, paragraph in _paragraphs(text)
            if section != Section.REFERENCES
            for sentence in _SENTENCE_END.split(paragraph)
        ]
        self._has_findings = any(each.section == Section.FINDINGS for each in found)
        self.sentences = list(self._with_results_apart(found))

    def _with_results_apart(self, sentences: list[Sentence]) -> Iterator[Sentence]:
        """What the studies showed is for a model to ask for, so the history ends at the first result.

        A heading such as "Case history" may cover the whole course, unless the findings have their own.
        """
        has_patient, has_results = not any(_PATIENT.search(each.text) for each in sentences), False
        for each in sentences:
            if each.section == Section.NARRATIVE or (
                each.section == Section.HISTORY and not self._has_findings
            ):
                has_patient |= each.section == Section.HISTORY or bool(_PATIENT.search(each.text))
                is_result = bool(
                    _RESULT.search(each.text) or _CITED.search(each.text) or _CONCLUSION.search(each.text)
                )
                is_result = is_result and not _EARLIER.search(each.text)
                # A title may read like a result.
                has_results |= is_result and has_patient
                if is_result or has_results:
                    yield each._replace(section=Section.FINDINGS)
                    continue
            yield each

    def under(self, section: Section) -> list[str]:
        return [each.text for each in self.sentences if each.section == section]

    @property
    def opening(self) -> dict[int, str]:
        """All that could be the history, by number. A title and authors come before the patient."""
        found = [(number, each) for number, each in enumerate(self.sentences, 1) if each.may_be_history]
        first = next(
            (n for n, each in found if each.section == Section.HISTORY or _PATIENT.search(each.text)), 0
        )
        return {number: each.text for number, each in found if number >= first}

    @property
    def captions(self) -> dict[str, str]:
        """By label, such as "2" or "2b", in the report's order."""
        labels = dict.fromkeys(each.figure for each in self.sentences if each.figure)
        return {label: " ".join(s.text for s in self.sentences if s.figure == label) for label in labels}

    def citing(self, label: str) -> tuple[str, ...]:
        """The sentences that point to a figure, or to the whole of which it is a part."""
        return tuple(
            each.text
            for each in self.sentences
            if each.is_of_the_lesion
            and not each.figure
            and any(cited in (label, whole_of(label)) for cited in labels_in(each.text))
        )

    def stated(self) -> Extract:
        """What its headings say, and what rules make of its prose."""
        opening = list(self.opening.values())
        is_headed = self._has_findings and opening == self.under(Section.HISTORY)
        diagnosis = " ".join(self.under(Section.DIAGNOSIS))
        conclusions = (_CONCLUSION.search(each.text) for each in self.sentences if each.is_of_the_lesion)
        concluded = {found[1] or found[2] for found in conclusions if found}
        chosen = {
            "history": opening and not is_headed,
            "diagnosis": not diagnosis and len(concluded) == 1,
        }
        return Extract(
            history=as_history(opening),
            diagnosis=min(concluded) if chosen["diagnosis"] else diagnosis,
            differential=tuple(self.under(Section.DIFFERENTIAL)),
            findings=" ".join(self.under(Section.FINDINGS)),
            by_rules=frozenset(name for name, is_chosen in chosen.items() if is_chosen),
        )


def as_history(sentences: list[str]) -> str:
    return _CITATION.sub("", " ".join(each + "." * each[-1].isalnum() for each in sentences))


def labels_in(text: str) -> list[str]:
    return [f"{int(number)}{part.lower()}" for number, part in _CITED.findall(text)]


def whole_of(label: str) -> str:
    return label if label.isdigit() else label[:-1]


def _paragraphs(text: str) -> Iterator[tuple[Section, str, str]]:
    """Lines that were wrapped are joined again. A caption ends with its paragraph."""
    section, figure = Section.NARRATIVE, ""
    held: list[str] = []
    lines = (part for line in text.splitlines() for part in _RUN_IN.split(" ".join(line.split())))
    for line in (*lines, ""):
        is_wrapped = bool(held) and line[:1].islower() and not line.endswith(":")
        is_wrapped = is_wrapped and held[-1][-1] not in ".!?"
        heading = None if is_wrapped else _HEADING.match(line)
        mark = heading or _CAPTION.match(line) or (None if figure else _BULLET.match(line))
        # Each line of a differential is an entry.
        ends = section == Section.DIFFERENTIAL and not figure
        if held and (mark or ends or not line):
            yield Section.CAPTION if figure else section, figure, " ".join(held)
            held, figure = [], ""
        if heading:
            section, figure = Section[str(heading.lastgroup)], ""
        elif mark and mark.re is _CAPTION:
            figure = f"{int(mark[1])}{(mark[2] or mark[3] or mark[4] or '').lower()}"
        if rest := line[mark.end() if mark else 0 :].strip():
            held.append(rest)
