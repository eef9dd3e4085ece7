"""Sorting a teaching case's text by its headings. What has none is kept as notes, out of a model's sight."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from cases.identifiers.field_titles import Holds, held_under

_HEADINGS = {
    "history": "history, clinical history, patient history, case history, brief history, hx, clinical hx, "
    "presentation, clinical presentation, case presentation, patient presentation, clinical, "
    "clinical details, clinical information, clinical info, clinical data, clinical summary, "
    "clinical scenario, indication, indications, chief complaint, presenting complaint, "
    "history of present illness, "
    "history of presenting complaint, hpi, vignette, reason for exam, reason for study, anamnese, anamnesis",
    "diagnosis": "diagnosis, final diagnosis, correct diagnosis, case diagnosis, the diagnosis, dx, "
    "final dx, answer, answers, the answer, solution, diagnose, diagnostico, diagnóstico",
    "findings": "findings, imaging findings, image findings, radiological findings, radiologic findings, "
    "radiology findings, key findings, ct findings, mri findings, mr findings, report, impression, "
    "interpretation, description, befund",
    # Over pictures it is no answer yet.
    "imaging": "imaging, images, radiology, figures, captions, technique",
    "differential": "differential, differentials, differential diagnosis, differential diagnoses, ddx, dd, "
    "differential considerations, differential diagnosis list, differentialdiagnose",
    "discussion": "discussion, case discussion, teaching point, teaching points, learning point, "
    "learning points, key points, take home points, take home message, take home messages, pearls, comment, "
    "comments, explanation, summary, conclusion, conclusions, treatment, management, outcome, diskussion",
    "proved_by": "pathology, histology, histopathology, biopsy, proof, diagnosis confirmed by, confirmed by",
    "title": "title, case title",
    "age": "age",
    "sex": "sex, gender",
    "source": "source",
    "licence": "licence, license",
    "notes": "notes, references, reference, further reading",
}
_FIELD_OF = {heading: name for name, headings in _HEADINGS.items() for heading in headings.split(", ")}
_ONE_LINE = ("title", "age", "sex", "source", "licence")
_IDENTIFYING = (Holds.IDENTITY, Holds.CONTACT, Holds.PATIENTS_DATE, Holds.PATIENTS_CODE, Holds.PERHAPS_A_NAME)
ANSWERS = {"diagnosis", "findings", "differential", "discussion", "proved_by"}
# These go on with a history, and keep their label.
_OF_A_HISTORY = re.compile(
    r"(past )?(medical|surgical|family|social|drug) history|pmh?x?|(physical |clinical |on )?exam(ination)?"
    r"|labs?|laboratory( (results|findings|tests|data))?|bloods|medications?|symptoms|vitals|vital signs"
    r"|(clinical|examination|physical) findings|demographics"
)
_MARKUP = re.compile(
    r"\*\*|__|!\[[^\]\n]{0,300}\]\([^)\n]{0,500}\)|^ {0,8}[-=_*]{3,200} {0,8}$", re.MULTILINE
)
_LEADER = re.compile(r"(?:#{1,6}|[-*•]|\d{1,2}[.)]) {0,4}")
_LABELLED = re.compile(r"([^:：\t]{1,40}?)(?: ?[:：\t]| [-–—=] )(.*)", re.DOTALL)
_RUN_ON = re.compile(r"(?<=[.;]) (?=([A-Z][A-Za-z ]{1,30}):)")
_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n")
_PRESENTS = re.compile(
    r"(?i)\b\d{1,3}[- ]?(?:(?:year|yr|month|week|day)s?[- ]old|y/?o|y\.o|yof|yom)\b"
    r"|\bpresent(?:s|ed|ing) with\b|(?-i:^\d{1,3} ?[MF]\b|^[MF] ?[,/]? ?\d{1,3}\b)"
    r"|\b(?:man|woman|male|female|boy|girl),? (?:aged )?\d{1,3}\b"
)
_REVEALS = re.compile(
    r"(?i)\b(?:show(?:s|ed|n|ing)?|demonstrat\w+|reveal\w*|diagnos\w+|dx|consistent with|in keeping with"
    r"|suggest\w+|biops\w+|histolog\w+|patholog\w+|confirm\w+|prove[dn]|found to|turned out|answer|enhanc\w+"
    r"|h(?:yper|ypo)(?:intens|dens|echo)\w+)\b"
)


def heading_of(words: str) -> str:
    """The field that a heading or a file's name stands for. A question, such as "Diagnosis?", is none."""
    plain = " ".join(re.sub(r"[-_/&.:*#]|\band\b", " ", words.casefold()).split())
    first, _, second = plain.partition(" ")
    # As in "Findings and diagnosis", or "History / presentation".
    both = {first, second} <= _FIELD_OF.keys() and _FIELD_OF[first] in ANSWERS | {_FIELD_OF[second]}
    return _FIELD_OF.get(plain) or (_FIELD_OF[first] if both else "")


