"""Finding the part of a text that asks for something, apart from reasons, statements and negations."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from scoring.matching.vocabulary import Term, cue, names_a_disease

_BREAKS = {cue(name) for name in (".", ",", "(", ")", "then")}
_CONTRAST = {cue(name) for name in ("enhanced", "unenhanced", "both phases")}
_FILLER, _REQUEST = cue("filler"), cue("request")


@dataclass
class Asked:
    terms: list[Term] = field(default_factory=list)
    # Regions that count only where the request names no other: "of the neck mass", "to assess the knee".
    hinted_regions: list[Term] = field(default_factory=list)
    unwanted: list[Term] = field(default_factory=list)
    # What a later sentence negates, as in "CT head. Actually, do not get the CT."
    taken_back: list[list[Term]] = field(default_factory=list)


def is_examination(term: Term) -> bool:
    return term.kind in ("modality", "technique")


def asked_in(terms: list[Term]) -> Asked:
    asked = Asked()
    has_examination = in_reason = in_later_sentence = False
    passed_over: list[Term] = []
    for opener, clause in _clauses(terms):
        if opener == cue("."):
            in_reason, in_later_sentence = False, has_examination
        if not has_examination:
            clause = _from_the_request(clause)
        head, reason = _split_at_reason(clause, has_examination)
        if _is_statement(head):
            continue
        # "On reflection" opens no reason.
        said = clause if clause[0] == cue("on") else head
        if in_later_sentence and not in_reason and cue("negation") in said:
            negated = said[said.index(cue("negation")) + 1 :]
            asked.taken_back += [negated] if _is_terse(negated) else []
        if (in_reason or in_later_sentence) and not _resumes(opener, head, in_reason):
            continue
        head = _without_negated(head, asked)
        names_one = any(map(is_examination, head)) or cue("imaging") in head
        if not (has_examination or names_one or _is_terse(head) or reason):
            passed_over = passed_over or head
            continue
        if not (has_examination or names_one) and reason:
            # As in "To exclude a bleed CT head", where no comma ends the reason.
            passed_over = head if _has_content(head) else _last_examination(reason) or passed_over
            continue
        asked.terms += [opener, *_without_diagnoses(head, asked)]
        has_examination = has_examination or names_one
        if reason:
            asked.terms += _closing_contrast(reason)
            asked.hinted_regions += _aimed_at(reason)
            in_reason = opener != cue("(")
    if not has_examination:
        asked.terms += _without_diagnoses(_without_negated(passed_over, asked), asked)
    return asked


def _clauses(terms: list[Term]) -> Iterator[tuple[Term, list[Term]]]:
    opener, clause = cue("."), list[Term]()
    for term in [*terms, cue(".")]:
        if term not in _BREAKS:
            clause += [] if term == _FILLER else [term]
            continue
        if clause:
            yield opener, clause
        if clause or opener != cue("."):
            opener = term
        clause = []


def _from_the_request(clause: list[Term]) -> list[Term]:
    """In "with this neck pain I would like an MRI", what comes before the asking is background."""
    for index in reversed(range(len(clause))):
        if clause[index] == _REQUEST and any(map(is_examination, clause[index:])):
            before = clause[:index]
            if cue("negation") in before[-2:] and not any(map(is_examination, before[-1:])):
                continue
            head, _ = _split_at_reason(before, False)
            if cue("negation") in head[:1] or _is_statement(before) or not any(map(is_examination, head)):
                return clause[index:] + ([cue("unenhanced")] if head[:1] == [cue("unenhanced")] else [])
    return clause


def _split_at_reason(clause: list[Term], has_examination: bool) -> tuple[list[Term], list[Term]]:
    for index, term in enumerate(clause):
        rest = clause[index + 1 :]
        is_reason = term in (cue("reason"), cue("aim"))
        if term == cue("to"):
            is_reason = not (index and clause[index - 1].kind == "region" and _is_terse(rest[:1]))
        elif term == cue("on"):
            is_reason = has_examination and any(each.kind == "modality" for each in rest[:4])
        elif term in (cue("comparison"), cue("belief")):
            is_reason = has_examination and any(each.kind != "cue" for each in rest)
        if is_reason:
            return clause[:index], clause[index:]
        has_examination = has_examination or is_examination(term)
    return clause, []


def _is_statement(clause: list[Term]) -> bool:
    return cue("statement") in clause and _REQUEST not in clause[: clause.index(cue("statement"))]


def _is_terse(clause: list[Term]) -> bool:
    return not any(term.kind == "word" or names_a_disease(term) for term in clause)


def _has_content(clause: list[Term]) -> bool:
    return any(term.kind != "cue" for term in clause)


def _resumes(opener: Term, head: list[Term], in_reason: bool) -> bool:
    """Whether a clause that follows the request, or its reason, asks for more."""
    if not head:
        return False
    if _REQUEST in head[:2] or opener == cue("then"):
        return any(map(is_examination, head)) or _is_terse(head)
    if not in_reason:
        return _is_terse(head)
    leads_on = head[0] in (cue("with"), cue("including"), cue("later"), *_CONTRAST)
    adds_one = head[0] == cue("and") and any(term.kind == "modality" for term in head)
    return _is_terse(head) and (leads_on or adds_one)


def _without_negated(clause: list[Term], asked: Asked) -> list[Term]:
    if cue("negation") not in clause:
        return clause
    start = clause.index(cue("negation"))
    kept, negated = clause[:start], clause[start + 1 :]
    end = next((n for n, term in enumerate(negated) if term in (cue("with"), _REQUEST)), len(negated))
    if not any(map(is_examination, kept)) or any(term.kind == "modality" for term in negated[:end]):
        end = len(negated)
    negated, rest = negated[:end], negated[end:]
    if kept and any(map(is_examination, negated)):
        # "MRI rather than CT of the head" still says where.
        asked.hinted_regions += [term for term in negated if term.kind == "region"]
    if not any(term.kind == "modality" for term in negated):
        asked.unwanted += negated
    return kept + rest


def _without_diagnoses(clause: list[Term], asked: Asked) -> list[Term]:
    kept: list[Term] = []
    for before, term in pairwise([_FILLER, *clause]):
        if before == cue("hint") and term.kind == "region":
            # Only the first diagnosis can say where to look.
            asked.hinted_regions += [] if any(map(names_a_disease, kept)) else [term]
            continue
        if names_a_disease(term) and kept[-1:] == [cue("prior")]:
            kept.pop()
        kept += [] if term == cue("hint") else [term]
    return kept


def _last_examination(reason: list[Term]) -> list[Term]:
    starts = [n for n, term in enumerate(reason) if is_examination(term)]
    if not starts or cue("on") in reason or cue("statement") in reason or cue("negation") in reason:
        return []
    start = starts[0]
    while start and (reason[start - 1].kind == "region" or reason[start - 1] in _CONTRAST):
        start -= 1
    return reason[start:] if _is_terse(reason[start:]) and (start > 1 or reason[0] == cue("to")) else []


def _closing_contrast(reason: list[Term]) -> list[Term]:
    """As in "MRI for a tumour without contrast"."""
    is_explicit = reason[-1] in _CONTRAST and (
        reason[-1] != cue("enhanced") or reason[-2:-1] == [cue("with")]
    )
    return reason[-1:] if is_explicit and len(reason) <= 6 and not any(map(is_examination, reason)) else []


def _aimed_at(reason: list[Term]) -> list[Term]:
    regions: list[Term] = []
    for term in reason[1:] if reason[0] == cue("aim") else []:
        if term == cue("hint"):
            return []
        if term.kind == "region":
            regions.append(term)
        elif term.kind != "cue" or names_a_disease(term):
            return []
        elif term.name not in ("left", "right", "both"):
            break
    return regions
