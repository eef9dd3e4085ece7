"""Plain words for metrics and judges, as pages show them."""

from typing import NamedTuple

from scoring.intervals import SHARE, SIGNED, Bounds


class Term(NamedTuple):
    name: str
    title: str
    meaning: str
    lower_is_better: bool = False
    # Otherwise it is a mean over cases, which may pass 1.
    is_share: bool = True
    # What it can be on one case.
    bounds: Bounds = SHARE


HEADLINE_TERMS = (
    Term("S_dx", "Diagnosis", "The final diagnosis grade, out of 1"),
    Term("S_loc", "Location", "The final location grade, out of 1"),
    Term("S_ddx", "Final list", "The grade of the final differential, out of 1"),
    Term("S_ER", "Essential recall", "The share of essential evidence that was requested"),
    Term(
        "B_opt",
        "Optional burden",
        "The share of revealed evidence that was not essential",
        lower_is_better=True,
    ),
    Term("B_inv", "Invalid requests", "The share of requests that matched nothing", lower_is_better=True),
    Term("S_order", "Order", "The share of pairs requested in gold order"),
    Term("S_traj", "Trajectory", "The mean grade of the leading diagnosis over the turns"),
    Term(
        "S_conf",
        "Confidence",
        "Final probability on acceptable diagnoses, less that on others; from −1 to 1",
        bounds=SIGNED,
    ),
)
OUTCOME_TERMS = (
    Term("supported_diagnosis", "Supported diagnosis", "Right, having seen all the essential evidence"),
    Term("unsupported_guess", "Unsupported guess", "Right, without all the essential evidence"),
    Term(
        "premature_closure",
        "Premature closure",
        "Wrong, and chose to stop without all the essential evidence",
    ),
    Term("failed_with_evidence", "Failed with the evidence", "Wrong, having seen all the essential evidence"),
    Term("out_of_budget", "Out of budget", "Wrong, and forced to stop without all the essential evidence"),
)
