"""Reads the operator's environment variables, and explains a value that cannot work."""

import hashlib
import os
import re
import ssl
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote

import environ
from django.core.exceptions import ImproperlyConfigured


def job_lease_seconds() -> float:
    text = os.environ.get("WORKUP_JOB_LEASE_SECONDS", "").strip() or "30"
    if not re.fullmatch(r"\d*\.?\d+", text) or not 0 < float(text) <= 86_400:
        raise ImproperlyConfigured(
            f"WORKUP_JOB_LEASE_SECONDS is {text!r}. Give a number of seconds, above 0 and up to 86400."
        )
    return float(text)


def public_url() -> str:
    """As a browser writes it in the Origin header, with which Django compares it."""
    text = os.environ.get("WORKUP_URL", "").strip()
    if not text:
        return ""
    match = re.fullmatch(r"(https?)://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d{1,5})?/*", text.lower())
    if not match:
        raise ImproperlyConfigured(
            f"WORKUP_URL is {text!r}. Give a scheme and a host with no path, "
            "such as https://workup.example.org."
        )
    scheme, host, port = match.groups("")
    return f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}"


def mail() -> dict[str, Any]:
    """Django's mail settings from EMAIL_URL and EMAIL_FROM; none if mail is not set up."""
    text, sender = (os.environ.get(name, "").strip() for name in ("EMAIL_URL", "EMAIL_FROM"))
    if not text:
        return {}
    try:
        given: dict[str, Any] = environ.Env.email_url_config(text)
    except (ValueError, ImproperlyConfigured):
        given = {}
    if not given or (text.lower().startswith("smtp") and not given["EMAIL_HOST"]):
        # The value is not repeated, since it may hold a password.
        raise ImproperlyConfigured(
            "EMAIL_URL is not a mail server's address. Give one such as smtp+tls://USER:PASSWORD@HOST:587, "
            "or unset it to send no mail."
        )
    if not re.fullmatch(r"[^@\s<>]+@[^@\s<>]+|[^<>\r\n]*<[^@\s<>]+@[^@\s<>]+>", sender):
        raise ImproperlyConfigured("EMAIL_URL is set, so set EMAIL_FROM to the sender's address.")
    if not public_url():
        raise ImproperlyConfigured("EMAIL_URL is set, so set WORKUP_URL to the address that mails link to.")
    usual_port = 465 if given.get("EMAIL_USE_SSL") else 587 if given.get("EMAIL_USE_TLS") else 25
    chosen = {name: value for name, value in given.items() if value and name.startswith("EMAIL_")}
    return {"EMAIL_PORT": usual_port, **chosen, "DEFAULT_FROM_EMAIL": sender}


def database() -> dict[str, Any] | None:
    """What DATABASE_URL says, if it is set."""
    text = os.environ.get("DATABASE_URL", "").strip()
    if not text:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            given: dict[str, Any] = environ.Env.db_url_config(text)
    except ValueError:
        given = {}
    if not given.get("ENGINE"):
        # The value is not repeated, since it may hold a password.
        raise ImproperlyConfigured(
            "DATABASE_URL is not a database's address. Correct it, or unset it to use the embedded database."
        )
    if given["ENGINE"] == "django.db.backends.postgresql":
        _require_extra("DATABASE_URL", "postgresql", "psycopg")
        given["ENGINE"] = "workup.backends.postgresql"
        # One that an error left open is closed later, and that aborts whichever transaction is then running.
        given["DISABLE_SERVER_SIDE_CURSORS"] = True
        given["OPTIONS"] = {"connect_timeout": 5, **given.get("OPTIONS", {})}
    return given


def broker() -> str:
    text = os.environ.get("CELERY_BROKER_URL", "").strip()
    if text.lower().startswith("redis"):
        _require_extra("CELERY_BROKER_URL", "redis", "redis")
    for option, value in parse_qsl(text.partition(";")[0].partition("?")[2]):
        # The web server and the workers run in another folder than the command that starts them.
        if option in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile") and not (
            Path(value).is_absolute() and os.access(value, os.R_OK)
        ):
            raise ImproperlyConfigured(
                f"{option} in CELERY_BROKER_URL is {value!r}. Give the full path of a readable file."
            )
    return text


