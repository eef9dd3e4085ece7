"""The data set card: a release's README, in the form that Hugging Face reads, and its flow chart."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import pairwise
from textwrap import shorten
from typing import Any

import yaml
from django.template.loader import render_to_string

from adjudication.releases.contents.manifest import (
    CHANGES,
    PLAYED_PICTURES,
    in_words,
    kept_out,
    window_in,
)
from adjudication.releases.contents.release_data import ReleaseData
from adjudication.releases.contents.summary import SEXES, UNSTATED
from adjudication.releases.contents.tables import Column, FlatTables, table_path
from adjudication.results.leaderboard import in_rank_order, shown_readers
from adjudication.results.metrics import MetricSet
from adjudication.results.scores import metrics_of
from adjudication.results.svg import Drawing
from cases.benchmark_types import BenchmarkType
from scoring.own_questions import OwnQuestion
from scoring.protocol import ProtocolSettings
from scoring.wording import count_of

# The Hub takes only the ids on its own list. These are the ones in use for data.
_HUB_LICENCES = {
    *("apache-2.0", "mit", "cc0-1.0", "odc-by", "odbl", "pddl", "cdla-permissive-2.0", "cdla-sharing-1.0"),
    *(f"cc-by{terms}-4.0" for terms in ("", "-sa", "-nc", "-nd", "-nc-sa", "-nc-nd")),
}
_DTYPES = {"text": "string", "number": "float64", "flag": "bool"}

_MOST_REASONS = 6


def card(
    facts: Mapping[str, Any],
    release_data: ReleaseData,
    documents: Mapping[str, Any],
    paths: Collection[str],
) -> str:
    """``facts`` are the manifest's, and ``documents`` the other JSON files."""
    summary, protocols = documents["summary.json"], sorted(release_data.protocols.items())
    history = {each["version"]: each for each in facts["protocol_history"]}
    amendments = [
        history[version] | {"changed": [(name, value) for name, value in new if getattr(old, name) != value]}
        for (_, old), (version, new) in pairwise(protocols)
    ]
    modes = facts.get("reference_modes", {})
    wording = [kind.name for kind in release_data.benchmark.questions if kind.is_wording]
    context = {
        **facts,
        **summary,
        "protocol": protocols[-1][1],
        "first_protocol": history[protocols[0][0]],
        "amendments": amendments,
        "agreement": (agreement := documents["agreement.json"]["questions"]),
        "own_questions": _own_questions(protocols, agreement),
        "confirming": {kind: each for kind, each in agreement.items() if each["confirmed"] is not None},
        "reference_labels": sum(facts["reference_provenance"].values()),
        "hid_proposal": any(set(each) != {"proposal_shown"} for each in modes.values()),
        "unasked_wording": [name for name in wording if name not in facts.get("reference_parts", ())],
        "sexes": SEXES,
        "scored": in_rank_order(documents["scores.json"]["best"]["runs"]),
        "scheme": metrics_of(release_data.benchmark, release_data.runs),
        "about": release_data.benchmark.title.lower(),
        "cases_path": release_data.benchmark.case_format.file_name,
        "paths": paths,
        "has_images": any(path.startswith("images/") for path in paths),
        "has_played_pictures": any(path.startswith(PLAYED_PICTURES) for path in paths),
        "has_ages_or_sexes": summary["age_and_sex"][UNSTATED][UNSTATED] < facts["cases"],
        "published": in_words(window_in(facts.get("window", {}))),
        "kept_out": kept_out(facts),
        "excluded": len(facts["left_out"]) + sum(kept_out(facts).values()),
        "first_impressions": shown_readers(
            documents["scores.json"]["best"].get("first_impressions"), release_data.runs
        ),
        "own_depths": [run for run in release_data.runs if run.plan.depth],
        "baselines": [run.name for run in release_data.runs if run.settings.player == "doctor"],
        "unfinished_runs": [run for run in release_data.runs if run.unfinished],
        "changes": documents[CHANGES],
    }
    header = yaml.safe_dump(
        _metadata(
            release_data.benchmark, metrics_of(release_data.benchmark, release_data.runs), facts, paths
        ),
        sort_keys=False,
        allow_unicode=True,
    )
    text = render_to_string([f"{release_data.benchmark.name}/card.md", "releases/card.md"], context)
    return f"---\n{header}---\n\n{text}"


