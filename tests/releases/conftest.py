import pytest


@pytest.fixture
def release(command, tmp_path):
    def write(*flags, version="1.0", out="out"):
        command("release", "bench", version, "--out", tmp_path / out, *flags)
        return tmp_path / out

    return write
