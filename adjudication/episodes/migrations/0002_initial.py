import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("cases", "0002_initial"),
        ("episodes", "0001_initial"),
        ("projects", "0001_initial"),
        ("trajectories", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Play",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="play",
                        serialize=False,
                        to="trajectories.run",
                    ),
                ),
                (
                    "player",
                    models.CharField(
                        choices=[("agent", "Agent"), ("model", "Model"), ("doctor", "Doctor")], max_length=10
                    ),
                ),
                ("seed", models.PositiveBigIntegerField(default=0)),
                ("is_cancelled", models.BooleanField(default=False)),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="plays",
                        to="projects.member",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="episode",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="episodes", to="cases.case"
            ),
        ),
        migrations.AddField(
            model_name="episode",
            name="revision",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cases.revision"
            ),
        ),
        migrations.AddField(
            model_name="modelcall",
            name="episode",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="calls", to="episodes.episode"
            ),
        ),
        migrations.AddField(
            model_name="episode",
            name="play",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="episodes", to="episodes.play"
            ),
        ),
        migrations.CreateModel(
            name="ReleasedCase",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.CharField(max_length=40)),
                ("gold", models.JSONField()),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="released", to="cases.case"
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cases.revision"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Runner",
            fields=[
                (
                    "play",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="runner",
                        serialize=False,
                        to="episodes.play",
                    ),
                ),
                ("endpoint", models.CharField(max_length=200)),
                ("concurrency", models.PositiveSmallIntegerField()),
                ("holder", models.UUIDField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("error", models.TextField(blank=True)),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="projects.job",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="episode",
            index=models.Index(fields=["play", "state"], name="episodes_ep_play_id_5e891f_idx"),
        ),
        migrations.AddConstraint(
            model_name="episode",
            constraint=models.UniqueConstraint(fields=("play", "case"), name="one_episode_per_case"),
        ),
        migrations.AddConstraint(
            model_name="releasedcase",
            constraint=models.UniqueConstraint(fields=("case", "version"), name="one_entry_per_release"),
        ),
    ]
