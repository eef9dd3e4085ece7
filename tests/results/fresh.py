from adjudication.gold.labels import gold_for_scoring
from adjudication.judges.panel import current_grades
from adjudication.judges.verdicts import OWN_JUDGES, with_verdicts
from adjudication.results.leaderboard import Board
from adjudication.results.project_scores import run_infos
from adjudication.results.scores import sampled_runs, score_case
from adjudication.review.loading import each_case_data
from cases.revisions import active_cases, benchmark_of


def fresh_board(project, judge):
    """From the record alone, with no stored score, figure or verdict."""
    runs, llm = run_infos(project), current_grades(project)
    sampled = sampled_runs(runs)
    judges = OWN_JUDGES if sampled and judge in ("best", "physicians") else [judge]
    cases = [
        score_case(with_verdicts(gold_for_scoring(each), judges, llm), judge, sampled)
        for _, each in each_case_data(project, list(active_cases(project).values_list("pk", flat=True)))
    ]
    return Board(benchmark_of(project), judge, runs, cases)
