"""Folders of models that take long to make, and so are kept between runs of the tests."""

import fcntl
import hashlib
import pathlib
import shutil


def made_once(stem, sources, fill):
    """A folder named after `stem` and the text of `sources`, which `fill` has been given once."""
    key = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    folder = pathlib.Path(f"{stem}-{key[:12]}")
    folder.parent.mkdir(exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder
