"""What a board of workups says beyond its scores: progress by turn, bottlenecks and suspect cases."""

from collections import defaultdict
from dataclasses import dataclass

from adjudication.benchmarks.workup.metrics.reliability import bin_of, scores_by_bin
from adjudication.benchmarks.workup.metrics.scores import workup_score
from adjudication.benchmarks.workup.metrics.trajectory import OUTCOMES
from adjudication.results.leaderboard import Board
from adjudication.results.scores import RunInfo
from adjudication.results.selection import ChosenResults, ScoreRows
from adjudication.trajectories.records import WHOLE_EXAMINATIONS
from scoring.errors import InputError
from scoring.intervals import SHARE, SIGNED, Estimate, bounded_mean, mean_difference

# From the least help to the most.
_SETTINGS = (
    "history-only",
    "official",
    "random-order-reveal",
    "gold-order-reveal",
    "all-images-at-once",
    "oracle-findings",
)
_OFFICIAL, _ORACLE = "official", "oracle-findings"
# One model that fails says nothing of the case.
_FEWEST_MODELS = 2
_ALL_FAIL, _FROM_HISTORY = "Every model fails", "Solved from the history alone"


@dataclass(frozen=True)
class Gap:
    """The diagnosis score that is lost to one cause."""

    cause: str
    meaning: str
    estimate: Estimate
    # The two runs behind it, the helped one first. Reasoning has only that one.
    runs: tuple[int, ...]


@dataclass(frozen=True)
class ModelSettings:
    model: str
    # On the cases that all of these runs have a score for.
    scores: list[tuple[RunInfo, Estimate]]
    gaps: list[Gap]
    # Named only if all three gaps are known, and intervals put its own above 0 and above each other.
    bottleneck: str | None
    # The most cases that one of these runs could have had.
    scorable: int


def settings_by_model(board: Board) -> list[ModelSettings]:
    """For each model with graded runs in two or more settings.

    Of two in one setting, a ranked one counts before one that is not, and otherwise the later.
    """
    ranked = {run["number"] for run in board.summaries if run["rank"]}
    by_model: dict[str, dict[str, RunInfo]] = defaultdict(dict)
    graded = [
        run for run in board.runs if run.settings.setting in _SETTINGS and board.values(run.number, "S_dx")
    ]
    for run in sorted(graded, key=lambda run: (run.number in ranked, run.number)):
        own = run.settings
        # A gap between settings must not be one between reveal rules. A run without requests serves both.
        alike = (
            [each.settings for each in graded if each.settings.model == own.model]
            if own.is_passive
            else [own]
        )
        for rule in sorted({each.reveal for each in alike if not each.is_passive}) or [own.reveal]:
            by_model[own.model + WHOLE_EXAMINATIONS * (rule == "examination")][own.setting] = run
    found = (_compared(board, model, runs) for model, runs in by_model.items() if len(runs) > 1)
    return [each for each in found if each.scores[0][1].n]


def _compared(board: Board, model: str, runs: dict[str, RunInfo]) -> ModelSettings:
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
        for setting in _SETTINGS
        if setting in runs
    ]
    bottleneck = next((gap.cause for gap in gaps if stands_out(gap)), None)
    return ModelSettings(
        model, scores, gaps, bottleneck, max(len(run.scorable(board.cases)) for run in runs.values())
    )


@dataclass(frozen=True)
class SuspectCase:
    case_id: str
    reason: str
    # The runs that show it, and how many could have.
    runs: list[int]
    of: int


def suspect_cases(board: Board) -> list[SuspectCase]:
    """Those whose results suggest a fault of the case, and not of the models."""
    models = [run for run in board.runs if run.settings.player != "doctor"]
    with_evidence = {
        run.number: run.settings.model for run in models if run.settings.setting != "history-only"
    }
    flags = []
    for case in board.cases:
        scores = {
            run.number: workup_score(case.by_run[run.number]) for run in models if run.number in case.by_run
        }
        # An ungraded answer may be right.
        if all(score.is_solved is False for score in scores.values()):
            failed = [number for number in scores if number in with_evidence]
            if len({with_evidence[number] for number in failed}) >= _FEWEST_MODELS:
                flags.append(SuspectCase(case.case_id, _ALL_FAIL, failed, len(failed)))
        # Ungraded ones count against it, since right answers are graded first, by definition.
        guessed = {
            n: bool(s.is_solved_from_history) for n, s in scores.items() if s.has_answered_from_history
        }
        if 2 * sum(guessed.values()) > len(guessed):
            right = [number for number, solved in guessed.items() if solved]
            flags.append(SuspectCase(case.case_id, _FROM_HISTORY, right, len(guessed)))
    return sorted(flags, key=lambda flag: (flag.reason, -len(flag.runs) / flag.of))


def scores_by_turn(board: Board) -> dict[int, list[Estimate]]:
    """For each run whose leading diagnoses are all graded, their mean score in each turn."""
    found = {}
    for run in (run for run in board.runs if not run.settings.is_final_answer):
        rows = (workup_score(score).by_turn for score in board.scores(run.number).values())
        turns = list(zip(*rows, strict=True))
        if turns and not any(None in turn for turn in turns):
            found[run.number] = [bounded_mean(turn, SHARE) for turn in turns]
    return found


def scores_by_confidence(board: Board) -> dict[int, list[Estimate]]:
    """For each run, its diagnosis score in each bin of stated confidence."""
    return {
        run.number: scores_by_bin(score.metrics for score in board.scores(run.number).values())
        for run in board.runs
    }


def chosen_trajectories(selection: ChosenResults, number: int) -> ScoreRows:
    """Those with the chosen outcome or confidence. With a metric, the lowest values come first."""
    rows = list(selection.board.scores(number).items())
    if outcome := selection.query.get("outcome"):
        if outcome not in OUTCOMES:
            raise InputError(f"“{outcome}” is not an outcome. Choose one of: {', '.join(OUTCOMES)}.")
        rows = [row for row in rows if row[1].metrics[outcome]]
    if selection.query.get("wrong_lesion"):
        rows = [row for row in rows if workup_score(row[1]).has_wrong_lesion]
    if (place := selection.number("bin")) is not None:
        rows = [row for row in rows if (p := row[1].metrics["p_max"]) is not None and bin_of(p) == place]
    if selection.query.get("metric"):
        metric = selection.metric()
        rows.sort(key=lambda row: ((value := row[1].metrics.get(metric)) is None, value))
    return rows
