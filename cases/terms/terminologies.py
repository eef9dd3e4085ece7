"""Loading and removing a project's own lists of terms."""

from cases.formats.case_ids import plain_code
from cases.formats.spreadsheet import read_table
from cases.models import Term, Terminology
from projects import audit
from projects.models import Member, Project
from projects.purged_text import purged_texts
from projects.transactions import writing
from projects.versions import require_seen, version_of
from scoring.errors import InputError
from scoring.wording import count_of
from scoring.words import searchable

# A terminology is stored in one transaction, for which other writers wait.
MAX_TERMS = 100_000
MAX_BYTES = 30 * 2**20
_ALIASES = {
    **dict.fromkeys(("terms", "preferred term", "preferred label", "label", "name", "display"), "term"),
    **dict.fromkeys(("id", "concept id", "class id"), "code"),
    **dict.fromkeys(("synonym", "aliases"), "synonyms"),
}
_LONGEST = {"term": 300, "code": 60}


def terminologies_version(project: Project) -> str:
    return version_of(sorted(project.terminologies.values_list("pk", flat=True)))


def load_terminology(
    data: bytes, *, file_name: str, name: str, of: str, by: Member, seen: str | None = None
) -> int:
    """Store the file's terms, in place of any terminology of that name, and count them.

    ``seen`` is the `terminologies_version` that was shown.
    """
    terms = _read_terms(data, file_name)
    with writing(by.project):
        if namesakes := by.project.terminologies.filter(name__iexact=name, of=of):
            moved = (
                f"The lists have changed meanwhile, and this would replace “{name}”. Look, and load it again."
            )
            require_seen(seen, terminologies_version(by.project), moved)
        replaced, _ = namesakes.delete()
        terminology = by.project.terminologies.create(name=name, of=of)
        purged = purged_texts(by.project)
        for term in terms:
            term.terminology = terminology
            text, code, term.search = purged.cleaned([term.text, term.code, term.search])
            term.text, term.code = text[: _LONGEST["term"]], code[: _LONGEST["code"]]
        Term.objects.bulk_create(terms, batch_size=2000)
        summary = f"{'Replaced' if replaced else 'Loaded'} the terminology “{name}”"
        audit.record(by.project, by, "terminology.loaded", f"{summary}: {count_of(len(terms), 'term')}")
    return len(terms)


def remove_terminology(terminology: Terminology, *, by: Member) -> None:
    """Cases keep the text and the code that were chosen from it."""
    with writing(by.project):
        terminology.delete()
        audit.record(by.project, by, "terminology.removed", f"Removed the terminology “{terminology}”")


def _read_terms(data: bytes, name: str) -> list[Term]:
    rows = read_table(data, name=name, required=["term"], optional=["code", "synonyms"], aliases=_ALIASES)
    # Some lists repeat a term on a row for each synonym.
    synonyms: dict[tuple[str, str], list[str]] = {}
    for row in rows:
        cells = {"term": " ".join(row.cells["term"].split()), "code": row.cells["code"]}
        if not cells["term"]:
            raise InputError(f"{name}, {row.place}, column term: it is empty. Fill it in, or remove the row.")
        for column, longest in _LONGEST.items():
            if len(cells[column]) > longest:
                place = f"{name}, {row.place}, column {column}"
                raise InputError(f"{place}: it has more than {longest} characters. Shorten it.")
        try:
            cells["code"] = plain_code(cells["code"])
        except InputError as error:
            raise InputError(f"{name}, {row.place}, column code: {error}") from None
        synonyms.setdefault((cells["term"], cells["code"]), []).append(row.cells["synonyms"])
    if not synonyms:
        raise InputError(f"{name} has no terms under its header. Add a row for each.")
    if len(synonyms) > MAX_TERMS:
        raise InputError(f"{name} has more than {MAX_TERMS:,} terms. Split it, or keep the part you need.")
    return [
        Term(text=text, code=code, search=searchable(text, code, code.replace(".", ""), *others))
        for (text, code), others in synonyms.items()
    ]
