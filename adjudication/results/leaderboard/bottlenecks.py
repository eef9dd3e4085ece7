"""What holds a model back, told from its runs in different evidence settings."""

from collections import defaultdict
from dataclasses import dataclass

from adjudication.results.leaderboard.board import Board
from adjudication.results.scores import RunInfo
from scoring.intervals import SHARE, SIGNED, Estimate, bounded_mean, mean_difference

# From the least help to the most.
SETTINGS = (
    "history-only",
    "official",
    "random-order-reveal",
    "gold-order-reveal",
    "all-images-at-once",
    "oracle-findings",
)
_OFFICIAL, _ORACLE = "official", "oracle-findings"


@dataclass(frozen=True)
class Gap:
    """The diagnosis score that is lost to one cause."""

    cause: str
    meaning: str
    estimate: Estimate
    # The two runs behind it, the helped one first. Reasoning has only that one.
    runs: tuple[int, ...]


@dataclass(frozen=True)
class Settings:
    model: str
    # On the cases that all of these runs have a score for.
    scores: list[tuple[RunInfo, Estimate]]
    gaps: list[Gap]
    # Named only if all three gaps are known, and intervals put its own above 0 and above each other.
    bottleneck: str | None
    # The most cases that one of these runs could have had.
    scorable: int


def settings_by_model(board: Board) -> list[Settings]:
    """For each model with graded runs in two or more settings.

    Of two in one setting, a ranked one counts before one that is not, and otherwise the later.
    """
    ranked = {run["number"] for run in board.summaries if run["rank"]}
    by_model: dict[str, dict[str, RunInfo]] = defaultdict(dict)
    for run in sorted(board.runs, key=lambda run: (run.number in ranked, run.number)):
        if run.settings.setting in SETTINGS and board.values(run.number, "S_dx"):
            by_model[run.settings.model][run.settings.setting] = run
    found = (_compared(board, model, runs) for model, runs in by_model.items() if len(runs) > 1)
    return [each for each in found if each.scores[0][1].n]


def _compared(board: Board, model: str, runs: dict[str, RunInfo]) -> Settings:
    values = {setting: board.values(run.number, "S_dx") for setting, run in runs.items()}
    shared = sorted(set.intersection(*(set(each) for each in values.values())))
    losses: dict[str, dict[str, float]] = {}
    gaps = []

    def add(cause: str, meaning: str, helped: str, unhelped: str | None) -> None:
        settings = (helped, unhelped) if unhelped else (helped,)
        if runs.keys() >= set(settings):
            losses[cause] = {
                key: values[helped][key] - values[unhelped][key] if unhelped else 1 - values[helped][key]
                for key in shared
            }
            numbers = tuple(runs[setting].number for setting in settings)
            lost = bounded_mean(list(losses[cause].values()), SIGNED if unhelped else SHARE)
            gaps.append(Gap(cause, meaning, lost, numbers))

    given = "gold-order-reveal" if "gold-order-reveal" in runs else "all-images-at-once"
    add("Planning", f"{given} less {_OFFICIAL}", given, _OFFICIAL)
    add("Reading the images", f"{_ORACLE} less {_OFFICIAL}", _ORACLE, _OFFICIAL)
    add("Reasoning", f"full marks less {_ORACLE}", _ORACLE, None)

    def stands_out(gap: Gap) -> bool:
        others = (each for name, each in losses.items() if name != gap.cause)
        leads = [gap.estimate, *(mean_difference(losses[gap.cause], each, SIGNED) for each in others)]
        return len(gaps) == 3 and all((each.low or 0) > 0 for each in leads)

    scores = [
        (runs[setting], bounded_mean([values[setting][key] for key in shared], SHARE))
        for setting in SETTINGS
        if setting in runs
    ]
    bottleneck = next((gap.cause for gap in gaps if stands_out(gap)), None)
    return Settings(
        model, scores, gaps, bottleneck, max(len(run.scorable(board.cases)) for run in runs.values())
    )
