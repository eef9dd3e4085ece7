"""Makes what a version of Workup stored, for later versions to open. It is synthetic and model-labelled.

Run `python -m tests.compatibility.make_kept N` once for each version of the formats, and never again.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django

from tests.site import workup

PASSWORD = "a password of the tests"
OTHER_KINDS = ("staged", "explained", "tools")


def fill(folder):
    """A little of everything. Returns the secrets that must go on working."""
    from adjudication.episodes.agents import admit_agent
    from adjudication.review import drafts, queue
    from projects.authentication.tokens import create_token
    from projects.invitations import invite
    from tests.factories import Team, case_entry, replies, result_entry

    odd = {"zebra": {"longer key": 1e22, "b": -0.0, "é": "Ünï"}, "a": [1.0]}
    team = Team.create(
        folder, cases=[case_entry(key, custom=odd, workup={"licence": "CC BY 4.0"}) for key in ("c1", "c2")]
    )
    team.import_run([result_entry("c1"), result_entry("c2", final="Metastasis")])
    for answers in ({}, {"laterality": "right"}):
        for _ in range(2):
            team.read(team.second if answers else team.first, answers)
    team.rule(), team.rule()
    team.read_twice()
    read = queue.next_read(team.first, "reader")
    drafts.save_draft(read, replies(read))
    team.lead.user.set_password(PASSWORD)
    team.lead.user.save()
    return {
        "username": team.lead.user.username,
        "token": create_token(team.lead.user, "script"),
        "agent_token": admit_agent(team.project, by=team.lead, model="an-agent")[1],
        "invitation": invite(by=team.lead, roles=["reader"]),
    }


def fill_other_benchmarks(folder):
    """A project of each kind, named for it, with its case settled and its trajectory read."""
    from tests.benchmarks import samples

    for kind in OTHER_KINDS:
        team = samples.empty_team(folder, kind)
        samples.add_case_and_run(team.project, kind)
        team.read_twice()
        if kind != "staged":
            team.read_twice()


def write_series(folder):
    from tests.imaging_files import image

    folder.mkdir()
    for z in range(3):
        image(z=z).save_as(folder / f"{z}.dcm", enforce_file_format=True)
    return folder


def make(kept, scratch):
    home = scratch / "home"

    def run(*arguments):
        done = workup(home, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run("migrate")
    os.environ.update(WORKUP_HOME=str(home), DJANGO_SETTINGS_MODULE="workup.settings")
    django.setup()
    facts = fill(scratch)
    django.db.connection.close()
    run("import_images", "bench", "c2", write_series(scratch / "series"))
    for name, flags in (("release", ["--dicom"]), ("public-release", ["--public"])):
        run("release", "bench", name, "--provisional", "--out", scratch / name, *flags)
        shutil.make_archive(kept / name, "zip", scratch / name)
    facts["reports"] = {
        name: json.loads(run(name, "bench", "--json")) for name in ("gold", "agreement", "score")
    }
    (kept / "facts.json").write_text(json.dumps(facts) + "\n")
    run("spectacular", "--format", "openapi-json", "--file", scratch / "openapi.json")
    (kept / "openapi.json").write_text(json.dumps(json.loads((scratch / "openapi.json").read_text())) + "\n")
    run("backup", kept / "backup.zip")
    shutil.make_archive(kept / "home", "zip", home)

    fill_other_benchmarks(scratch)
    django.db.connection.close()
    others = scratch / "others"
    for kind in OTHER_KINDS:
        run("release", kind, "1", "--provisional", "--out", others / kind)
    shutil.copytree(home, others / "home")
    shutil.make_archive(kept / "other-benchmarks", "zip", others)


if __name__ == "__main__":
    kept = Path(__file__).resolve().parent / "kept" / sys.argv[1]
    kept.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        make(kept, Path(scratch))
