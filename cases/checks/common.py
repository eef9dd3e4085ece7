"""The checks that every kind of case gets, and running them with the kind's own."""

from collections.abc import Iterator

from cases.benchmark_types import BenchmarkType, benchmark_types
from cases.checks.duplicates import SAME_CONTENT, SAME_HISTORY, SAME_IMAGE
from cases.checks.findings import Check, Finding
from cases.checks.leaks import LEAK
from cases.checks.passages import KEPT_HISTORY, all_passages
from cases.identifiers.text import DATE, NAME, likely_identifiers
from cases.records import BaseCase
from cases.vocabulary import Span
from scoring.protocol import ProtocolSettings
from scoring.terms.synonyms import NO_SYNONYMS, Synonyms
from scoring.text import normalise
from scoring.text_tables import has_short_header
from scoring.wording import count_of, some_of

# A citation has authors, dates and numbers of its own.
_IN_A_CITATION = (NAME, DATE)
_OF_THINGS = ("site", " rubric", ".options")


def checks_of(*kinds: BenchmarkType) -> dict[str, Check]:
    """By name, the serious ones first. A kind's check takes the place of a common one of that name."""
    own = {check.name: check for kind in kinds for check in kind.checks}
    first = [check.name for check in (LEAK, IDENTIFIER, BURNED_IN)]
    checks = _COMMON | own
    return {name: checks[name] for name in (*first, *(name for name in own if name not in _COMMON), *_COMMON)}


def check_titles() -> dict[str, str]:
    """Of every kind's checks, since a report counts them all."""
    return {name: check.title for name, check in checks_of(*benchmark_types()).items()}


def own_findings(
    record: BaseCase, settings: ProtocolSettings, synonyms: Synonyms = NO_SYNONYMS
) -> list[Finding]:
    """Those that need no other case."""

    def taken_by(check: Check) -> dict[str, object]:
        taken = {name: getattr(settings, name) for name in check.settings}
        return taken | {"synonyms": synonyms} if check.takes_synonyms else taken

    checks = checks_of(record.benchmark).values()
    return [finding for check in checks if check.find for finding in check.find(record, **taken_by(check))]


def identifiers(record: BaseCase) -> Iterator[Finding]:
    in_history: set[str] = set()
    diseases = normalise(" ".join(record.diseases())).replace("-", " ")
    for passage in all_passages(record):
        by_wording: dict[tuple[str, str], list[Span]] = {}
        for each in likely_identifiers(passage.text):
            if each.is_guessed and (passage.id.endswith(_OF_THINGS) or normalise(each.waived_as) in diseases):
                continue
            by_wording.setdefault((each.what, each.waived_as), []).append(each.span)
        for (what, waived_as), spans in by_wording.items():
            longest = max(spans, key=lambda span: span[1] - span[0])
            wording = passage.text[slice(*longest)]
            if passage.id == "history":
                in_history.add(wording)
            is_repeat = passage.id == KEPT_HISTORY and wording in in_history
            if is_repeat or (passage.id == "source" and what in _IN_A_CITATION):
                continue
            redactable = passage.id in ("history", KEPT_HISTORY)
            remedy = "Redact it" if redactable else "Remove it"
            yield IDENTIFIER.finding(
                f"“{wording}” in {passage.place} looks like {what}, which could identify someone. {remedy}.",
                passage.id,
                normalise(waived_as),
                redactable=redactable,
                spans=tuple(spans) if passage.id == "history" else (),
                place=passage.id,
                quote=wording,
                skip=passage.repeats_before(wording, longest),
            )
    if record.age is not None and record.age >= 90:
        message = f"The age is {record.age:g}, and an age over 89 could identify someone. Leave it empty."
        yield IDENTIFIER.finding(message, "age", record.age, place="age")


