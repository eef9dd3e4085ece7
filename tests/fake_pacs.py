"""A DICOMweb server on loopback that can be made to misbehave, and files for it and for Orthanc."""

import json
import ssl
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pydicom
import pytest
import requests

from bench import servers
from tests.imaging_files import item
from tests.planted import UID_ROOT, write_series
from tests.servers.conftest import needing

# `planted_in` finds both.
ACCESSION, PRIOR = "PlantedName1", "PlantedName2"
LOGIN = ("workup", "open sesame")
_PATIENT = {"PatientID": "PlantedName4711", "PatientBirthDate": "19570304", "PatientSex": "F"}
_STUDY = ("AccessionNumber", "StudyInstanceUID", "StudyDate", "PatientName", *_PATIENT)
_SERIES = ("StudyInstanceUID", "SeriesInstanceUID", "SeriesNumber", "SeriesDescription", "Modality")
_IMAGE = ("SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "ImageType")


def write_study(folder, accession=ACCESSION, series=1, slices=5, study=1, **tags):
    own = {"AccessionNumber": accession, "StudyInstanceUID": f"{UID_ROOT}.1.{study}", "StudyDate": "20240501"}
    return write_series(folder, slices, series, **_PATIENT | own | {"StudyDescription": "MRI brain"} | tags)


def name_pacs(monkeypatch, url, **more):
    for name, value in {"URL": url, "PROJECTS": "other, bench", **more}.items():
        monkeypatch.setenv(f"WORKUP_PACS_{name}", value)


@contextmanager
def orthanc_with(*folders):
    with pytest.MonkeyPatch.context() as patch, requests.Session() as session, ExitStack() as held:
        url = needing(lambda: held.enter_context(servers.orthanc(*LOGIN)))
        session.trust_env, session.auth = False, LOGIN
        for file in (file for folder in folders for file in folder.iterdir() if file.name != "LICENSE"):
            session.post(f"{url}/instances", file.read_bytes()).raise_for_status()
            session.close()
        name_pacs(patch, f"{url}/dicom-web", USER=LOGIN[0], PASSWORD=LOGIN[1])
        yield url


class FakePacs(ThreadingHTTPServer):
    """It ignores every filter, and gives `page` rows at a time."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.asked, self.page, self.counts, self.pages = folder, [], 100, True, True
        # What becomes of a series' files, and then of its body.
        self.alter, self.send = lambda files: files, lambda out, body: out.write(body)
        self.answer = None
        self.ended = threading.Event()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.server_port}/web"

    def handle_error(self, request, address):
        """Workup hangs up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        pacs, address = self.server, urlsplit(self.path)
        pacs.asked.append(self)
        if pacs.answer:
            return pacs.answer(self)
        parts, query = address.path.split("/")[2:], parse_qs(address.query)
        files = [(pydicom.dcmread(file), file.read_bytes()) for file in sorted(pacs.folder.iterdir())]
        for place, keyword in ((1, "StudyInstanceUID"), (3, "SeriesInstanceUID")):
            files = [each for each in files if len(parts) <= place or each[0].get(keyword) == parts[place]]
        if len(parts) == 4:
            head = b"--Edge\r\nContent-Type: application/dicom\r\n\r\n"
            body = b"".join(head + data + b"\r\n" for data in pacs.alter([data for _, data in files]))
            self.reply(200, **{"Content-Type": 'multipart/related; type="application/dicom"; boundary=Edge'})
            return pacs.send(self.wfile, body + b"--Edge--\r\n")
        keywords = {"studies": _STUDY, "series": _SERIES, "instances": _IMAGE}[parts[-1]]
        listed = Counter(
            json.dumps(item(**{name: data.get(name) for name in keywords}).to_json_dict())
            for data, _ in files
        )
        has_count = pacs.counts and parts[-1] == "series"
        rows = [
            json.loads(row) | ({"00201209": {"vr": "IS", "Value": [count]}} if has_count else {})
            for row, count in listed.items()
        ]
        start = int(query.get("offset", [0])[0]) if pacs.pages else 0
        return self.reply(200, json.dumps(rows[start : start + pacs.page]).encode())

    def reply(self, status, body=b"", **headers):
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def fake_pacs(folder, certificates=None):
    with FakePacs(folder) as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "fullchain.pem", certificates / "privkey.pem")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.ended.set()
            server.shutdown()
