"""Reads the operator's environment variables, and explains a value that cannot work."""

import os
import re
import warnings
from typing import Any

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
    return given
