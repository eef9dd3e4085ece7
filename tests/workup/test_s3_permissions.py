"""A bucket that may not be listed. Amazon then answers 403 for a file that is not there."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from projects.faults import StorageDeniedError, fault_behind
from scoring.errors import InputError
from workup.backends.s3_storage import S3Storage
from workup.management.commands.up import check_permissions


class Denying(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(403)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")

    def log_message(self, *_):
        pass


def test_the_missing_permission_is_named_at_the_start_and_whenever_it_is_met():
    with HTTPServer(("127.0.0.1", 0), Denying) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        store = S3Storage(bucket_name="images", access_key="key", secret_key="hush", endpoint_url=address)
        try:
            with pytest.raises(InputError, match=r"needs s3:ListBucket on the bucket\. Grant"):
                check_permissions(store)
            for use in (store.exists, store.open):
                with pytest.raises(StorageDeniedError, match="s3:ListBucket") as denial:
                    use("blobs/absent")
                assert "s3:ListBucket" in fault_behind(denial.value).message
        finally:
            server.shutdown()
