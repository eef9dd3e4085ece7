"""What autocompletion offers for a field of a case."""

from collections.abc import Iterable

from django.db.models import Q
from django.db.models.functions import Length

from cases.models import Term, Terminology
from cases.terms import anatomy
from cases.terms.diagnoses import built_in_diagnoses
from cases.terms.ranking import Entry, matching, ranked
from cases.terms.words import query_words
from projects.models import Project

FIELDS = ("diagnosis", "region", "substructure")
LIMIT = 20


def suggest(project: Project | None, field: str, query: str, within: str = "") -> list[Entry]:
    """The project's own terms come first, but leave room for the built-in ones, which need no project."""
    if field == "diagnosis":
        groups = [built_in_diagnoses()]
    elif field == "region":
        groups = [[region.entry for region in anatomy.regions()], anatomy.all_parts()]
    else:
        groups = [anatomy.parts_within(within), anatomy.all_parts()]
    # Only now, so that the empty query sent on entering the field has loaded the terms.
    if not query_words(query):
        return _distinct(anatomy.parts_within(within)) if field == "substructure" else []
    built_in = [entry for group in groups for entry in ranked(matching(group, query), query)]
    of = Terminology.Of.DIAGNOSIS if field == "diagnosis" else Terminology.Of.SITE
    own = ranked(_own_terms(project, of, query), query) if project else []
    share = LIMIT * 3 // 4
    return _distinct([*own[:share], *built_in, *own[share:]])[:LIMIT]


def _own_terms(project: Project, of: str, query: str) -> list[Entry]:
    terms = Term.objects.filter(terminology__project=project, terminology__of=of)
    for forms in query_words(query):
        terms = terms.filter(Q(*(Q(search__contains=f" {form}") for form in forms), _connector=Q.OR))
    rows = terms.order_by(Length("text"), "pk").values_list("text", "code", "terminology__name", "search")
    return [Entry(*row) for row in rows[:400]]


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """A datalist gives back only the chosen text, so each text must stand for one code."""
    first: dict[str, Entry] = {}
    for entry in entries:
        first.setdefault(entry.text.casefold(), entry)
    return list(first.values())
