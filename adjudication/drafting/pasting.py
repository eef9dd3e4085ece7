"""Taking a report in. Its draft is stored by rules before any model is asked, so no fault of one loses it.

The draft is also the only place that holds the text, which keeps it within a purge's reach.
"""

import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from adjudication.drafting.report import KEPT_REPORT, Extract, Report, labels_in, whole_of
from cases.arriving import Arriving, Sources, store_drafts
from cases.checks.redaction import anonymous
from cases.evidence import Evidence, Picture
from cases.formats.pictures import MAX_BYTES, PictureFile, clean_picture
from cases.identifiers.text import identifier_spans
from cases.imaging.descriptions import group_pictures
from cases.models import Draft
from cases.pictures import delete_unused, images_in, store_picture
from cases.records import BaseCase
from cases.revisions import benchmark_of
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import writing
from scoring.errors import InputError
from scoring.text import UNSTORABLE
from scoring.wording import count_of, some_of

LONGEST_REPORT = 60_000
MOST_PICTURES = 60
_LABEL = re.compile(r"(?:fig(?:ure)?\.? ?)?(\d{1,2}) ?([a-z]?)", re.IGNORECASE)


class IdentifiersFoundError(InputError):
    def __init__(self, found: list[tuple[str, str]]) -> None:
        listed = some_of([f"“{wording}” ({what})" for wording, what in found], 20)
        super().__init__(
            f"Nothing was sent or stored, since the report may identify someone: {listed}. "
            "Reword the report, have these redacted, or keep any that identifies nobody."
        )
        self.found = found


class PastedPicture(NamedTuple):
    file: PictureFile
    # Such as "2" or "2b". Empty where neither the curator nor the file's name says.
    label: str


class Pasted(NamedTuple):
    # None if the report has been accepted as a case already.
    draft: int | None
    key: str
    # A keyed hash of the text.
    identity: str
    is_new: bool
    warnings: list[str]
    # Keyed hashes of the wordings that identify nobody, as the curator has said.
    kept: Sequence[str] = ()


def pasted_pictures(files: Sequence[Any], labels: Sequence[str] = ()) -> list[PastedPicture]:
    """``files`` are open, and have names. ``labels`` are their figures, in the same order."""
    if len(files) > MOST_PICTURES:
        raise InputError(f"A report may have {MOST_PICTURES} pictures at most. Add the rest in the editor.")
    if labels and len(labels) != len(files):
        raise InputError("Give one figure for each picture, or none at all.")
    pictures = []
    for number, file in enumerate(files, 1):
        given = labels[number - 1].strip() if labels else ""
        if given and not _LABEL.fullmatch(given):
            raise InputError(f"Give the figure of picture {number} as a number, such as 2 or 2b.")
        name = re.split(r"[\\/]", file.name or "")[-1].rpartition(".")[0]
        found = _LABEL.fullmatch(given or name)
        label = f"{int(found[1])}{found[2].lower()}" if found else next(iter(labels_in(name)), "")
        pictures.append(PastedPicture(clean_picture(file.read(MAX_BYTES + 1), f"Picture {number}"), label))
    return pictures


def _hashed(project: Project, text: str) -> str:
    return Sources(project.slug).hashed(" ".join(text.split()))


def cleared(project: Project, text: str, *, redact: bool = False, kept: Collection[str] = ()) -> str:
    """The text as it may be stored and sent. ``kept`` is as in `Pasted`."""

    def is_kept(wording: str) -> bool:
        return _hashed(project, wording) in kept

    if len(text) > LONGEST_REPORT:
        raise InputError(f"A report may have {LONGEST_REPORT:,} characters. Leave out its references.")
    text = purged_texts(project).cleaned("\n".join(UNSTORABLE.sub("", text).splitlines()).strip())
    if not Report(text).sentences:
        raise InputError("Paste the text of the report.")
    text = _with_names_whole(text)
    if redact:
        text = anonymous(text, is_kept)
    # Wrapping can part a name from its title, and a model gets the lines joined.
    for form in (text, joined := _joined(text)):
        likely = {form[slice(*span)]: what for what, span in identifier_spans(form)}
        if found := [(wording, what) for wording, what in likely.items() if not is_kept(wording)]:
            if redact and (again := anonymous(joined, is_kept)) != text:
                return cleared(project, again, kept=kept)
            raise IdentifiersFoundError(found)
    return text


def _joined(text: str) -> str:
    return "\n".join(" ".join(each.split()) for each in text.split("\n\n"))


