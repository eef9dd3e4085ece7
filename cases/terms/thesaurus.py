"""A project's synonyms as they now stand. Each process builds a version's index once."""

from functools import lru_cache
from typing import Any

from cases.models import Term, Terminology, TermsVersion
from projects.audit import purge_count
from projects.models import Project
from projects.transactions import snapshot
from scoring.terms.synonyms import NO_THESAURUS, Edit, Synonyms, Thesaurus


def terms_version(project: Project) -> int:
    """For stamping what rests on the synonyms. It is 0 until there have been any."""
    return TermsVersion.objects.filter(project=project).count()


def thesaurus_of(project: Project) -> Thesaurus:
    with snapshot():
        versions = TermsVersion.objects.filter(project=project).order_by("number")
        if not (latest := versions.values_list("number", "fingerprint", "created_at").last()):
            return NO_THESAURUS
        return _built(project.pk, *latest, purge_count(project))


@lru_cache(maxsize=4)
def _built(project_id: int, number: int, fingerprint: str, *also_rests_on: object) -> Thesaurus:
    """The time tells a version from one that was rolled back, and a purge rewrites terms in place."""

    def synonyms(of: str) -> Synonyms:
        terms = Term.objects.filter(
            terminology__project=project_id, terminology__of=of, terminology__synonym_count__gt=0
        )
        rows = terms.order_by("pk").values_list("text", "synonyms")
        edits = TermsVersion.objects.filter(project=project_id, of=of).exclude(synonym="").order_by("number")
        return Synonyms(
            ((text, names.splitlines()) for text, names in rows),
            map(Edit._make, edits.values_list("term", "synonym", "removes")),
        )

    return Thesaurus(number, fingerprint, synonyms(Terminology.Of.DIAGNOSIS), synonyms(Terminology.Of.SITE))


def terms_in_use(project: Project) -> dict[str, Any] | None:
    """What identifies them, without a word of any list: its licence may forbid passing it on."""
    if not (thesaurus := thesaurus_of(project)):
        return None
    lists = project.terminologies.filter(synonym_count__gt=0).order_by("pk")
    return {
        "version": thesaurus.number,
        "fingerprint": thesaurus.fingerprint,
        "terminologies": [
            {"name": each.name, "of": each.of, "synonyms": each.synonym_count, "sha256": each.sha256}
            for each in lists
        ],
        "changes_by_hand": project.terms_versions.exclude(synonym="").count(),
    }