def missing_images(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if absent := [picture.name for picture in unit.pictures if not picture.sha256]:
            message = f"{unit.key} lacks {count_of(len(absent), 'image')}: {some_of(absent)}. Add the files."
            yield MISSING_IMAGES.finding(message, unit.id, absent, place=unit.id)
        elif unit.shown_stack and not unit.pictures:
            message = f"{unit.key} has no key image, so a model would get nothing. Open it, and pick one."
            yield MISSING_IMAGES.finding(message, unit.id, place=unit.id)
        elif not (unit.pictures or unit.stack or unit.text.strip()):
            message = f"{unit.key} has neither images nor text. Add them, or remove it."
            yield MISSING_IMAGES.finding(message, unit.id, place=unit.id)


def shifted_headers(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if has_short_header(unit.text):
            message = (
                f"The first row of {unit.key} has fewer cells than the others, so its headers may stand over "
                "the wrong columns. Paste the table again, or give each column a header."
            )
            yield SHORT_HEADER.finding(message, unit.id, unit.text, place=f"{unit.id}.text")


def _unconfirmed_images(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if unit.stack and unit.unconfirmed:
            message = (
                f"{unit.key} may show an identifier, because {unit.unconfirmed}. "
                "Open it in the editor, black out any text that identifies, and confirm it."
            )
            yield UNCONFIRMED.finding(message, unit.id, unit.stack.pixels, place=unit.id)


def _unplaced_series(record: BaseCase) -> Iterator[Finding]:
    for unit in record.evidence:
        if unit.is_unplaced:
            message = (
                f"No date places {unit.key} among the case’s other studies, so it may be a follow-up. "
                "No model, agent or doctor gets it until you set its time point."
            )
            yield UNPLACED_SERIES.finding(message, unit.id, place=unit.id)


def _proposed_units(record: BaseCase) -> Iterator[Finding]:
    if proposed := [unit for unit in record.evidence if unit.proposed]:
        keys = some_of([unit.key for unit in proposed])
        message = f"Described from the files or captions: {keys}. Confirm or correct that."
        yield PROPOSED.finding(
            message,
            [(unit.id, unit.description()) for unit in proposed],
            place=proposed[0].id,
        )
    if unpicked := [unit for unit in record.evidence if unit.awaits_key_image]:
        message = (
            f"A model would get just the middle frame of {some_of([unit.key for unit in unpicked])}. "
            "Open the stack, and pick the key images."
        )
        yield PROPOSED.finding(message, [unit.all_pixels for unit in unpicked], place=unpicked[0].id)


def _missing_licence(record: BaseCase) -> Iterator[Finding]:
    if not record.licence.strip():
        message = "No licence is given, so nobody can tell whether the case may be shared. Add it."
        yield MISSING_LICENCE.finding(message, record.source, place="licence")


def _missing_parts(record: BaseCase) -> Iterator[Finding]:
    return (INCOMPLETE.finding(message, id_, place=id_) for id_, message in record.own_lacks().items())


IDENTIFIER = Check("identifier", "Likely identifier", identifiers, blocks=True)
BURNED_IN = Check("burned_in_text", "Text in an image")
MISSING_IMAGES = Check("missing_images", "Missing images", missing_images)
# Images are confirmed by looking at them.
UNCONFIRMED = Check(
    "unconfirmed_images", "Images not checked for text", _unconfirmed_images, blocks=True, can_be_waived=False
)
UNPLACED_SERIES = Check(
    "unplaced_series", "Time point not set", _unplaced_series, blocks=True, can_be_waived=False
)
OUTDATED_SERIES = Check("outdated_series", "Series to import again")
PROPOSED = Check("proposed", "Description to confirm", _proposed_units)
MISSING_LICENCE = Check("missing_licence", "Missing licence", _missing_licence)
# What is incomplete cannot be read.
INCOMPLETE = Check(
    "incomplete", "Question or reference incomplete", _missing_parts, blocks=True, can_be_waived=False
)
SHORT_HEADER = Check("short_header", "Headers may be shifted", shifted_headers)

_COMMON = {
    check.name: check
    for check in (
        *(
            LEAK,
            IDENTIFIER,
            BURNED_IN,
            MISSING_IMAGES,
            UNCONFIRMED,
            UNPLACED_SERIES,
            OUTDATED_SERIES,
            PROPOSED,
        ),
        *(MISSING_LICENCE, SAME_IMAGE, SAME_HISTORY, SAME_CONTENT, INCOMPLETE, SHORT_HEADER),
    )
}
