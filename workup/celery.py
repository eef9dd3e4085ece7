"""What a worker runs: the application, how it starts and stops, and the check of its broker."""

import logging
import os
import ssl
import sys
import warnings

from celery import Celery, signals
from celery.exceptions import SecurityWarning
from kombu.exceptions import OperationalError

from projects.job_queue import app
from scoring.errors import InputError

__all__ = ["app", "check_certificate"]

# Containers run as root. The danger that Celery warns of is pickled messages, and this app takes only JSON.
warnings.filterwarnings("ignore", category=SecurityWarning)


@signals.worker_ready.connect
def _start_chores(**_: object) -> None:
    from workup.chores import start_chores

    # A thread that writes gives up the interpreter at each statement, and readers wait for its lock. Beside
    # a job that computes, it would get it back only after Python's usual 5 ms.
    sys.setswitchinterval(0.0002)
    start_chores()


@signals.setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """Celery would log in its own format, with the texts of errors, if nothing listened to this."""
    logging.captureWarnings(True)


@signals.worker_shutting_down.connect
def _leave_at_once_if_idle(**_: object) -> None:
    """Celery's own way out takes seconds. Whatever is cut short here would also survive a kill."""
    from projects.workers import is_working

    if not is_working():
        os._exit(0)


def check_certificate(app: Celery) -> None:
    """A Redis that is only away may soon be back, but waiting will not put its certificate right."""
    if not app.conf.broker_use_ssl:
        return
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0, timeout=2)
    except OperationalError as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ssl.SSLCertVerificationError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise InputError(
                "The certificate of the Redis that CELERY_BROKER_URL names cannot be verified "
                f"({cause.verify_message.rstrip('.')}). Use the host's name that it was issued for. "
                "If a private CA issued it, end the address with ?ssl_ca_certs=/PATH/TO/ca.pem."
            ) from None
