"""Changing a project's own terms. Whatever can move a grade makes a new version of them."""

import hashlib
from pathlib import PurePath
from typing import Any

from django.db.models import Count

from cases.formats.encodings import decoding
from cases.identifiers.file_names import title_name
from cases.models import Term, Terminology
from cases.terms.term_files import LONGEST, read_terms
from cases.terms.thesaurus import terms_version, thesaurus_of
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import count_change, snapshot, writing
from projects.versions import require_seen, version_of
from scoring.digests import digest
from scoring.errors import InputError
from scoring.terms.synonyms import Synonyms, key_of
from scoring.text import UNSTORABLE
from scoring.wording import count_of, some_of
from scoring.words import searchable

Report = dict[str, Any]


def terminologies_version(project: Project) -> str:
    return version_of(sorted(project.terminologies.values_list("pk", flat=True)))


def load_terminology(
    project: Project,
    data: bytes,
    *,
    file_name: str,
    name: str = "",
    of: str,
    by: Member | None,
    encoding: str = "",
    seen: str | None = None,
) -> Report:
    """In place of any terminology of that name. ``seen`` is the `terminologies_version` that was shown."""
    name = (name or PurePath(title_name(file_name)).stem)[:100]
    with decoding(encoding) as decodings:
        file = read_terms(data, file_name)
    terms = [
        Term(
            text=text,
            code=code,
            search=searchable(text, code, code.replace(".", ""), *names.exact, *names.others),
            synonyms="\n".join(dict.fromkeys(names.exact)),
        )
        for (text, code), names in file.terms.items()
    ]
    count = sum(len(set(names.exact)) for names in file.terms.values())
    amounts = f"{count_of(len(terms), 'term')} as “{name}”, with {count_of(count, 'exact synonym')}"
    sha256 = hashlib.sha256(data).hexdigest()
    with writing(project):
        if not encoding and project.terminologies.filter(name=name, of=of, sha256=sha256).exists():
            summary = f"That file is loaded already, as “{name}”"
            return _report(project, summary) | {"terms": len(terms), "synonyms": count}
        if namesakes := project.terminologies.filter(name__iexact=name, of=of):
            moved = (
                f"The lists have changed meanwhile, and this would replace “{name}”. Look, and load it again."
            )
            require_seen(seen, terminologies_version(project), moved)
        bears_on_grades = bool(count) or any(each.synonym_count for each in namesakes)
        replaced, _ = namesakes.delete()
        terminology = project.terminologies.create(name=name, of=of, synonym_count=count, sha256=sha256)
        for term in terms:
            term.terminology = terminology
        if purged := purged_texts(project):
            for term in terms:
                cleaned = purged.cleaned([term.text, term.code, term.search, term.synonyms])
                text, code, term.search, term.synonyms = cleaned
                term.text, term.code = text[: LONGEST["term"]], code[: LONGEST["code"]]
        Term.objects.bulk_create(terms, batch_size=2000)
        summary = f"Loaded {amounts}{', in place of the earlier list' * bool(replaced)}"
        _record(project, by, "terminology.loaded", summary, of, is_version=bears_on_grades)
    warnings = [*file.warnings, *decodings.notes(decodings.sample(decodings.words))]
    return _report(project, summary, warnings) | {"terms": len(terms), "synonyms": count}


def terminology_named(project: Project, name: str, of: str) -> Terminology:
    if found := project.terminologies.filter(name__iexact=name, of=of).first():
        return found
    raise InputError(
        f"The project has no {of} terminology called “{name[:100]}”. List them to see the names."
    )


def remove_terminology(terminology: Terminology, *, by: Member | None) -> Report:
    """Cases keep the text and the code that were chosen from it."""
    project, summary = terminology.project, f"Removed the terminology “{terminology}”"
    with writing(project):
        if project.terminologies.filter(pk=terminology.pk).delete()[0]:
            is_version = bool(terminology.synonym_count)
            _record(project, by, "terminology.removed", summary, terminology.of, is_version=is_version)
    return _report(project, summary)


