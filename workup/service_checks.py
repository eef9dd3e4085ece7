"""Finding, as `up` starts, the faults of Redis and the bucket that waiting will not put right."""

import ssl
from contextlib import suppress

from celery import Celery
from django.core.files.storage import Storage
from kombu.exceptions import OperationalError

from projects.faults import StorageDeniedError
from projects.stored_files import UPLOADS
from scoring.errors import InputError


def check_certificate(app: Celery) -> None:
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


def check_permissions(storage: Storage) -> None:
    # A store that is only away may soon be back.
    with suppress(OSError):
        try:
            storage.listdir(UPLOADS)
            storage.exists(f"{UPLOADS}/absent")
        except StorageDeniedError as error:
            raise InputError(f"{error.strerror}. Grant that, and start again.") from None
