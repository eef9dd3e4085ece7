"""The sound trajectories as conversations, and the reward of every trajectory."""

from collections import Counter
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from adjudication.gold.labels import CaseGold
from adjudication.judges.panel import current_grades
from adjudication.judges.verdicts import with_verdicts
from adjudication.releases.anonymising import anonymised_trajectory
from adjudication.releases.exporting import Bundle, each_exported
from adjudication.releases.placements import withheld_counts, withheld_sentence
from adjudication.releases.shared_images import pixels_by_case, pixels_in
from adjudication.releases.training import (
    FLOOR,
    Chat,
    RewardParts,
    TrainingExport,
    Weights,
    provenance_of,
    reason_to_leave_out,
    reward,
)
from adjudication.review.blinding.visibility import EVERYTHING, reveal
from adjudication.trajectories.runs import published_runs, published_trajectories
from cases.anonymising import Anonymiser
from cases.blackouts import apply_blackouts
from cases.formats.json_file import as_json, json_line
from cases.removed_images import RemovedImages
from cases.revisions import benchmark_of, published_cases
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.withholding import require_clear
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.transactions import snapshot
from scoring.errors import InputError
from scoring.wording import count_of, some_of

FORMAT_VERSION = 1
# Who may judge for the reward. Soundness always rests on settled labels alone.
REWARD_JUDGES = ("best", "physicians")


def export_training(
    project: Project,
    weights: Weights,
    judge: str = "best",
    *,
    by: Member | None = None,
    progress: Progress = silent,
) -> Bundle:
    export = benchmark_of(project).require("An export for training", lambda each: each.release.training)
    apply_blackouts(project)
    upgrade_stacks(project, progress)
    with snapshot():
        rows, llm = _Rows(project, export, weights, judge), current_grades(project)
        withheld = withheld_counts(project)
        held_out = pixels_by_case(published_cases(project).filter(is_held_out=True))
        sealed, sharing = {each for own in held_out.values() for each in own}, []
        for case in each_exported(project, progress):
            if sealed and _would_show(case, sealed):
                sharing.append(case.data.case_id)
            else:
                rows.add(with_verdicts(case, [judge], llm))
        warnings = _sharing_warnings(sharing) + rows.anonymiser.warnings()
    if sharing and not rows.rewards:
        raise InputError(f"Nothing is left to export. {warnings[0]} Import or play a run of other cases.")
    if not rows.rewards:
        raise InputError("No case that can be exported has a trajectory yet. Import or play a run first.")
    require_clear(project, rows.images.values(), progress)
    if by:
        reveal(by, EVERYTHING)
    # Without the number of sound ones, which is what readers have answered.
    total = count_of(len(rows.rewards), "trajectory", "trajectories")
    audit.record(project, by, "training.exported", f"Exported {total} for training")
    report = rows.report() | {"withheld_cases": withheld, "sharing_cases": len(sharing), "warnings": warnings}
    report["summary"] = _summary(report, export.reasons)
    documents = {
        "trajectories.jsonl": b"".join(rows.conversations),
        "rewards.jsonl": b"".join(rows.rewards),
        "report.json": as_json(report),
    }
    return Bundle(documents, rows.images, report)


