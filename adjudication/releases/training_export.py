"""The sound trajectories as conversations, and the reward of every trajectory."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

from adjudication.benchmarks.tools import training
from adjudication.benchmarks.workup import training as workups
from adjudication.gold.case_data import TrajectoryData
from adjudication.gold.labels import CaseGold
from adjudication.judges.llm_grades import current_grades
from adjudication.judges.verdicts import with_verdicts
from adjudication.releases.anonymising import played
from adjudication.releases.contents.manifest import as_json
from adjudication.releases.exporting import Bundle, each_exported, json_line, sharing_warnings
from adjudication.releases.placements import withheld_counts, withheld_sentence
from adjudication.releases.training import (
    REASONS,
    Appraisal,
    Chat,
    RewardParts,
    provenance_of,
    reason_to_leave_out,
)
from adjudication.review.visibility import EVERYTHING, reveal
from adjudication.trajectories.runs import published_runs, published_trajectories
from cases.anonymising import Anonymiser
from cases.blackouts import apply_blackouts
from cases.removed_images import RemovedImages
from cases.revisions import kind_of, require_benchmark
from cases.stack_upgrade import upgrade_stacks
from cases.text_search.withholding import require_clear
from projects import audit
from projects.models import Member, Project
from projects.progress import Progress, silent
from projects.transactions import snapshot
from scoring.benchmarks import Benchmark
from scoring.errors import InputError
from scoring.reward import FLOOR, Weights, reward
from scoring.wording import count_of

FORMAT_VERSION = 1
# Who may judge for the reward. Soundness always rests on settled labels alone.
REWARD_JUDGES = ("best", "physicians")


@dataclass(frozen=True)
class _Kind:
    # By the run's number.
    appraise: Callable[[CaseGold, str], dict[int, Appraisal]]
    # Fills the chat from a trajectory and its `extra`, and returns the row's further fields.
    write: Callable[[TrajectoryData[Any], dict[str, Any], Chat], dict[str, Any]]


TRAINABLE: dict[Benchmark, _Kind] = {
    "workup": _Kind(workups.appraise, workups.write),
    "tools": _Kind(training.appraise, training.write),
}


def export_training(
    project: Project,
    weights: Weights,
    judge: str = "best",
    *,
    by: Member | None = None,
    progress: Progress = silent,
) -> Bundle:
    require_benchmark(project, "An export for training", *TRAINABLE)
    apply_blackouts(project)
    upgrade_stacks(project, progress)
    with snapshot():
        rows, llm = _Rows(project, weights, judge), current_grades(project)
        withheld = withheld_counts(project)
        for case in each_exported(project, progress):
            rows.add(with_verdicts(case, [judge], llm))
        warnings = sharing_warnings(project, rows.case_pictures) + rows.anonymiser.warnings()
    if not rows.rewards:
        raise InputError("No case that can be exported has a trajectory yet. Import or play a run first.")
    require_clear(project, rows.images.values(), progress)
    if by:
        reveal(by, EVERYTHING)
    # Without the number of sound ones, which is what readers have answered.
    total = count_of(len(rows.rewards), "trajectory", "trajectories")
    audit.record(project, by, "training.exported", f"Exported {total} for training")
    report = rows.report() | {"withheld_cases": withheld, "warnings": warnings}
    report["summary"] = _summary(report)
    documents = {
        "trajectories.jsonl": b"".join(rows.conversations),
        "rewards.jsonl": b"".join(rows.rewards),
        "report.json": as_json(report),
    }
    return Bundle(documents, rows.images, report)


class _Rows:
    def __init__(self, project: Project, weights: Weights, judge: str) -> None:
        self._project, self._weights, self._judge = project, weights, judge
        self._kind = TRAINABLE[kind_of(project)]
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
        self.case_pictures: dict[str, list[str]] = {}

    def add(self, case: CaseGold) -> None:
        appraisals = self._kind.appraise(case, self._judge)
        if case.data.trajectories:
            self.case_pictures[case.data.case_id] = [each.sha256 for each in case.reference.all_pictures()]
        of_case = cache(partial(self.anonymiser.of_case, case.data.case_id, case.data.record))
        for trajectory in case.data.trajectories:
            appraisal = appraisals[trajectory.run]
            names = {
                "case_id": case.data.case_id,
                "run": self._runs[trajectory.run],
                "model": trajectory.settings.model,
                "setting": trajectory.settings.setting,
                "synthetic": self._project.is_synthetic,
            }
            reason = reason_to_leave_out(case, trajectory, appraisal.faults)
            verdict = {"sound": reason is None, "left_out_because": reason}
            self.rewards.append(json_line(names | self._reward(appraisal.parts) | verdict))
            self._unknown += appraisal.parts.is_right is None
            if reason:
                self._left_out[reason] += 1
                continue
            chat, provenance = Chat(self._path_of), provenance_of(case, trajectory)
            stored = published_trajectories(self._project).only("extra")
            extra = stored.get(run__number=trajectory.run, case__key=case.data.case_id).extra
            safe = replace(
                trajectory,
                record=played(trajectory.record, of_case()),
                seen=of_case().exported(trajectory.seen),
            )
            further = self._kind.write(safe, of_case().carried(extra), chat)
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
            "left_out": {reason: self._left_out[reason] for reason in REASONS if self._left_out[reason]},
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


def _summary(report: dict[str, Any]) -> str:
    total = count_of(report["trajectories"], "trajectory", "trajectories")
    sources = ", ".join(f"{count} {source}" for source, count in report["provenance"].items())
    lines = [
        f"Sound: {report['sound']} of {total}{f' (labels: {sources})' if sources else ''}. "
        f"Rewards: {report['trajectories'] - report['unknown_rewards']} known, "
        f"{report['unknown_rewards']} unknown.{withheld_sentence(report['withheld_cases'])}",
        *(f"{count} left out: {REASONS[reason]}." for reason, count in report["left_out"].items()),
    ]
    return "\n".join(lines)
