"""Talking to the PACS, through dicomweb-client.

Left alone, that library follows redirects, repeats any failed request five times, reads an answer of any
size, and takes a series that breaks off for a whole one. Its errors quote addresses, which hold accession
numbers and UIDs, so none gets past this module.
"""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import requests
import urllib3
from dicomweb_client.web import DICOMwebClient

from cases.pacs.server import Pacs
from scoring.errors import InputError

# These bound memory: a list, and each file of a series, is held whole.
MAX_LIST_BYTES = 20 * 10**6
MAX_FILE_BYTES = 500 * 10**6

BROKE_OFF = "The PACS broke off its answer. Try again, and tell its administrator if that happens again."
NOT_DICOMWEB = "The PACS’s answer is not DICOMweb. Ask the operator to check WORKUP_PACS_URL."
_CHUNK = 2**18
# As it is stored, so that the PACS need not convert it.
_ANY_SYNTAX = {"Accept": 'multipart/related; type="application/dicom"; transfer-syntax=*'}


class Connection(DICOMwebClient):
    """``pulse`` is called whenever something arrives, and raises to stop."""

    def __init__(self, pacs: Pacs, session: requests.Session, pulse: Callable[[], object]) -> None:
        super().__init__(pacs.url, session, callback=self._vet, permissive_uid=True, timeout=pacs.timeout)
        self.set_http_retry_params(retry=False)
        self.pulse, self._held, self._ending = pulse, 0, b""

    def files_of(self, study: str, series: str) -> Iterator[bytes]:
        """The bytes as they were sent. `iter_series` would parse each file, and not as the intake does."""
        url = f"{self.base_url}/studies/{study}/series/{series}"
        response = self._http_get(url, headers=_ANY_SYNTAX, stream=True)
        if not (boundary := re.search(r'(?i)boundary="?([^";]+)', response.headers.get("Content-Type", ""))):
            raise InputError(NOT_DICOMWEB)
        for file in self._decode_multipart_message(response, stream=True):
            self._held = 0
            yield file
        if f"--{boundary[1].strip()}--".encode() not in self._ending:
            raise InputError(BROKE_OFF)

    def _vet(self, response: requests.Response, **_: object) -> None:
        self.pulse()
        if response.status_code not in (200, 204):
            response.close()
            raise InputError(_refusal(response.status_code))
        response.iter_content = lambda *_, **__: self._chunks(response)  # type: ignore[method-assign]

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        """Each as soon as it arrives, so that a trickle can be stopped."""
        is_series = response.request.headers["Accept"] == _ANY_SYNTAX["Accept"]
        self._held, self._ending = 0, b""
        while chunk := response.raw.read1(_CHUNK, decode_content=True):
            self.pulse()
            self._held, self._ending = self._held + len(chunk), (self._ending + chunk[-1024:])[-1024:]
            if is_series and self._held > MAX_FILE_BYTES:
                raise InputError(
                    f"The PACS sent a file of more than {MAX_FILE_BYTES // 10**6} MB. "
                    "Export that series, and upload it."
                )
            if not is_series and self._held > MAX_LIST_BYTES:
                raise InputError(
                    "The PACS sent a far longer list than was asked for. Tell its administrator."
                )
            yield chunk


class _Session(requests.Session):
    def get(self, url: str | bytes, **options: Any) -> requests.Response:  # type: ignore[override]
        # The library leaves the port out of this header, and a gateway may go by it.
        headers = {name: value for name, value in options["headers"].items() if name != "Host"}
        options |= {"headers": headers, "allow_redirects": False}
        try:
            return super().get(url, **options)
        except requests.ConnectionError as error:
            if not isinstance(error.args[0], urllib3.exceptions.ProtocolError):
                raise
        # A server may close an idle connection just as it is used again.
        return super().get(url, **options)


@contextmanager
def connected(pacs: Pacs, pulse: Callable[[], object]) -> Iterator[Connection]:
    logging.getLogger("dicomweb_client").setLevel(logging.CRITICAL + 1)
    with _Session() as session:
        # A proxy or a .netrc that was set for other programs gets no patient's data.
        session.trust_env, session.verify = False, pacs.ca_file or True
        if pacs.login:
            session.auth = requests.auth.HTTPBasicAuth(*(each.encode() for each in pacs.login))
        if pacs.token:
            session.headers["Authorization"] = f"Bearer {pacs.token}"
        try:
            yield Connection(pacs, session, pulse)
        except InputError:
            raise
        except (requests.RequestException, urllib3.exceptions.HTTPError, ValueError) as error:
            raise InputError(_explained(error, pacs)) from None


def _refusal(status: int) -> str:
    if status in (401, 403):
        return f"The PACS refused Workup’s login ({status}). Ask the operator to check the user or token."
    if 300 <= status < 400:
        return "The PACS redirects, and Workup does not follow. Ask the operator to name its final address."
    if status == 206:
        return "The PACS could send only a part of a series. Tell its administrator."
    if status in (404, 410):
        return f"The PACS has nothing there ({status}). Ask the operator to check WORKUP_PACS_URL."
    return f"The PACS answered with error {status}. Try again later, or tell its administrator."


def _explained(error: Exception, pacs: Pacs) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "The PACS’s certificate cannot be verified. Ask the operator to check WORKUP_PACS_CA_FILE."
    if isinstance(error, requests.Timeout | urllib3.exceptions.TimeoutError):
        return f"The PACS was silent for {pacs.timeout:g} seconds. Try again later."
    if isinstance(error, requests.ConnectionError):
        return "The PACS cannot be reached. Try again later, or tell the operator."
    return BROKE_OFF if isinstance(error, urllib3.exceptions.HTTPError) else NOT_DICOMWEB