class _Rows:
    def __init__(self, project: Project, export: TrainingExport, weights: Weights, judge: str) -> None:
        self._project, self._weights, self._judge = project, weights, judge
        self._export = export
        self._runs = dict(published_runs(project).values_list("number", "name"))
        self._jpegs = set(project.images.filter(media_type="image/jpeg").values_list("sha256", flat=True))
        self._copies = RemovedImages(project).copies()
        self._left_out: Counter[str] = Counter()
        self._sources: Counter[str] = Counter()
        self._unknown = 0
        self.anonymiser = Anonymiser(project)
        self.conversations: list[bytes] = []
        self.rewards: list[bytes] = []
        self.images: dict[str, str] = {}

    def add(self, case: CaseGold) -> None:
        appraisals = self._export.appraise(case, self._judge)
        of_case = cache(partial(self.anonymiser.of_case, case.data.case_id, case.data.record))
        for trajectory in case.data.trajectories:
            appraisal = appraisals[trajectory.run]
            names = {
                "case_id": case.data.case_id,
                "run": self._runs[trajectory.run],
                "model": trajectory.settings.model,
                "setting": trajectory.settings.setting,
                **trajectory.settings.stated_rule,
                "synthetic": self._project.is_synthetic,
            }
            reason = reason_to_leave_out(self._export, case, trajectory, appraisal.faults)
            verdict = {"sound": reason is None, "left_out_because": reason}
            self.rewards.append(json_line(names | self._reward(appraisal.parts) | verdict))
            self._unknown += appraisal.parts.is_right is None
            if reason:
                self._left_out[reason] += 1
                continue
            chat, provenance = Chat(self._path_of), provenance_of(self._export, case, trajectory)
            stored = published_trajectories(self._project).only("extra")
            extra = stored.get(run__number=trajectory.run, case__key=case.data.case_id).extra
            safe = replace(
                trajectory,
                record=anonymised_trajectory(trajectory.record, of_case()),
                seen=of_case().exported(trajectory.seen),
            )
            further = self._export.write(safe, of_case().carried(extra), chat)
            said = of_case().unquoted({"messages": chat.messages} | further | provenance)
            self.conversations.append(json_line(names | said))
            self._sources[provenance["provenance"]] += 1

    def report(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "synthetic": self._project.is_synthetic,
            "trajectories": len(self.rewards),
            "sound": len(self.conversations),
            "provenance": dict(sorted(self._sources.items())),
            "left_out": {
                reason: self._left_out[reason] for reason in self._export.reasons if self._left_out[reason]
            },
            "unknown_rewards": self._unknown,
            "images": len(self.images),
            "judge": self._judge,
            "weights": asdict(self._weights) | {"floor": FLOOR},
        }

    def _reward(self, parts: RewardParts) -> dict[str, Any]:
        right = parts.is_right
        return {
            "reward": None if right is None else reward(right, parts.consistency, parts.calls, self._weights),
            "parts": {"correct": right, "consistency": parts.consistency, "calls": parts.calls},
            "sources": {"correct": parts.right_source, "consistency": parts.consistency_source},
            "weights": asdict(self._weights),
        }

    def _path_of(self, sha256: str) -> str:
        """By its hash, since a file's own name often gives the diagnosis away."""
        sha256 = self._copies.get(sha256, sha256)
        path = f"images/{sha256}.{'jpg' if sha256 in self._jpegs else 'png'}"
        self.images[path] = sha256
        return path


def _summary(report: dict[str, Any], reasons: dict[str, str]) -> str:
    total = count_of(report["trajectories"], "trajectory", "trajectories")
    sources = ", ".join(f"{count} {source}" for source, count in report["provenance"].items())
    lines = [
        f"Sound: {report['sound']} of {total}{f' (labels: {sources})' if sources else ''}. "
        f"Rewards: {report['trajectories'] - report['unknown_rewards']} known, "
        f"{report['unknown_rewards']} unknown.{withheld_sentence(report['withheld_cases'])}",
        *(f"{count} left out: {reasons[reason]}." for reason, count in report["left_out"].items()),
    ]
    return "\n".join(lines)


def _would_show(case: CaseGold, sealed: set[str]) -> bool:
    """A run may have seen an earlier revision."""
    played = [record for each in case.data.trajectories for record in (each.seen, case.data.record)]
    return any(not sealed.isdisjoint(pixels_in(record)) for record in played)


def _sharing_warnings(keys: list[str]) -> list[str]:
    amount = count_of(len(keys), "case is", "cases are")
    return [f"{amount} left out for having an image of a held-out case: {some_of(keys)}."] if keys else []
