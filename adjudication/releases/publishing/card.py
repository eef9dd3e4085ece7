"""The data set card: a release's README, in the form that Hugging Face reads."""

from collections.abc import Container, Mapping
from itertools import pairwise
from typing import Any

import yaml
from django.template.loader import render_to_string

from adjudication.releases.contents.flat_tables import TABLES, Column, table_path
from adjudication.releases.contents.summary import SEXES
from adjudication.releases.record_files import CHANGES, Ledger
from scoring.metrics import HEADLINE

# The Hub takes only the ids on its own list. These are the ones in use for data.
_HUB_LICENCES = {
    *("apache-2.0", "mit", "cc0-1.0", "odc-by", "odbl", "pddl", "cdla-permissive-2.0", "cdla-sharing-1.0"),
    *(f"cc-by{terms}-4.0" for terms in ("", "-sa", "-nc", "-nd", "-nc-sa", "-nc-nd")),
}
_DTYPES = {"text": "string", "number": "float64", "flag": "bool"}


def card(
    facts: Mapping[str, Any], ledger: Ledger, documents: Mapping[str, Any], paths: Container[str]
) -> str:
    """``facts`` are the manifest's, and ``documents`` the other JSON files."""
    summary, protocols = documents["summary.json"], sorted(ledger.protocols.items())
    history = {each["version"]: each for each in facts["protocol_history"]}
    amendments = [
        history[version] | {"changed": [(name, value) for name, value in new if getattr(old, name) != value]}
        for (_, old), (version, new) in pairwise(protocols)
    ]
    context = {
        **facts,
        **summary,
        "protocol": protocols[-1][1],
        "first_protocol": history[protocols[0][0]],
        "amendments": amendments,
        "agreement": documents["agreement.json"]["questions"],
        "reference_labels": sum(facts["reference_provenance"].values()),
        "sexes": SEXES,
        "scored": documents["scores.json"]["best"]["runs"],
        "headline": HEADLINE,
        "baselines": [run.name for run in ledger.runs if run.settings.player == "doctor"],
        "unfinished_runs": [run for run in ledger.runs if run.unfinished],
        "changes": documents[CHANGES],
    }
    header = yaml.safe_dump(_metadata(facts, paths), sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{render_to_string('releases/README.md', context)}"


def _metadata(facts: Mapping[str, Any], paths: Container[str]) -> dict[str, Any]:
    tables = [name for name in TABLES if table_path(name) in paths]
    licence = "-".join(facts["statement"]["licence"].lower().split())
    return {
        "pretty_name": " ".join(f"{facts['title']} {facts['version']}".split()),
        "license": licence if licence in _HUB_LICENCES else "other" if licence else "unknown",
        "task_categories": ["visual-question-answering"],
        "tags": ["medical", "radiology", "benchmark", *["synthetic"] * facts["synthetic"]],
        "configs": [
            {"config_name": name, "data_files": [{"split": "test", "path": table_path(name)}]}
            | ({"default": True} if name == "cases" else {})
            for name in tables
        ],
        "dataset_info": [
            {"config_name": name, "features": list(map(_feature, TABLES[name]))} for name in tables
        ],
    }


def _feature(column: Column) -> dict[str, str]:
    return {"name": column.name} | (
        {"list": "string"} if column.type == "texts" else {"dtype": _DTYPES[column.type]}
    )
