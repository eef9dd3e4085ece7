"""Plays a run through Workup's API, with the standard library alone. Put your model in `decide`.

WORKUP_TOKEN=wk_... python agent.py http://127.0.0.1:8000 PROJECT
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
from typing import Any

Json = dict[str, Any]


def decide(observations: list[Json], images: list[bytes], points: bool) -> Json:
    """A placeholder player, which asks for one MRI and then guesses.

    It gets every turn of the case so far, the present one last, and every image so far, as PNG or JPEG.
    With `points`, the run asks for a point on the lesion.
    """
    differential = [
        {"diagnosis": "Glioma", "probability": 0.4},
        {"diagnosis": "Metastasis", "probability": 0.3},
        {"diagnosis": "Infarct", "probability": 0.2},
        {"diagnosis": "Abscess", "probability": 0.1},
    ]
    if len(observations) == 1 and observations[-1]["may_request"]:
        return {"current_differential": differential, "requested_examination": "MRI of the brain"}
    location: Json = {"laterality": "left", "region": "brain"}
    if points and images:
        # Images count from 1. x and y are shares of the width and height, from the top left corner.
        location["point"] = {"image": len(images), "x": 0.65, "y": 0.5}
    return {"current_differential": differential, "final_location": location}


class Refused(SystemExit):
    """The site's answer, which asking again would not change."""


def call(address: str, body: Json | None = None, tries: int = 15) -> bytes:
    """Every call is safe to repeat."""
    headers = {"Authorization": f"Bearer {os.environ['WORKUP_TOKEN']}", "Content-Type": "application/json"}
    request = urllib.request.Request(address, None if body is None else json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return bytes(response.read())
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429:
            raise Refused(f"{address} answered {error.code}: {error.read().decode()}") from None
        if tries == 1:
            sys.exit(f"{address}: {error}. Repeat the command to go on from this turn.")
        sys.stderr.write(f"{address}: {error}. Trying again.\n")
    time.sleep(5)
    return call(address, body, tries - 1)


def play(site: str, project: str) -> int:
    episodes, played = f"{site}/api/v1/projects/{project}/episodes/", 0
    repairs: set[str] = set()
    while started := call(episodes, {}):
        episode = json.loads(started)
        observations: list[Json] = episode["earlier"]
        images: list[bytes] = []
        while not episode["finished"]:
            observations.append(episode["observation"])
            paths = [path for each in observations for unit in each["evidence"] for path in unit["images"]]
            images += [call(site + path) for path in paths[len(images) :]]
            reply = decide(observations, images, episode.get("points", False))
            reply["turn"] = observations[-1]["turn"]
            action = "request" if "requested_examination" in reply else "stop"
            episode = json.loads(call(f"{episodes}{episode['id']}/{action}/", reply))
            for repair in sorted(set(episode["repairs"]) - repairs):
                sys.stderr.write(f"A reply was repaired: {repair}\n")
                repairs.add(repair)
        played += 1
        sys.stderr.write(f"Finished episode {played}.\n")
    return played


def show_scores(site: str, project: str) -> None:
    try:
        scores = json.loads(call(f"{site}/api/v1/projects/{project}/episodes/scores/"))
    except Refused as refusal:
        sys.stderr.write(f"No scores. {refusal}\n")
        return
    grades = ", ".join(f"{count} {source}" for source, count in scores["grade_sources"].items())
    sys.stderr.write(
        f"Scores on {scores['cases']} cases, with {scores['left_out']} left out. Grades: {grades}.\n"
    )
    for name, each in scores["metrics"].items():
        if each["mean"] is not None:
            interval = "" if each["low"] is None else f" ({each['low']:.2f} to {each['high']:.2f})"
            ungraded = f", {each['ungraded']} ungraded" if each["ungraded"] else ""
            sys.stderr.write(f"  {name}: {each['mean']:.2f}{interval}, n = {each['n']}{ungraded}\n")


if __name__ == "__main__":
    if len(sys.argv) != 3 or "://" not in sys.argv[1] or not os.environ.get("WORKUP_TOKEN"):
        sys.exit(__doc__)
    where = sys.argv[1].rstrip("/"), sys.argv[2]
    sys.stdout.write(f"Episodes played: {play(*where)}\n")
    show_scores(*where)
