"""Cases whose results suggest a fault of the case, and not of the models."""

from dataclasses import dataclass

from adjudication.results.leaderboard.board import Board

# One model that fails says nothing of the case.
_FEWEST_MODELS = 2
ALL_FAIL, FROM_HISTORY = "Every model fails", "Solved from the history alone"


@dataclass(frozen=True)
class Flag:
    case_id: str
    reason: str
    # The runs that show it, and how many could have.
    runs: list[int]
    of: int


def flagged_cases(board: Board) -> list[Flag]:
    models = [run for run in board.runs if run.settings.player != "doctor"]
    with_evidence = {
        run.number: run.settings.model for run in models if run.settings.setting != "history-only"
    }
    flags = []
    for case in board.cases:
        scores = {run.number: case.by_run[run.number] for run in models if run.number in case.by_run}
        # An ungraded answer may be right.
        if all(score.is_solved is False for score in scores.values()):
            failed = [number for number in scores if number in with_evidence]
            if len({with_evidence[number] for number in failed}) >= _FEWEST_MODELS:
                flags.append(Flag(case.case_id, ALL_FAIL, failed, len(failed)))
        # Ungraded ones count against it, since right answers are graded first, by definition.
        guessed = {
            n: bool(s.is_solved_from_history) for n, s in scores.items() if s.has_answered_from_history
        }
        if 2 * sum(guessed.values()) > len(guessed):
            right = [number for number, solved in guessed.items() if solved]
            flags.append(Flag(case.case_id, FROM_HISTORY, right, len(guessed)))
    return sorted(flags, key=lambda flag: (flag.reason, -len(flag.runs) / flag.of))
