"""The programs that today's code is compared with, each in an environment of its own, which is kept."""

import compileall
import hashlib
import shutil
import subprocess
import sys
import venv
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = ROOT / ".bench_cache"
RELEASE = "489d777"


def potato_command() -> tuple[str, ...]:
    python = _python_with(ROOT / "bench/potato.txt")
    return str(python), str(python.with_name("potato"))


def released_command() -> tuple[str, ...]:
    def unpack(folder: Path) -> None:
        folder.mkdir(parents=True)
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, stdout=subprocess.PIPE, check=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        compileall.compile_dir(folder, quiet=1)

    tree = _kept(RELEASE, unpack)
    return str(_python_with(tree / "requirements/runtime.txt")), str(tree / "manage.py")


def _python_with(requirements: Path) -> Path:
    def install(folder: Path) -> None:
        venv.create(folder, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", str(folder / "bin/python"), "install", "--quiet"]
        subprocess.run([*pip, "--no-deps", "--requirement", requirements], check=True)

    digest = hashlib.sha256(sys.version.encode() + requirements.read_bytes()).hexdigest()
    return _kept(f"{requirements.stem}-{digest[:12]}", install) / "bin/python"


def _kept(name: str, make: Callable[[Path], None]) -> Path:
    folder, finished = CACHE / name, CACHE / f"{name}.finished"
    if not (folder.exists() and finished.exists()):
        finished.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
        make(folder)
        finished.touch()
    return folder
