"""A short diagnosis, how it was proved, and a clean differential."""

import re
from collections.abc import Iterator

from adjudication.benchmarks.workup.formats.differential_lists import entries_in, without_bullet
from adjudication.benchmarks.workup.proposals.source_fields import stated
from adjudication.benchmarks.workup.records import WorkupCase
from adjudication.benchmarks.workup.rubrics.right_answers import restates
from cases.benchmark_types import Candidate
from scoring.judging.paragraphs import conclusions, sentences, short_diagnosis
from scoring.text import normalise

# The strongest first.
_PROOFS = {
    "histology": r"histo(?!ry|ric|plasm)\w+|patholog(?:y|ically|ic(?:al)? (?:exam|diag|conf|eval|anal))\w*"
    r"|path\b|biops\w+|cytolog\w+|autopsy|fna\b|immunohisto\w+|frozen section",
    "surgery": r"surg(?:ery|ical(?:ly)?(?! history))|(?:intra-?)?operati\w+|resect\w+|excision\w*"
    r"|arthroscop\w+"
    r"|laparo\w+",
    "laboratory": r"labs?\b|laborator\w+|cultures?|serolog\w+|genetic\w*|pcr\b|karyotyp\w+|titers?|titres?",
    "follow_up": r"follow(?:ed)?[- ]?up|response to (?:treatment|therapy)|clinical course",
    "imaging": r"imaging|radio(?:log|graph)\w+|mr[iav]?\b|cta?\b|(?:angio|arterio)gra\w+|ultraso\w+|x-?rays?",
}
_NOT_DONE = re.compile(
    r"(?i)\b(?:no|not|non\w*|none|never|without|unable|pending|await\w+|planned|scheduled|declined|refused"
    r"|recommended|will|unknown|unavailable|inconclusive|negative|deferred|(?:prior"
    r"|previous) (?:surg|biops|resect)\w+)\b"
)
_CONFIRMS = re.compile(r"(?i)\b(?:confirm|prove[dn]|verifi|diagnos(?:ed|is)|establish|reveal|show)")

_NO_ENTRY = re.compile(
    r"(?i)^(?:n/?a|none\b.*|nil|not (?:applicable|available|given)|unknown|etc|others?|see\b.*|\W*|\(.*\)"
    r"|no (?:other|diff|ddx|real).*|.*\bpatho\w*monic\b.*|.*\baunt minnie\b.*|.*:)$"
)
_LEAD = re.compile(
    r"(?i)^.{0,120}?\b(?:differentials?|ddx|considerations?|possibilities)\b[^,:]{0,80}?"
    r"(?::|\b(?:includes?|are|is)\b:?)\s*|^(?:and|or|also|consider|(?:less|most) likely|possibly)\b[\s,:]*"
)
_REMARK = re.compile(
    r"(?i)\s*\((?:because|unlikely|less likely|but|no|not|given|since|usually|wrong)\b[^()]*\)"
    r"|(?:\s[-\u2013\u2014]+\s|,\s|\s(?:is|are)\s)(?:very )?"
    r"(?:because|unlikely|(?:less|most) likely|but|no|not|given|since|usually|wrong|would|should)\b.*"
)
_SENTENCE = re.compile(r"(?i)\b(?:is|are|was|were|can|could|would|should|has|have)\b")


def with_short_diagnosis(case: WorkupCase) -> WorkupCase:
    short = short_diagnosis(case.diagnosis)
    if short == case.diagnosis or "diagnosis" in case.originals:
        return case
    case = case.with_original("diagnosis", case.diagnosis).model_copy(update={"diagnosis": short})
    return case.marked("diagnosis", by=case.proposed.get("diagnosis", "rules"))


def diagnosis_candidates(case: WorkupCase) -> list[Candidate]:
    """For a paragraph that could not be shortened."""
    if len(sentences(case.diagnosis)) < 2 and len(case.diagnosis.split()) < 20:
        return []
    named = [each for each in case.differential if normalise(each) in normalise(case.diagnosis)]
    first = [each for each in sentences(case.diagnosis)[:1] if len(each.split()) < 10]
    names = dict.fromkeys([*conclusions(case.diagnosis), *named, *first])
    return [Candidate(name, {"diagnosis": name}, case.diagnosis) for name in names]


def proof_of(case: WorkupCase) -> tuple[str, str]:
    """With the words that say so."""
    texts = stated(
        case, "diagnosis by, diagnosed by, confirmed by, proved by, proven by, proof, confirmation"
    )
    told = sentences(case.originals.get("diagnosis", case.diagnosis))
    texts += filter(_CONFIRMS.search, told)
    clauses = [(part, text) for text in texts for part in re.split(r"[.;()\n]|\bbut\b", text)]
    for proof, words in _PROOFS.items():
        for clause, text in clauses:
            if re.search(rf"(?i)\b(?:{words})", clause) and not _NOT_DONE.search(clause):
                return proof, text
    return "", ""


def with_proof(case: WorkupCase) -> WorkupCase:
    proof = "" if case.proof else proof_of(case)[0]
    return case.model_copy(update={"proof": proof}).marked("proof") if proof else case


def with_clean_differential(case: WorkupCase) -> WorkupCase:
    # Lettered options are a question's, and have the right answer among them on purpose.
    if case.option_letters or "differential" in case.originals:
        return case
    entries = [each for entry in case.differential for each in _entries(entry)]
    distinct: dict[str, str] = {}
    for entry in entries:
        if not restates(entry, case.diagnosis):
            distinct.setdefault(normalise(entry), entry)
    if (clean := tuple(distinct.values())) == case.differential:
        return case
    case = case.with_original("differential", "\n".join(case.differential))
    by = case.proposed.get("differential", "rules")
    return case.model_copy(update={"differential": clean}).marked("differential", by=by)


def _entries(text: str) -> Iterator[str]:
    # Its commas are its own, unless it is prose or still has its bullets.
    is_prose = bool(_LEAD.match(text))
    parts = entries_in(text) if is_prose or re.search("[\n•]", text) else [without_bullet(text)]
    for part in parts:
        for sentence in sentences(part) if is_prose else [part]:
            bare = _REMARK.sub("", _LEAD.sub("", sentence))
            for entry in re.split(r"\s(?:or|vs\.?|versus)\s(?![^()]*\))", bare) if is_prose else [bare]:
                entry = " ".join(entry.split()).strip(" .,;")
                if not (_NO_ENTRY.match(entry) or _SENTENCE.search(re.sub(r"\(.*\)", "", entry))):
                    yield entry[0].upper() + entry[1:] if entry.split()[0].islower() else entry
