import gzip

from django.conf import settings


def test_a_script_is_compressed_for_whoever_accepts_that_and_is_not_sent_twice(client):
    url, source = "/static/js/room.js", (settings.STATICFILES_DIRS[0] / "js/room.js").read_bytes()
    assert client.get(url).getvalue() == source
    packed = client.get(url, headers={"Accept-Encoding": "gzip"})
    assert (packed["Content-Encoding"], gzip.decompress(packed.getvalue())) == ("gzip", source)
    again = client.get(url, headers={"Accept-Encoding": "gzip", "If-None-Match": packed["ETag"]})
    assert again.status_code == 304
