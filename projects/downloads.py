"""Sending a file for the browser to save."""

from django.utils.http import content_disposition_header


def saved_as(file_name: str) -> dict[str, str]:
    """The response's headers."""
    return {"Content-Disposition": content_disposition_header(True, file_name) or ""}
