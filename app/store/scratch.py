"""Folders for partial files. Each is locked by its process, so those of dead processes can be told apart."""

import fcntl
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SECONDS_TO_LOCK = 5


class Scratch:
    def __init__(self, root: Path) -> None:
        self._root = root

    @contextmanager
    def folder(self) -> Iterator[Path]:
        """A new folder, removed afterwards with all that it holds."""
        path = self._root / secrets.token_hex(8)
        path.mkdir(mode=0o700, parents=True)
        try:
            with _locked(path):
                yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def sweep(self) -> None:
        """Remove the folders whose process has died."""
        for path in self._root.glob("*"):
            with suppress(BlockingIOError, FileNotFoundError):
                if time.time() - path.stat().st_mtime > _SECONDS_TO_LOCK:
                    with _locked(path):
                        shutil.rmtree(path)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
