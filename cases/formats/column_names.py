"""The usual names of the columns in a sheet of cases, and matching a sheet's titles to them."""

from collections.abc import Mapping, Sequence

from cases.formats.table_header import title_key
from scoring.errors import InputError
from scoring.wording import some_of

Names = Mapping[str, Sequence[str]]

# By field, likeliest first. An export writes the first.
CASE_COLUMNS: Names = {
    field: names.split(", ")
    for field, names in {
        "id": "case_id, id, case, case number, case no, case key, key, uid, case url",
        "title": "title, case title",
        "history": "history, clinical history, patient history, case history, presentation, "
        "clinical presentation, vignette, post description, case description, description, "
        "original description, patient info",
        "diagnosis": "diagnosis, final diagnosis, reference diagnosis, correct diagnosis, true diagnosis, "
        "gold diagnosis, ground truth, correct answer, reference answer, gold, dx, final dx",
        "differential": "differential, differential diagnosis, differential diagnosis list, "
        "differential diagnoses, differentials, ddx, options",
        "section": "section, specialty, speciality, subspecialty",
        "area": "area, area of interest",
        "side": "side, laterality",
        "region": "region, organ/region, organ, site, location",
        "substructure": "substructure, specific substructure/segment, segment",
        "age": "age, patient age, age (years), age in years",
        "sex": "sex, gender, patient sex",
        "source": "source, url, link, citation, doi",
        "licence": "licence, license",
        "published": "published, publication date, date published, published on, publication year",
        "tags": "tags, tag, keywords",
        "proof": "proof, proved by, proven by, confirmed by, reference standard",
        "diagnosis_code": "diagnosis_code, icd-10, icd-10-cm, icd code, icd-10 code, icd",
        "difficulty": "difficulty",
        "rarity": "rarity",
        "images": "images, image, image paths, image path, image files, image file, pictures, picture",
    }.items()
}


def match_columns(
    titles: Sequence[str], names: Names, chosen: Mapping[str, str], file: str
) -> dict[str, str]:
    """The title of each field's column. ``chosen`` overrides the usual names, and "" there means none."""
    by_key = {title_key(title): title for title in reversed(titles)}
    matched: dict[str, str] = {}
    for field, wanted in chosen.items():
        if field not in names:
            raise InputError(f"“{field}” is not a field. Choose one of: {', '.join(names)}.")
        if not wanted:
            continue
        title = wanted if wanted in titles else by_key.get(title_key(wanted))
        if title is None:
            raise InputError(f"{file} has no column “{wanted}” for {field}. It has {some_of(titles, 20)}.")
        if title in matched.values():
            raise InputError(f"{file}: the column “{title}” is chosen for two fields. Choose it for one.")
        matched[field] = title
    for field in (field for field in names if field not in chosen):
        usual = (by_key.get(title_key(name)) for name in names[field])
        if title := next((title for title in usual if title and title not in matched.values()), None):
            matched[field] = title
    return {field: matched[field] for field in names if field in matched}


def column_choices(pairs: Sequence[str]) -> dict[str, str]:
    """Read corrections of the form FIELD=HEADER."""
    chosen = {}
    for pair in pairs:
        field, equals, title = pair.partition("=")
        if not equals:
            raise InputError(f"“{pair}” does not name a column. Write FIELD=HEADER, as in history=Vignette.")
        field = field.strip().lower()
        chosen["id" if field == "case_id" else field] = title.strip()
    return chosen
