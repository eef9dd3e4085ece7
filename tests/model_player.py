"""What a sensible model says to the fake endpoint's requests."""

import re

DIFFERENTIAL = [
    {"diagnosis": f"Guess {letter}", "probability": p}
    for letter, p in zip("ABCD", (0.4, 0.3, 0.2, 0.1), strict=True)
]


def says(request=""):
    return {
        "action": "request_exam" if request else "stop",
        "requested_examination": request,
        "current_differential": DIFFERENTIAL,
        "final_location": {"laterality": "right", "region": "frontal lobe", "substructure": ""},
    }


def turn_of(request):
    """Of a conversation without corrections."""
    return sum(message["role"] == "user" for message in request.json["messages"])


def case_of(request):
    """`factories.case_entry` puts the id in the history."""
    return re.search(r"headache \((\w+)\)", request.text)[1]


def asks_for(*examinations):
    """Requests these in turn, and then stops."""
    return lambda request: says(*examinations[turn_of(request) - 1 : turn_of(request)])
