"""The data set card: a release's README, in the form that Hugging Face reads."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

import yaml
from django.template.loader import render_to_string

from adjudication.releases.contents.flat_tables import Column, table_path
from adjudication.releases.contents.record_files import CHANGES, PLAYED_PICTURES, Ledger, benchmark_in
from adjudication.releases.contents.specs import LAYOUTS, TABLES
from adjudication.releases.contents.summary import SEXES, UNSTATED
from adjudication.releases.contents.window import in_words, kept_out, window_in
from adjudication.results.benchmarks.schemes import SCHEMES
from adjudication.results.ranks import in_rank_order
from scoring.benchmarks import TITLES

# The Hub takes only the ids on its own list. These are the ones in use for data.
_HUB_LICENCES = {
    *("apache-2.0", "mit", "cc0-1.0", "odc-by", "odbl", "pddl", "cdla-permissive-2.0", "cdla-sharing-1.0"),
    *(f"cc-by{terms}-4.0" for terms in ("", "-sa", "-nc", "-nd", "-nc-sa", "-nc-nd")),
}
_DTYPES = {"text": "string", "number": "float64", "flag": "bool"}


def card(
    facts: Mapping[str, Any], ledger: Ledger, documents: Mapping[str, Any], paths: Collection[str]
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
        "agreement": (agreement := documents["agreement.json"]["questions"]),
        "confirming": {kind: each for kind, each in agreement.items() if each["confirmed"] is not None},
        "reference_labels": sum(facts["reference_provenance"].values()),
        "sexes": SEXES,
        "scored": in_rank_order(documents["scores.json"]["best"]["runs"]),
        "scheme": SCHEMES[ledger.benchmark],
        "about": TITLES[ledger.benchmark].lower(),
        "cases_path": LAYOUTS[ledger.benchmark].cases_path,
        "paths": paths,
        "has_images": any(path.startswith("images/") for path in paths),
        "has_played_pictures": any(path.startswith(PLAYED_PICTURES) for path in paths),
        "has_ages_or_sexes": summary["age_and_sex"][UNSTATED][UNSTATED] < facts["cases"],
        "published": in_words(window_in(facts.get("window", {}))),
        "kept_out": kept_out(facts),
        "excluded": len(facts["left_out"]) + sum(kept_out(facts).values()),
        "baselines": [run.name for run in ledger.runs if run.settings.player == "doctor"],
        "unfinished_runs": [run for run in ledger.runs if run.unfinished],
        "changes": documents[CHANGES],
    }
    header = yaml.safe_dump(_metadata(facts, paths), sort_keys=False, allow_unicode=True)
    return f"---\n{header}---\n\n{render_to_string(f'releases/cards/{ledger.benchmark}.md', context)}"


def _metadata(facts: Mapping[str, Any], paths: Collection[str]) -> dict[str, Any]:
    layout, columns = LAYOUTS[benchmark_in(facts)], TABLES[benchmark_in(facts)].columns
    tables = [name for name in columns if table_path(name) in paths]
    licence = "-".join(facts["statement"]["licence"].lower().split())
    return {
        "pretty_name": " ".join(f"{facts['title']} {facts['version']}".split()),
        "license": licence if licence in _HUB_LICENCES else "other" if licence else "unknown",
        "task_categories": list(layout.hub_tasks),
        "tags": [*layout.hub_tags, *["synthetic"] * facts["synthetic"]],
        "configs": [
            {"config_name": name, "data_files": [{"split": "test", "path": table_path(name)}]}
            | ({"default": True} if name == "cases" else {})
            for name in tables
        ],
        "dataset_info": [
            {"config_name": name, "features": list(map(_feature, columns[name]))} for name in tables
        ],
    }


def _feature(column: Column) -> dict[str, str]:
    return {"name": column.name} | (
        {"list": "string"} if column.type == "texts" else {"dtype": _DTYPES[column.type]}
    )
