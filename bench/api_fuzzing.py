"""Runs schemathesis against a throwaway site, as a lead and as an agent. Exits with 1 on a server error."""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

from bench import reading_project as project
from bench.load import API, prepare
from bench.scratch import in_new_process
from bench.servers import HOST
from bench.site import STACKS, Client, command, running, stack

# Without these, nearly every request would end at a 404.
_SETTINGS = """
[parameters]
"path.slug" = "{slug}"
"path.number" = {{ dictionary = "numbers", probability = 0.8 }}
"path.version" = {{ dictionary = "versions", probability = 0.8 }}
"path.episode_id" = {{ dictionary = "episodes", probability = 0.8 }}
[dictionaries]
numbers.values = [1, 2, 3]
versions.values = ["1"]
episodes.values = ["{episode}"]
"""


def measure(name: str, examples: int) -> bool:
    with stack(name) as servers:
        prepare(servers.folder, 4, 2, spare_runs=0)
        command("release", project.SLUG, "1", "--provisional", "--out", servers.folder / "release")
        lead = in_new_process(project.add_team, 1).lead["Authorization"]
        agent = json.loads(command("admit_agent", project.SLUG, "--model", "fuzzer", "--json"))["token"]
        with running(servers.folder / "up.log", WORKUP_API_REQUESTS_PER_MINUTE="1000000") as site:
            episode = (
                Client(site.port, {"Authorization": f"Bearer {agent}"})
                .send(f"{API}/episodes/", b"{}")
                .json()["id"]
            )
            (servers.folder / "schemathesis.toml").write_text(
                _SETTINGS.format(slug=project.SLUG, episode=episode)
            )
            statuses = [
                subprocess.call(
                    [
                        *(Path(sys.executable).with_name("schemathesis"), "run"),
                        f"http://{HOST}:{site.port}/api/v1/schema/",
                        *("--header", f"Authorization: {authorisation}", paths, "/episodes/"),
                        *("--checks", "not_a_server_error", "--seed", "0", "--max-examples", str(examples)),
                        *(
                            "--suppress-health-check",
                            "all",
                            "--generation-database",
                            "none",
                            "--warnings",
                            "off",
                        ),
                    ],
                    cwd=servers.folder,
                )
                for authorisation, paths in (
                    (f"Bearer {agent}", "--include-path-regex"),
                    (lead, "--exclude-path-regex"),
                )
            ]
        errors = [
            line
            for line in site.log.read_text().splitlines()
            if re.search('"logger": "(django.request|projects)', line) and '"errors"' in line
        ]
        sys.stdout.write(
            "".join(f"{line}\n" for line in errors[:20]) + f"On {name}, errors in the log: {len(errors)}.\n"
        )
    return not any(statuses) and not errors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=STACKS, nargs="+", default=STACKS)
    parser.add_argument("--examples", type=int, default=25)
    options = parser.parse_args()
    results = [measure(name, options.examples) for name in options.on]
    sys.exit(0 if all(results) else 1)