def change_synonym(
    project: Project, term: str, synonym: str, *, of: str, removes: bool = False, by: Member | None
) -> Report:
    """It outlasts the loading of any list. Doing it twice changes nothing."""
    term, synonym = (" ".join(UNSTORABLE.sub("", text).split()) for text in (term, synonym))
    if not all(key_of(text) and len(text) <= LONGEST["term"] for text in (term, synonym)):
        raise InputError(f"Give a term and its synonym, each of up to {LONGEST['term']} characters.")
    if key_of(term) == key_of(synonym):
        raise InputError("Those two are the same name. Give the term, and another name for it.")
    # Ahead of the lock, since a long list takes a moment to index.
    _synonyms(project, of)
    with writing(project):
        names = _synonyms(project, of)
        concept, others = names.concept_of(term), names.concepts_of(synonym)
        if removes and concept == key_of(synonym):
            term, synonym = synonym, term
        if (concept not in others) if removes else (others == {concept}):
            return _report(project, f"“{synonym}” is {'not' if removes else 'already'} a synonym of “{term}”")
        if not removes and len(meanings := names.concepts_of(term)) > 1:
            listed = some_of(sorted(names.titles[each] for each in meanings))
            raise InputError(f"“{term}” stands for several terms: {listed}. Give one of those.")
        # The audit trail holds no answers, and a synonym is often one.
        summary = f"{'Removed' if removes else 'Added'} a synonym by hand"
        edit: dict[str, Any] = {"term": term, "synonym": synonym, "removes": removes}
        _record(project, by, "synonym.changed", summary, of, **edit)
    warnings = []
    if not removes and _synonyms(project, of).concept_of(synonym) is None:
        warnings.append(f"“{synonym}” was also added for another term, so it counts for neither. Remove one.")
    return _report(
        project, f"“{synonym}” is {'no longer' if removes else 'now'} a synonym of “{term}”", warnings
    )


def listed_terms(project: Project, me: Member | None = None) -> Report:
    """A colleague's synonym may be a grade, so someone who also reads gets only the words of their own."""
    with snapshot():
        loaded = project.terminologies.annotate(size=Count("terms")).order_by("name")
        versions = list(project.terms_versions.order_by("-number"))
        terminologies = [
            {
                "id": each.pk,
                "name": each.name,
                "of": each.of,
                "terms": each.size,
                "synonyms": each.synonym_count,
            }
            for each in loaded
        ]
    history = [
        {
            "version": each.number,
            "date": f"{each.created_at:%Y-%m-%d}",
            "summary": each.summary,
            "of": each.of,
        }
        | (
            {"term": each.term, "synonym": each.synonym, "removes": each.removes}
            if each.synonym and not (me and me.is_reader and each.member_id != me.pk)
            else {}
        )
        for each in versions
    ]
    return {"version": len(versions), "terminologies": terminologies, "history": history}


def _synonyms(project: Project, of: str) -> Synonyms:
    thesaurus = thesaurus_of(project)
    return thesaurus.sites if of == Terminology.Of.SITE else thesaurus.diseases


def _record(
    project: Project,
    by: Member | None,
    action: str,
    summary: str,
    of: str,
    *,
    is_version: bool = True,
    **edit: Any,
) -> None:
    if is_version:
        number = terms_version(project) + 1
        lists = project.terminologies.filter(synonym_count__gt=0).order_by("pk").values_list("of", "sha256")
        edits = project.terms_versions.exclude(synonym="").order_by("number")
        fingerprint = digest(
            list(lists), list(edits.values_list("of", "term", "synonym", "removes")), of, edit
        )
        project.terms_versions.create(
            number=number, fingerprint=fingerprint[:8], summary=summary, of=of, member=by, **edit
        )
        count_change(project)
        summary += f": version {number} of the terms"
    audit.record(project, by, action, summary)


def _report(project: Project, summary: str, warnings: list[str] | None = None) -> Report:
    return {"version": terms_version(project), "warnings": warnings or [], "summary": f"{summary}."}
