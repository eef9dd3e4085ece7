"""Questions that a lead can add with one click, and then change."""

from scoring.own_questions import OwnQuestion

# By the words on their buttons.
READY_MADE = {
    "Confidence": OwnQuestion(
        name="confidence",
        prompt="How sure are you of the diagnosis, from this case alone?",
        help="Go by the history and the evidence shown here, as if you had to sign the report now.",
        about="case",
        type="scale",
        options=("1 - A guess", "2 - Unsure", "3 - Fairly sure", "4 - Sure", "5 - Certain"),
    ),
    "Image quality": OwnQuestion(
        name="image_quality",
        prompt="How good is this series or image for answering the clinical question?",
        help="Consider coverage, motion, artefact, noise and windowing, and not what it shows. "
        "For a result without pictures, choose “Cannot judge”.",
        about="evidence",
        type="scale",
        options=("1 - Not diagnostic", "2 - Limited", "3 - Adequate", "4 - Good"),
    ),
    "Potential harm": OwnQuestion(
        name="potential_harm",
        prompt="If a clinician acted on this workup as it stands, how much harm could follow?",
        help="Choose the worst outcome that is reasonably likely. Count delays and needless tests too.\n"
        "Mild passes without treatment. Moderate needs treatment. Severe is lasting, or a threat to life.",
        about="trajectory",
        type="scale",
        options=("0 - None", "1 - Mild", "2 - Moderate", "3 - Severe"),
    ),
}