def _with_names_whole(text: str) -> str:
    """Each on one line. Once its first half is redacted, nothing shows the second to be a name."""
    joined = _joined(text)
    for wording in sorted({joined[slice(*span)] for _, span in identifier_spans(joined)}):
        spread = r"\s+".join(map(re.escape, wording.split()))
        text = re.sub(spread, lambda found: " ".join(found[0].split()), text)
    return text


def record_of(project: Project, report: Report, extract: Extract) -> BaseCase:
    record = benchmark_of(project).require("A pasted report", lambda each: each.from_report)(extract)
    record = record.marked(*sorted(extract.by_rules)).marked(*sorted(extract.by_model), by="model")
    return record.model_copy(update={"extra": record.extra | {KEPT_REPORT: report.text}})


def paste(
    project: Project,
    text: str,
    pictures: Sequence[PastedPicture],
    *,
    redact: bool,
    by: Member | None,
    keep: Sequence[str] = (),
) -> Pasted:
    """``keep`` has the wordings that only look like identifiers."""
    purges, kept = audit.purge_count(project), {_hashed(project, wording) for wording in keep}
    report = Report(cleared(project, text, redact=redact, kept=kept))
    record, sources = record_of(project, report, report.stated()), Sources(project.slug)
    identity = _hashed(project, report.text)
    labels, warnings = _labels_of(pictures, report)
    stored: list[Picture] = []
    try:
        stored.extend(store_picture(project, each.file) for each in pictures)
        record = record.model_copy(update={"evidence": _evidence(stored, labels, report)})
        known = sources.of(identity)
        # Rules must not replace what a model has made of the same report.
        if known and not (stored and _differs(known.draft, record)):
            pasted = Pasted(known.draft, known.key, identity, False, [])
        else:
            done = store_drafts(project, [Arriving(record, identity=identity)], by=by, purges=purges)
            pasted = Pasted(done.ids[0], done.keys[0], identity, bool(done.stored), warnings + done.warnings)
    finally:
        delete_unused(project, {each.sha256 for each in stored})
    # They have read the answer, and so must not be asked to read the case.
    with writing(project):
        if by and (draft := project.drafts.filter(pk=pasted.draft or 0).first()):
            draft.editors.add(by)
        words = " ".join(report.text.split())
        if used := {each for wording in keep if (each := " ".join(wording.split())) and each in words}:
            alarms = count_of(len(used), "likely identifier")
            audit.record(project, by, "finding.waived", f"Kept {alarms} in the report of {pasted.key}")
    return pasted._replace(kept=sorted(_hashed(project, each) for each in used))


def _differs(draft_id: int | None, record: BaseCase) -> bool:
    def figures(case: BaseCase) -> object:
        return images_in(case), [unit.caption for unit in case.evidence]

    draft = Draft.objects.filter(pk=draft_id or 0).first()
    return draft is None or figures(draft.record) != figures(record)


def _labels_of(pictures: Sequence[PastedPicture], report: Report) -> tuple[list[str], list[str]]:
    """Pictures without a figure take the captions that are left, in order, if there are just as many."""
    captions, given = report.captions, [each.label for each in pictures]

    def unused(labels: list[str]) -> list[str]:
        taken = {*labels, *(whole_of(each) for each in labels if each)}
        return [each for each in captions if each not in taken and whole_of(each) not in labels]

    left = iter(unused(given) if len(unused(given)) == given.count("") else ())
    labels, warnings = [each or next(left, "") for each in given], []
    if lone := [str(number) for number, each in enumerate(labels, 1) if not _caption(each, report)]:
        warnings.append(f"No caption was found for {count_of(len(lone), 'picture')}: {some_of(lone)}.")
    if missing := unused(labels):
        warnings.append(f"No picture was given for {some_of([f'Figure {each}' for each in missing])}.")
    return labels, warnings


def _caption(label: str, report: Report) -> str:
    if not label:
        return ""
    captions = report.captions.items()
    return " ".join(
        text for each, text in captions if each in (label, whole_of(label)) or whole_of(each) == label
    )


def _evidence(pictures: list[Picture], labels: list[str], report: Report) -> tuple[Evidence, ...]:
    def unit(picture: Picture, label: str) -> Evidence:
        findings = report.citing(label) if label else ()
        return Evidence(
            id="", key="", pictures=(picture,), caption=_caption(label, report), findings=findings
        )

    pairs = sorted(
        dict(zip(pictures, labels, strict=True)).items(),
        key=lambda pair: (int(whole_of(pair[1])), pair[1]) if pair[1] else (100, ""),
    )
    return tuple(group_pictures((unit(*pair), "") for pair in pairs))
