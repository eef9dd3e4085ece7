"""Whether a text is a case's own answer, as the rule judge reads it without any rubric."""

from adjudication.benchmarks.workup.records import Site
from scoring.judging.diagnoses import grade_diagnosis, plainly_names
from scoring.judging.lexicon import word_set
from scoring.judging.locations import grade_location
from scoring.judging.paragraphs import short_diagnosis
from scoring.judging.reference import DiagnosisReference, Judgement, Place, SiteReference
from scoring.judging.sites.reading import place_from_line
from scoring.terms.synonyms import NO_THESAURUS, Synonyms
from scoring.text import normalise


def grade_alone(text: str, diagnosis: str) -> Judgement:
    return grade_diagnosis(text, DiagnosisReference(diagnosis))


def restates(text: str, diagnosis: str, synonyms: Synonyms = NO_THESAURUS.diseases) -> bool:
    """Surely the diagnosis, with nothing added or left out."""
    diagnosis = short_diagnosis(diagnosis)
    if normalise(text).strip(" .") == normalise(diagnosis).strip(" ."):
        return True
    if (concept := synonyms.concept_of(text)) is not None and concept == synonyms.concept_of(diagnosis):
        return True
    pairs = ((text, diagnosis), (diagnosis, text))
    return all(plainly_names(one, DiagnosisReference(other)) for one, other in pairs)


def may_be_right(text: str, diagnosis: str, synonyms: Synonyms) -> bool:
    """Whether it could be the diagnosis in other words. In doubt, it could."""
    short = short_diagnosis(diagnosis)
    words, own = word_set(text[:1000]), word_set(short[:1000])
    if restates(text, short, synonyms) or words <= word_set(diagnosis[:1000]) or own <= words:
        return True
    grades = (grade_alone(text, short), grade_alone(short, text))
    return any(each.score >= 2 or (each.score == 1 and not each.sure and words & own) for each in grades)


def grade_of_place(text: str, site: Site) -> Judgement:
    side = site.side.replace("_", " ") if site.side else site.side_wording
    return grade_location(place_from_line(text), SiteReference(Place(side, site.region, site.substructure)))