def _own_questions(
    protocols: list[tuple[int, ProtocolSettings]], agreement: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """A row for each wording, with the versions that had it. Agreement goes with the last."""
    by_name: dict[str, list[dict[str, Any]]] = {}
    for version, settings in protocols:
        for question in settings.questions:
            rows = by_name.setdefault(question.name, [])
            if rows and (rows[-1]["question"], rows[-1]["last"]) == (question, version - 1):
                rows[-1]["last"] = version
            else:
                rows.append(
                    {
                        "question": question,
                        "first": version,
                        "last": version,
                        "answers": _answers_to(question),
                    }
                )
    for name, rows in by_name.items():
        rows[-1]["agreement"] = agreement.get(name)
    return [row for rows in by_name.values() for row in rows]


def _answers_to(question: OwnQuestion) -> str:
    options, tolerance = "; ".join(question.options), question.value_type().describe(question.tolerance, {})
    return {
        "yes_no": "Yes or no",
        "choice": f"One of: {options}",
        "multiple": f"Any of: {options}",
        "scale": f"A scale: {options}",
        "number": f"A number. Those within {tolerance} agree, and gold is their mean",
        "text": "Text",
    }[question.type]


def _metadata(
    benchmark: BenchmarkType, metrics: MetricSet, facts: Mapping[str, Any], paths: Collection[str]
) -> dict[str, Any]:
    spec, columns = benchmark.release, FlatTables(benchmark, metrics).columns
    tables = [name for name in columns if table_path(name) in paths]
    licence = "-".join(facts["statement"]["licence"].lower().split())
    return {
        "pretty_name": " ".join(f"{facts['title']} {facts['version']}".split()),
        "license": licence if licence in _HUB_LICENCES else "other" if licence else "unknown",
        "task_categories": list(spec.hub_tasks),
        "tags": [*spec.hub_tags, *["synthetic"] * facts["synthetic"]],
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


def flow_chart(facts: Mapping[str, Any]) -> str:
    """``facts`` are the manifest's."""
    released, held_out, reasons = facts["cases"], facts["held_out"], Counter(facts["left_out"].values())
    common = reasons.most_common(_MOST_REASONS)
    rest = reasons.total() - sum(count for _, count in common)
    excluded = [f"{count}: {shorten(reason, 46, placeholder='…')}" for reason, count in common]
    excluded += [f"{rest}: other reasons"] * bool(rest)
    unwindowed = kept_out(facts)
    excluded += [f"{count}: {reason}" for reason, count in unwindowed.items()]
    absent = reasons.total() + sum(unwindowed.values())
    unsettled = len(facts["unsettled_cases"])
    stages = [
        [f"{count_of(released + held_out + absent, 'case')} in the project"],
        [f"{count_of(released + held_out, 'case')} included"],
        [
            f"{count_of(released, 'case')} in these files",
            f"{released - unsettled} settled, {unsettled} unsettled",
        ],
    ]
    exits = [[f"{absent} excluded", *excluded], [f"{held_out} held out, on the server only"]]

    drawing = Drawing("flow", "Cases included and excluded", caption="")
    colours, top = drawing.palette, 8.0

    def box(left: float, top: float, width: float, lines: list[str]) -> float:
        height = 16 + 17 * len(lines)
        drawing.add(
            drawing.body,
            "rect",
            x=left,
            y=top,
            width=width,
            height=height,
            rx=4,
            fill="none",
            stroke=colours.muted,
        )
        for place, line in enumerate(lines):
            drawing.text(
                drawing.body, left + 10, top + 21 + 17 * place, line, font_weight=400 if place else 600
            )
        return top + height

    for place, stage in enumerate(stages):
        top = box(8, top, 220, stage)
        if place < len(exits):
            end = box(270, top + 10, 340, exits[place]) + 10
            drawing.line(
                drawing.body,
                [(118, top), (118, end), (113, end - 7), (118, end), (123, end - 7)],
                colours.muted,
            )
            y = (top + end) / 2
            drawing.line(
                drawing.body, [(118, y), (270, y), (263, y - 5), (270, y), (263, y + 5)], colours.muted
            )
            top = end
    said = (stages[0], exits[0], stages[1], exits[1], stages[2])
    return drawing.finish(top, ". ".join("; ".join(lines) for lines in said))
