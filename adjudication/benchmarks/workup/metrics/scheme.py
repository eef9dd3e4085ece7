"""The scheme of diagnostic workups, whose metrics are in ``scoring.metrics``."""

from adjudication.benchmarks.workup.metrics.trajectory import HEADLINE, METRICS
from adjudication.results.glossary import HEADLINE_TERMS
from adjudication.results.metrics import CUTOFF, MetricSet
from adjudication.trajectories.records import RunSettings
from scoring.intervals import COUNT, SHARE, SIGNED, Bounds

SCHEME = MetricSet(
    benchmark="workup",
    terms=HEADLINE_TERMS,
    more_metrics=METRICS[len(HEADLINE) :],
    facets={
        "difficulty": "Difficulty",
        "rarity": "Rarity",
        "section": "Section",
        "tag": "Tag",
        "supported": "Supported by the evidence",
        CUTOFF: "Training cut-off",
    },
)


def workup_bounds(metric: str, settings: RunSettings) -> Bounds:
    """What the metric can be on one case of such a run."""
    by_turn = Bounds(1, settings.horizon + 1)
    # In a passive setting the case decides the number of turns, and not the budget.
    is_one_turn = settings.is_final_answer or settings.setting == "history-only"
    turns = 1 if is_one_turn else COUNT.high if settings.is_passive else settings.budget + 1
    return {
        **dict.fromkeys(("S_conf", "S_traj_conf_actual", "S_traj_conf_Tmax"), SIGNED),
        "time_to_hit4": Bounds(1, settings.budget + 2),
        "time_to_diagnostic_guess": by_turn,
        "time_to_clinically_acceptable_diagnosis": by_turn,
        "num_requests": Bounds(0, 0 if settings.is_passive else settings.budget),
        "num_turns": Bounds(1, turns),
        "cost": COUNT,
    }.get(metric, SHARE)
