"""Each answer says whether it confirmed the proposal that its reader was shown."""

from typing import Any

from django.db import migrations, models
from django.db.models import Q
from django.db.models.functions import Coalesce

from scoring.highlights import Highlights
from scoring.text import normalise
from scoring.values import Lines, Text

KINDS = ("diagnosis", "region", "substructure", "other_sites", "answer_key", "support")


def proposed(case: dict[str, Any], kind: str, subject: str) -> Any:
    site = case.get("site", {})
    keys = {stage["id"]: stage.get("key") for stage in case.get("stages", ())}
    findings = [
        {"evidence": each["evidence"]}
        if each.get("evidence")
        else {"text": each["text"], "start": each["start"]}
        for explanation in case.get("explanations", ())
        if normalise(explanation["diagnosis"]) == subject
        for each in explanation["findings"]
    ]
    return {
        "diagnosis": case.get("diagnosis"),
        "region": site.get("region") or None,
        "substructure": site.get("substructure", ""),
        "other_sites": case.get("other_sites", []),
        "answer_key": keys.get(subject.rpartition("-")[0]) or None,
        "support": findings or None,
    }[kind]


def fill(apps: Any, schema_editor: Any) -> None:
    """A read names its revision. A spreadsheet's row was held against the one that was current."""
    alias = schema_editor.connection.alias
    answers = apps.get_model("review", "Answer").objects.using(alias)
    revisions = apps.get_model("cases", "Revision").objects.using(alias)
    published = revisions.filter(Q(imported_in=None) | Q(imported_in__published_at__isnull=False))
    wanted = answers.filter(question__kind__in=KINDS)
    for case in set(wanted.values_list("question__case", flat=True)):
        history = list(
            published.filter(case=case)
            .order_by("number")
            .values_list("pk", Coalesce("imported_in__published_at", "created_at"), "data")
        )
        found: dict[bool, list[int]] = {True: [], False: []}
        for pk, kind, subject, value, revision, at in wanted.filter(question__case=case).values_list(
            "pk", "question__kind", "question__subject", "value", "read__revision", "created_at"
        ):
            shown = [data for id_, since, data in history if (id_ == revision if revision else since <= at)]
            proposal = proposed(shown[-1] if shown else history[0][2], kind, subject)
            if value is not None and proposal is not None:
                value_type = {"other_sites": Lines(), "support": Highlights()}.get(kind, Text())
                found[value_type.agree(value, proposal)].append(pk)
        for confirms, pks in found.items():
            answers.filter(pk__in=pks).update(confirms=confirms)


class Migration(migrations.Migration):
    dependencies = [("review", "0003_shown_reads")]

    operations = [
        migrations.AddField(
            model_name="answer",
            name="confirms",
            field=models.BooleanField(
                help_text="It is the proposal that was shown. Null if there was none.", null=True
            ),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
