"""What a check is, and what it reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cases.vocabulary import Span
from scoring.digests import digest


@dataclass(frozen=True)
class Finding:
    check: str
    title: str
    message: str
    # Changes with the offending content, so that a waiver lapses.
    fingerprint: str
    blocks: bool = False
    can_be_waived: bool = True
    waived: str = ""
    redactable: bool = False
    # The places in the history that a redaction replaces.
    spans: tuple[Span, ...] = ()
    # Where it is put right, such as "history", "u2" or "u2.need", and the words to look for there.
    place: str = ""
    quote: str = ""
    # How often those words stand there before the ones that are meant.
    skip: int = 0
    # A watermark or credit line, which can be waived for the whole project.
    is_mark: bool = False
    # It is about an earlier revision, and so about nothing that a new release has.
    is_past: bool = False


@dataclass(frozen=True)
class Check:
    # As in the JSON. Stored waivers rest on it.
    name: str
    title: str
    # It takes a case's record. A check that needs the rest of the project has none.
    find: Callable[..., Iterable[Finding]] | None = None
    # The protocol's settings that `find` also takes, by name.
    settings: tuple[str, ...] = ()
    # Whether `find` also takes the project's `synonyms` of diseases.
    takes_synonyms: bool = False
    # Whether a new finding stops the editor from opening or revising the case.
    blocks: bool = False
    can_be_waived: bool = True
    # Whether it compares the rubrics with the case's own answer, which gold may since have overruled.
    is_of_rubrics: bool = False

    def finding(
        self,
        message: str,
        *facts: object,
        is_advice: bool = False,
        redactable: bool = False,
        spans: tuple[Span, ...] = (),
        place: str = "",
        quote: str = "",
        skip: int = 0,
    ) -> Finding:
        """``facts`` are the offending content. Stored waivers are found by their hash."""
        return Finding(
            self.name,
            self.title,
            message,
            digest(self.name, *facts),
            blocks=self.blocks and not is_advice,
            can_be_waived=self.can_be_waived,
            redactable=redactable,
            spans=spans,
            place=place,
            quote=quote,
            skip=skip,
        )
