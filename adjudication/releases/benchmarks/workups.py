"""The scheme of diagnostic workups, whose metrics are in ``scoring.metrics``."""

from adjudication.releases.benchmarks.scheme import CUTOFF, Scheme
from adjudication.releases.glossary import HEADLINE_TERMS
from scoring.metrics import HEADLINE, METRICS

SCHEME = Scheme(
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
