"""Reading a release's folder, and covering up an edit to it."""

import hashlib
import json


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def document(folder, name):
    text = (folder / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)


def update_checksums(folder):
    def sums(*skipped):
        found = sorted(files_in(folder).items())
        return {path: hashlib.sha256(data).hexdigest() for path, data in found if path not in skipped}

    manifest = document(folder, "manifest.json") | {"files": sums("manifest.json", "SHA256SUMS")}
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "SHA256SUMS").write_text(
        "".join(f"{sha}  {path}\n" for path, sha in sums("SHA256SUMS").items())
    )
