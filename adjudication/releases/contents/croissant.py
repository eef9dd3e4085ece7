"""Croissant 1.0 metadata for the flat tables and the images."""

import re
from collections.abc import Mapping, Sequence
from itertools import starmap
from typing import Any

from adjudication.releases.contents.manifest import COCO, README, REPORT_ENDING, benchmark_in
from adjudication.releases.contents.tables import Column, FlatTables, table_path
from adjudication.results.metrics import MetricSet

_CREATIVE_COMMONS = [
    f"CC-BY{terms}-{version}"
    for terms in ("", "-SA", "-NC", "-ND", "-NC-SA", "-NC-ND")
    for version in ("2.0", "2.5", "3.0", "4.0")
]
# SPDX's ids, each with any shorter name that can mean no other version.
_OTHER_LICENCES = {
    "Apache-2.0": "Apache 2",
    "BSD-2-Clause": "",
    "BSD-3-Clause": "",
    "CC0-1.0": "CC0",
    "CDLA-Permissive-2.0": "",
    "CDLA-Sharing-1.0": "",
    "MIT": "",
    "ODbL-1.0": "ODbL",
    "ODC-By-1.0": "ODC-By",
    "PDDL-1.0": "PDDL",
}
_SHORTENED = {
    "licen[cs]e|international|universal|unported|version": "",
    "creativecommons": "cc",
    "attribution": "by",
    "noncommercial": "nc",
    "sharealike": "sa",
    "noderiv(ative)?s": "nd",
}

_TERMS = """citeAs column data dataType equivalentProperty examples extract field fileObject fileProperty
fileSet format includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated
replace samplingRate separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    **{term: f"cr:{term}" for term in _TERMS.split()},
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
}
_TYPES = {"text": "sc:Text", "texts": "sc:Text", "number": "sc:Float", "flag": "sc:Boolean"}


def croissant(facts: Mapping[str, Any], files: Mapping[str, str], metrics: MetricSet) -> dict[str, Any]:
    """``facts`` are the manifest's."""
    benchmark = benchmark_in(facts)
    columns = FlatTables(benchmark, metrics).columns
    tables = {name: each for name, each in columns.items() if table_path(name) in files}
    about = f"A benchmark of {benchmark.title.lower()}."
    has_images, stated = any(path.startswith("images/") for path in files), facts["statement"]
    images = {
        "@type": "cr:FileSet",
        "@id": "image-files",
        "name": "image-files",
        "encodingFormat": ["image/png", "image/jpeg"],
        "includes": "images/*/*",
    }
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": re.sub(r"[^\w.-]", "-", f"{facts['project']}-{facts['version']}"),
        "alternateName": facts["title"],
        "description": f"{stated['description'] or about} {facts['canary']}",
        # The card is the release's own page. This site's address is private, and would name the institution.
        "url": stated["url"] if _is_address(stated["url"]) else README,
        "creator": {"@type": "sc:Organization", "name": stated["creator"] or f"The team of {facts['title']}"},
        "version": _semantic(facts["version"]),
        "datePublished": facts["frozen_at"][:10],
        "citeAs": f"{facts['title']}, release {facts['version']} ({facts['frozen_at'][:4]})",
        "license": _licence(stated["licence"]),
        "distribution": [
            *(_file(name, files) for name in tables),
            *[images] * has_images,
            *_lesion_files(files),
        ],
        "recordSet": [*starmap(_record_set, tables.items()), *[_image_records()] * has_images],
    }


def _semantic(version: str) -> str:
    """Croissant asks for a semantic version. Any other name can be the label of a build."""
    if re.fullmatch(r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){0,2}", number := version.removeprefix("v")):
        return number
    return f"0.0.0+{re.sub('[^A-Za-z0-9]+', '-', version)}"


def _file(name: str, files: Mapping[str, str]) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": f"{name}-file",
        "name": f"{name}-file",
        "contentUrl": table_path(name),
        "encodingFormat": "application/jsonlines",
        "sha256": files[table_path(name)],
    }


def _lesion_files(files: Mapping[str, str]) -> list[dict[str, Any]]:
    """They repeat the table of lesions, so they have no records of their own."""
    if COCO not in files:
        return []
    coco = {
        "@type": "cr:FileObject",
        "@id": "coco-file",
        "name": "coco-file",
        "description": "The gold boxes round lesions, in COCO's format for detection.",
        "contentUrl": COCO,
        "encodingFormat": "application/json",
        "sha256": files[COCO],
    }
    reports = {
        "@type": "cr:FileSet",
        "@id": "lesion-reports",
        "name": "lesion-reports",
        "description": "The gold lesions of each series, as a DICOM structured report (TID 1500).",
        "encodingFormat": "application/dicom",
        "includes": f"dicom/*/*{REPORT_ENDING}",
    }
    return [coco, *[reports] * any(path.endswith(REPORT_ENDING) for path in files)]


def _record_set(name: str, columns: Sequence[Column]) -> dict[str, Any]:
    def field(column: Column) -> dict[str, Any]:
        source = {"fileObject": {"@id": f"{name}-file"}, "extract": {"column": column.name}}
        described = _field(f"{name}/{column.name}", column.meaning, _TYPES[column.type], source)
        return described | ({"repeated": True} if column.type == "texts" else {})

    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": list(map(field, columns))}


def _image_records() -> dict[str, Any]:
    def source(part: str) -> dict[str, Any]:
        return {"fileSet": {"@id": "image-files"}, "extract": {"fileProperty": part}}

    fields = [
        _field("images/path", "As in the table of evidence.", "sc:Text", source("fullpath")),
        _field("images/picture", "The picture.", "sc:ImageObject", source("content")),
    ]
    return {"@type": "cr:RecordSet", "@id": "images", "name": "images", "field": fields}


def _field(id_: str, meaning: str, data_type: str, source: dict[str, Any]) -> dict[str, Any]:
    name = id_.partition("/")[2]
    return {
        "@type": "cr:Field",
        "@id": id_,
        "name": name,
        "description": meaning,
        "dataType": data_type,
        "source": source,
    }


def _licence(stated: str) -> str | dict[str, str]:
    """Croissant takes an address or a work, and no plain text."""
    return licence_address(stated) or {
        "@type": "sc:CreativeWork",
        "name": stated or "Not stated",
        "description": "Of the labels. Each case names its own licence.",
        "url": f"{README}#ethics-and-licences",
    }


def licence_address(stated: str) -> str | None:
    """None unless it is sure. “CC BY” does not say which version."""
    if _is_address(stated):
        return stated
    known = _LICENCE_IDS.get(_licence_key(stated))
    return known and f"https://spdx.org/licenses/{known}.html"


def _is_address(text: str) -> bool:
    """Not once a name has been taken out of it, which leaves brackets."""
    return re.fullmatch(r"(?i)https?://[^\s\[\]<>]+", text) is not None


def _licence_key(name: str) -> str:
    key = re.sub(r"\W|_", "", name.casefold())
    for words, short in _SHORTENED.items():
        key = re.sub(words, short, key)
    return key


_LICENCE_IDS = {_licence_key(each): each for each in (*_CREATIVE_COMMONS, *_OTHER_LICENCES)} | {
    _licence_key(name): each for each, name in _OTHER_LICENCES.items() if name
}
