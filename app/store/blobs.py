"""The one interface to stored bytes, which a folder and an S3 bucket both implement."""

import errno
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from app.errors import StoreFull, StoreUnavailable


class Blobs(Protocol):
    """Keys are `/`-separated. A write is whole or absent, and durable once it returns.

    Any call may raise StoreUnavailable.
    """

    is_local: bool
    """Whether a small read takes microseconds, and so needs no thread."""

    def check(self) -> None:
        """Raise UnsafeStore unless racing create-only writes have one winner."""

    def read(self, key: str) -> bytes | None: ...

    def modified(self, key: str) -> float | None:
        """When the key was written, in seconds since 1970, or None if it is absent."""

    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        """The keys and folders directly under `folder` that sort after `after`, in order."""

    def local_file(self, key: str) -> AbstractContextManager[Path]:
        """The key's bytes as a file on this machine, for reading."""

    def write(self, key: str, content: bytes) -> None: ...

    def write_file(self, key: str, path: Path) -> None:
        """Store a scratch file, which may be moved."""

    def create(self, key: str, content: bytes) -> bytes:
        """Write the key unless it exists, and return what it then holds."""

    def delete(self, key: str) -> None: ...

    def delete_folder(self, folder: str) -> None: ...


def disk_error(error: OSError) -> StoreUnavailable:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return StoreFull(
            "The service's disk is full. Delete datasets or models, or add space, and try again."
        )
    return StoreUnavailable(f"The service cannot use its disk: {error.strerror}.")
