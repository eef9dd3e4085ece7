import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cases", "0001_initial"),
        ("projects", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="blackout",
            name="member",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
        migrations.AddField(
            model_name="blackout",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="blackouts", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="authors",
            field=models.ManyToManyField(related_name="authored", to="projects.member"),
        ),
        migrations.AddField(
            model_name="case",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="cases", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="caseimport",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="draft",
            name="case",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="draft", to="cases.case"
            ),
        ),
        migrations.AddField(
            model_name="draft",
            name="editors",
            field=models.ManyToManyField(related_name="+", to="projects.member"),
        ),
        migrations.AddField(
            model_name="draft",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="drafts", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="draft",
            name="updated_by",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
        migrations.AddField(
            model_name="heldupload",
            name="member",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="held_uploads", to="projects.member"
            ),
        ),
        migrations.AddField(
            model_name="image",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="images", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="author",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="revisions", to="cases.case"
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="imported_in",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="revisions",
                to="cases.caseimport",
            ),
        ),
        migrations.AddField(
            model_name="draft",
            name="based_on",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cases.revision"
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="current",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cases.revision"
            ),
        ),
        migrations.AddField(
            model_name="stack",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="stacks", to="projects.project"
            ),
        ),
        migrations.AddField(
            model_name="terminology",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="terminologies",
                to="projects.project",
            ),
        ),
        migrations.AddField(
            model_name="term",
            name="terminology",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="terms", to="cases.terminology"
            ),
        ),
        migrations.AddField(
            model_name="waiver",
            name="member",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="projects.member"
            ),
        ),
        migrations.AddField(
            model_name="waiver",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="waivers", to="projects.project"
            ),
        ),
        migrations.AddConstraint(
            model_name="image",
            constraint=models.UniqueConstraint(fields=("project", "sha256"), name="one_image_per_hash"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("case", "number"), name="one_revision_per_number"),
        ),
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(fields=("project", "key"), name="one_case_per_key"),
        ),
        migrations.AddConstraint(
            model_name="stack",
            constraint=models.UniqueConstraint(fields=("project", "sha256"), name="one_stack_per_hash"),
        ),
    ]
