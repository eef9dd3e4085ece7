"""Telling a deck's cases apart, and in each the question from its answer."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from cases.imaging.descriptions import describe
from cases.imaging.slices import Proposal
from cases.teaching.found import LoosePicture, TeachingCase
from cases.teaching.headings import ANSWERS, Sections, heading_of, presents_a_patient
from cases.teaching.slide_pictures import LeftOutError
from cases.teaching.slides import Slide, SlidePicture
from scoring.wording import count_of

_CASE = re.compile(
    r"(?i)(?:(?:teaching|unknown|quiz|bonus|companion) )?"
    r"(?:case|fall|cas|caso|patient) ?(?:#|no\.?|number)? ?"
    r"(\d{1,3}[a-z]?|one|two|three|four|five|six|seven|eight|nine|ten|(?-i:[A-Z]|[IVX]{2,4}))"
    r"\b(?: of \d{1,3})?"
    r"[ :.,|–—-]{0,5}(?:\(?cont(?:inued|'d|d|\.)?\)?$)?"
)
_CLOSING = re.compile(r"(?i)thanks?\b|(any )?questions\W{0,3}$|the end\b|acknowledge?ments?\b")
# A title that goes on with the question. Any other, after the pictures, is taken for the answer.
_GOES_ON = re.compile(
    r"(?i)\?|\b(?:imag\w+|scans?|stud(?:y|ies)|later|earlier|prior|previous|follow|next|more|further|additional"
    r"|cont\w*|same|admission|initial|question|views?|day|labs?|exam\w*)\b"
)


@dataclass
class _Page:
    """A slide, with its text sorted."""

    slide: Slide
    case: str = ""
    # Its title, unless that is a heading or the case's number.
    title: str = ""
    text: Sections = field(default_factory=Sections)
    notes: Sections = field(default_factory=Sections)

    @classmethod
    def of(cls, slide: Slide) -> "_Page":
        page, title, texts = cls(slide), slide.title, list(slide.texts)
        if not title and texts and (_CASE.match(texts[0]) or heading_of(texts[0])):
            title = texts.pop(0)
        if numbered := _CASE.match(title):
            page.case, title = numbered[1].casefold(), title[numbered.end() :].strip()
        titled = Sections()
        under = titled.read(title)
        if under or titled.identifying or presents_a_patient(title):
            page.text = titled
        else:
            page.title = title
        for text in texts:
            # Text boxes are read from the top, so a heading's own box is followed by its text.
            after = page.text.read(f"{text}\n", under)
            under = after if not page.text[after] else under
        for name in ("history", "diagnosis"):
            if name in page.text.lines and not page.text[name]:
                # Its text lies beside a picture, and was taken for a label.
                for picture in slide.pictures:
                    words = [each for each in picture.labels if describe(each) == Proposal()]
                    picture.labels = [each for each in picture.labels if each not in words]
                    page.text.lines[name] += words
        page.notes.read(slide.notes)
        return page

    @property
    def has_history(self) -> bool:
        return bool(self.text["history"] or self.notes["history"]) or presents_a_patient(self.text[""])

    @property
    def diagnosis(self) -> str:
        return (self.text["diagnosis"] or self.notes["diagnosis"]).casefold()

    @property
    def answers(self) -> set[str]:
        return ANSWERS & self.text.lines.keys()

    @property
    def has_a_telling_title(self) -> bool:
        return bool(self.title) and not _GOES_ON.search(self.title) and describe(self.title) == Proposal()


def cases_in(slides: list[Slide], name: str) -> Iterator[TeachingCase]:
    """``name`` goes before each place, where there are several decks."""
    _drop_logos(slides)
    pages = [_Page.of(slide) for slide in slides if not _CLOSING.match(slide.title)]
    for group in _numbered(pages) if any(page.case for page in pages) else _unnumbered(pages):
        if any(page.slide.pictures or page.has_history or page.diagnosis for page in group):
            yield _case(group, name)


def _drop_logos(slides: list[Slide]) -> None:
    seen = Counter((each.file, each.look) for slide in slides for each in slide.pictures)
    for slide in slides:
        slide.pictures = [
            each for each in slide.pictures if seen[each.file, each.look] <= max(5, len(slides) / 2)
        ]


def _numbered(pages: list[_Page]) -> list[list[_Page]]:
    """A quiz may give all its questions, and then all their answers."""
    groups: list[list[_Page]] = []
    latest: dict[str, list[_Page]] = {}
    current: list[_Page] = []
    for page in pages:
        lines = (line.strip() for text in page.slide.texts for line in text.split("\n"))
        listed = [found for line in lines if (found := _CASE.match(line))]
        if not page.case and len(listed) > 1:
            for found in listed if "diagnosis" in page.answers else ():
                answer = _Page(Slide(page.slide.number))
                answer.text.read(found.string[found.end() :], "diagnosis")
                latest.get(found[1].casefold(), []).append(answer)
            current = []
            continue
        if page.case and latest.get(page.case) is not current:
            current = latest.get(page.case, [])
            if not current or page.has_history or any(each.diagnosis for each in current):
                groups.append(current := [])
                latest[page.case] = current
        elif not page.case and page.slide.starts_section and not (page.answers or page.slide.pictures):
            current = current if page.has_history else []
        elif not page.case and _is_another(page, current) and any(each.diagnosis for each in current):
            groups.append(current := [])
        current.append(page)
    return groups


def _unnumbered(pages: list[_Page]) -> list[list[_Page]]:
    if pages and pages[0].slide.is_title and not (pages[0].has_history or pages[0].diagnosis):
        pages = pages[1:]
    is_told = any(page.has_history or page.diagnosis or page.slide.starts_section for page in pages)
    groups: list[list[_Page]] = [[]]
    for page in pages:
        is_break = (page.slide.starts_section or page.slide.is_title) and not (
            page.answers and not page.has_history
        )
        if is_break or _is_another(page, groups[-1]) or (page.has_a_telling_title and not is_told):
            groups.append([])
        groups[-1].append(page)
    return groups


def _is_another(page: _Page, before: list[_Page]) -> bool:
    if page.has_history and any(each.diagnosis or each.slide.pictures for each in before):
        told = {each.text["history"] or each.text[""] for each in before if each.has_history}
        is_repeated = (page.text["history"] or page.text[""]) in told - {""}
        # A discussion may well speak of a 40-year-old.
        return not is_repeated and bool(told or any(each.diagnosis for each in before))
    known = [each.diagnosis for each in before if each.diagnosis]
    is_other = bool(known and page.diagnosis) and not any(each in page.diagnosis for each in known)
    return is_other and bool(page.slide.pictures)


def _case(pages: list[_Page], name: str) -> TeachingCase:
    first, last = pages[0].slide.number, pages[-1].slide.number
    place = f"{name}slide {first}" if first == last else f"{name}slides {first} to {last}"
    sections, notes, warnings = Sections(), Sections(), []
    asked: list[tuple[_Page, SlidePicture]] = []
    answering: list[tuple[_Page, SlidePicture]] = []
    is_answered = False
    for page in pages:
        holds_all = page is pages[0] or (page.has_history and not is_answered)
        is_answered |= bool(page.answers) or (bool(asked) and page.has_a_telling_title)
        (answering if is_answered and not holds_all else asked).extend(
            (page, each) for each in page.slide.pictures
        )
        if is_answered and not holds_all:
            # Whatever is said from here on may rest on the answer.
            for field_name in ("", "history"):
                page.text.lines["notes"] += page.text.lines.pop(field_name, [])
            page.text.lines["findings"] += [label for each in page.slide.pictures for label in each.labels]
        if page.has_a_telling_title:
            page.text.lines["notes" if sections["title"] else "title"].insert(0, page.title)
        sections.add(page.text)
        notes.add(page.notes)
        warnings += page.slide.warnings
    notes.lines["notes"] += notes.lines.pop("", [])
    for field_name in ("history", "diagnosis"):
        if sections[field_name]:
            notes.lines["notes"] += notes.lines.pop(field_name, [])
    sections.add(notes)
    if sections.identifying:
        warnings.append(f"left out {count_of(sections.identifying, 'line')} that may identify the patient.")
    if not asked:
        # Many decks show a case's pictures first under the heading of its findings.
        asked = [(page, each) for page, each in answering if page.answers == {"findings"}]
    files = {each.file for _, each in asked}
    if withheld := len({each.file for _, each in answering} - files):
        warnings.append(
            f"left out {count_of(withheld, 'picture')} on the answer's slides. "
            "If one is evidence, paste it into the draft."
        )
    case = TeachingCase(place[0].upper() + place[1:], sections.fields(), sorted(files), warnings=warnings)
    _add_pictures(case, asked)
    return case


def _add_pictures(case: TeachingCase, asked: list[tuple[_Page, SlidePicture]]) -> None:
    first_on: dict[str, _Page] = {}
    pixels: set[str] = set()
    for page, picture in asked:
        # Shown again under an arrow, it may be cropped to the lesion.
        if first_on.setdefault(picture.file, page) is not page and picture.is_pointed_at:
            continue
        try:
            file = picture.shown()
        except LeftOutError as error:
            case.warnings.append(f"left out a picture {error}.")
            continue
        if file.pixels not in pixels:
            pixels.add(file.pixels)
            heading = "" if page.has_a_telling_title else page.title
            case.pictures.append(LoosePicture(file, "\n".join(picture.labels), heading))