def bucket() -> dict[str, Any] | None:
    """The options of django-storages that WORKUP_STORAGE_URL gives, if it is set."""
    text = os.environ.get("WORKUP_STORAGE_URL", "").strip()
    if not text:
        return None
    match = re.fullmatch(r"s3://(?:([^:@/]+):([^@]+)@)?([A-Za-z0-9._-]+)(/[^?]*)?(?:\?(.*))?", text)
    query = dict(parse_qsl(match[5] or "")) if match else {}
    if not match or not query.keys() <= {"endpoint_url", "region"} or ".." in (match[4] or ""):
        raise ImproperlyConfigured(
            "WORKUP_STORAGE_URL is not a bucket's address. Give one such as "
            "s3://KEY:SECRET@BUCKET/PREFIX?endpoint_url=https://HOST&region=REGION, or unset it."
        )
    _require_extra("WORKUP_STORAGE_URL", "s3", "storages")
    key, secret, name, prefix = (unquote(part) for part in match.groups("")[:4])
    options = {
        "access_key": key,
        "secret_key": secret,
        "bucket_name": name,
        "location": prefix.strip("/"),
        "endpoint_url": query.get("endpoint_url"),
        "region_name": query.get("region"),
    }
    # What is left out comes from boto3's own variables and files.
    return {option: value for option, value in options.items() if value}


def oidc_provider() -> dict[str, str]:
    given = {
        part: os.environ.get(f"WORKUP_OIDC_{part.upper()}", "").strip()
        for part in ("issuer", "client_id", "client_secret")
    }
    if not any(given.values()):
        return {}
    if missing := [part for part, value in given.items() if not value]:
        raise ImproperlyConfigured(
            f"Signing in through a provider also needs WORKUP_OIDC_{missing[0].upper()}."
        )
    if not re.fullmatch(
        r"(https://[^\s/?#]+|http://(127\.0\.0\.1|localhost)(:\d+)?)(/[^\s?#]*)?", given["issuer"]
    ):
        raise ImproperlyConfigured("WORKUP_OIDC_ISSUER is not an https address. Give the provider's issuer.")
    return given | {"name": os.environ.get("WORKUP_OIDC_NAME", "").strip() or "your organisation"}


def host() -> str:
    text = os.environ.get("WORKUP_HOST", "").strip() or "127.0.0.1"
    if text not in ("127.0.0.1", "0.0.0.0"):
        raise ImproperlyConfigured(f"WORKUP_HOST is {text!r}. Give 127.0.0.1 or, in a container, 0.0.0.0.")
    return text


def secret_key(name: str = "WORKUP_SECRET_KEY") -> str:
    text = os.environ.get(name, "").strip()
    if text and (len(text) < 50 or len(set(text)) < 5):
        raise ImproperlyConfigured(f"{name} is too short. Give at least 50 random characters.")
    return text


def log_level() -> str:
    text = os.environ.get("WORKUP_LOG_LEVEL", "").strip() or "warning"
    if text.lower() not in ("info", "warning", "error"):
        raise ImproperlyConfigured(f"WORKUP_LOG_LEVEL is {text!r}. Give info, warning or error.")
    return text.upper()


def whole_number(name: str, default: int, least: int, most: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (re.fullmatch(r"[0-9]{1,12}", text) and least <= int(text) <= most):
        raise ImproperlyConfigured(f"{name} is {text!r}. Give a whole number from {least} to {most}.")
    return int(text)


def _require_extra(variable: str, extra: str, *modules: str) -> None:
    if not any(map(find_spec, modules)):
        raise ImproperlyConfigured(
            f"{variable} needs Workup's extra `{extra}`. In its source folder: pip install '.[{extra}]'"
        )


def shared_broker(address: str, site: str) -> dict[str, Any]:
    """Celery's settings for a broker that other programs may use too.

    ``site`` is alike in all of one site's processes, and differs between sites.
    """
    name = f"workup-{hashlib.sha256(site.encode()).hexdigest()[:12]}"
    chosen: dict[str, Any] = {"CELERY_BROKER_URL": address, "CELERY_TASK_DEFAULT_QUEUE": name}
    if address.lower().startswith("redis"):
        chosen["CELERY_BROKER_TRANSPORT_OPTIONS"] = {
            # Whatever their queues' names, Celery apps would share one list of unacknowledged messages.
            "global_keyprefix": f"{name}:",
            # A request must not wait for a broker that is down. The sweep sends its job later.
            "socket_connect_timeout": 1,
            "socket_timeout": 5,
            "max_retries": 0,
        }
    if address.lower().startswith("rediss:"):
        # Kombu would check nothing. Any `ssl_` option in the address replaces these two, and they are
        # then redis-py's own defaults.
        chosen["CELERY_BROKER_USE_SSL"] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return chosen
