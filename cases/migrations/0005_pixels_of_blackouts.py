"""Stored blackouts knew only the original's file. They gain its pixels' hash, and its key images."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.db import migrations


def _records(apps: Any, alias: str, project: int) -> Iterator[dict[str, Any]]:
    revisions = apps.get_model("cases", "Revision").objects.using(alias).filter(case__project=project)
    drafts = apps.get_model("cases", "Draft").objects.using(alias).filter(project=project)
    return chain(*(rows.values_list("data", flat=True).iterator() for rows in (revisions, drafts)))


def _remember(apps: Any, editor: Any) -> None:
    alias = editor.connection.alias
    blackouts = apps.get_model("cases", "Blackout").objects.using(alias)
    for project in set(blackouts.values_list("project", flat=True)):
        pixels: dict[str, str] = {}
        # By stack: each key image's hash, under its frame and window.
        key_images: dict[str, dict[tuple[Any, Any, Any], str]] = {}
        for record in _records(apps, alias, project):
            held = [figure.get("picture") for figure in record.get("figures", ())]
            for unit in record.get("evidence", ()):
                held += [stack := unit.get("stack"), *unit.get("pictures", ())]
                for picture in unit.get("pictures", ()):
                    if stack and picture["sha256"] and (key := picture.get("key")):
                        place = (key["frame"], key["window"]["level"], key["window"]["width"])
                        key_images.setdefault(stack["sha256"], {})[place] = picture["sha256"]
            pixels |= {each["sha256"]: each["pixels"] for each in held if each}

        # Where an image was blacked out twice, the later copy stands.
        rows = {row.original: row for row in blackouts.filter(project=project).order_by("pk")}
        rows = {original: row for original, row in rows.items() if original != row.replacement}
        blackouts.filter(project=project).exclude(pk__in=[row.pk for row in rows.values()]).delete()
        for row in list(rows.values()):
            row.pixels, row.keeps_answers = pixels.get(row.original, ""), True
            row.save()
            for place, original in key_images.get(row.original, {}).items():
                # One without a copy is not shown until `apply_blackouts` has rendered it.
                copy = key_images.get(row.replacement, {}).get(place, "")
                if copy != original and original not in rows:
                    rows[original] = blackouts.create(
                        project_id=project,
                        original=original,
                        pixels=pixels[original] if copy else "",
                        replacement=copy,
                        part_of=row,
                        keeps_answers=True,
                        member_id=row.member_id,
                    )


class Migration(migrations.Migration):
    dependencies = [("cases", "0004_remembered_blackouts")]

    operations = [migrations.RunPython(_remember, migrations.RunPython.noop)]
