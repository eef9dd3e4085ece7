"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum

from cases.vocabulary import Span
from scoring.digests import digest


class Check(StrEnum):
    LEAK = "leak"
    IDENTIFIER = "identifier"
    BURNED_IN = "burned_in_text"
    NO_ESSENTIAL = "no_essential"
    UNREQUESTABLE = "unrequestable"
    OVER_BUDGET = "over_budget"
    INDISTINGUISHABLE = "indistinguishable"
    SIDE = "side"
    MISSING_IMAGES = "missing_images"
    UNCONFIRMED = "unconfirmed_images"
    PROPOSED = "proposed"
    MISSING_LICENCE = "missing_licence"
    SAME_IMAGE = "same_image"
    SAME_HISTORY = "same_history"
    SAME_CONTENT = "same_content"
    INCOMPLETE = "incomplete"
    NO_KEY = "no_key"
    UNSUPPORTED = "unsupported"
    REPEATED = "repeated"
    CITATION = "citation"
    SHORT_HEADER = "short_header"
    OUTDATED_SERIES = "outdated_series"


TITLES: dict[str, str] = {
    Check.LEAK: "Diagnosis given away",
    Check.IDENTIFIER: "Likely identifier",
    Check.BURNED_IN: "Text in an image",
    Check.NO_ESSENTIAL: "No essential unit",
    Check.UNREQUESTABLE: "Essential unit out of reach",
    Check.OVER_BUDGET: "Over the budget",
    Check.INDISTINGUISHABLE: "Units described alike",
    Check.SIDE: "Side contradicted",
    Check.MISSING_IMAGES: "Missing images",
    Check.UNCONFIRMED: "Images not checked for text",
    Check.OUTDATED_SERIES: "Series to import again",
    Check.PROPOSED: "Taken from the files",
    Check.MISSING_LICENCE: "Missing licence",
    Check.SAME_IMAGE: "Image in another case",
    Check.SAME_HISTORY: "History in another case",
    Check.SAME_CONTENT: "Questions or findings in another case",
    Check.INCOMPLETE: "Question or reference incomplete",
    Check.NO_KEY: "No key or answer",
    Check.UNSUPPORTED: "Diagnosis with no finding",
    Check.REPEATED: "Option or diagnosis given twice",
    Check.CITATION: "Cited figure not shown",
    Check.SHORT_HEADER: "Headers may be shifted",
}


@dataclass(frozen=True)
class Finding:
    check: str
    message: str
    # Changes with the offending content, so that a waiver lapses.
    fingerprint: str
    blocks: bool = False
    redactable: bool = False
    waived: str = ""
    # The places in the history that a redaction replaces.
    spans: tuple[Span, ...] = ()
    # Where it is put right, such as "history", "u2" or "u2.need", and the words to look for there.
    place: str = ""
    quote: str = ""
    # A watermark or credit line, which can be waived for the whole project.
    is_mark: bool = False
    # It is about an earlier revision, and so about nothing that a new release has.
    is_past: bool = False

    @property
    def title(self) -> str:
        return TITLES[self.check]

    @property
    def can_be_waived(self) -> bool:
        """Images are confirmed by looking at them, and what is incomplete cannot be read."""
        return self.check not in (Check.UNCONFIRMED, Check.INCOMPLETE)


def finding(
    check: Check,
    message: str,
    *facts: object,
    redactable: bool = False,
    spans: tuple[Span, ...] = (),
    place: str = "",
    quote: str = "",
) -> Finding:
    """``facts`` are the offending content. Stored waivers are found by their hash."""
    blocks = check in (Check.LEAK, Check.IDENTIFIER, Check.UNCONFIRMED, Check.INCOMPLETE, Check.NO_KEY)
    return Finding(
        check.value,
        message,
        digest(check.value, *facts),
        blocks,
        redactable,
        spans=spans,
        place=place,
        quote=quote,
    )