def presents_a_patient(text: str) -> bool:
    return bool(_PRESENTS.search(text))


def before_the_answer(text: str) -> tuple[str, str]:
    """Split at the first sentence that tells what was found."""
    if not (found := _REVEALS.search(text)):
        return text, ""
    start = max((end.end() for end in _SENTENCE_END.finditer(text, 0, found.start())), default=0)
    return text[:start].strip(), text[start:].strip()


@dataclass
class Sections:
    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # Lines such as "MRN: 1234567", which are not kept.
    identifying: int = 0

    def __getitem__(self, name: str) -> str:
        return re.sub(r"\n{3,}", "\n\n", "\n".join(self.lines.get(name, ()))).strip()

    def add(self, other: "Sections") -> None:
        for name in list(other.lines):
            if other[name] not in self[name]:
                self.lines[name].append(other[name])
        self.identifying += other.identifying

    def read(self, text: str, under: str = "") -> str:
        """``under`` is the field at its start, and that at its end is returned. "" is for no heading."""
        for line in _lines_of(text):
            bare = _LEADER.sub("", line, 1) if _LEADER.match(line) else line
            label, rest = found.groups() if (found := _LABELLED.match(bare)) else (bare, "")
            label, rest = label.strip(), rest.strip()
            if name := heading_of(label):
                self.lines[name].append(rest)
                under = "" if name in _ONE_LINE and rest else name
            elif rest and held_under(label) in _IDENTIFYING and not presents_a_patient(rest):
                self.identifying += 1
            elif _OF_A_HISTORY.fullmatch(label.casefold()) and under not in ANSWERS:
                self.lines[under := "history"].append(bare)
            else:
                is_label = (
                    found and bare[len(label) :].lstrip().startswith((":", "：")) and len(label.split()) < 4
                )
                is_heading = line.startswith("#") or (is_label and not rest[:1].isdigit())
                if is_heading and under in ("history", "diagnosis") and self.lines.get(under, [""]) != [""]:
                    under = "notes"
                self.lines[under].append(bare if line.startswith("#") else line)
                under = "" if under in _ONE_LINE and line else under
        return under

    def fields(self) -> dict[str, str]:
        """Text without a heading is under "notes". What may be a history in it is under "opening" too."""
        found = {name: self[name] for name in _HEADINGS}
        first, gap, later = found["history"].partition("\n\n")
        later, told = before_the_answer(later)
        found["history"] = f"{first}{gap}{later}".strip()
        found["findings"] = "\n\n".join(filter(None, (found.pop("imaging"), found["findings"])))
        found["notes"] = "\n\n".join(filter(None, (self[""], told, found["notes"])))
        paragraphs = (each.strip() for each in self[""].split("\n\n"))
        opening = next(filter(presents_a_patient, paragraphs), "").split("\n")
        # A line above it is a title, which often is the diagnosis.
        start = next((at for at, line in enumerate(opening) if presents_a_patient(line)), 0)
        found["opening"] = before_the_answer("\n".join(opening[start:]))[0]
        return {name: text for name, text in found.items() if text}


def _lines_of(text: str) -> Iterator[str]:
    def broken(gap: re.Match[str]) -> str:
        return "\n" if heading_of(gap[1]) else " "

    text = "\n".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\xa0", " ").splitlines())
    return (line.strip() for line in _RUN_ON.sub(broken, _MARKUP.sub("", text)).split("\n"))
