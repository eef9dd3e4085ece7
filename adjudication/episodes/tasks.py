"""Where Celery looks for this app's jobs."""

from adjudication.episodes.runner.jobs import run_model_job

__all__ = ["run_model_job"]
