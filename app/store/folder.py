"""Blobs as files. A file is written in scratch space and synced, then linked or renamed into place."""

import heapq
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from app.errors import StoreUnavailable, UnsafeStore
from app.store.blobs import disk_error
from app.store.scratch import Scratch


class FolderBlobs:
    is_local = True

    def __init__(self, root: Path, scratch: Scratch) -> None:
        """`scratch` must be on the same file system as `root`."""
        self._root = root
        self._scratch = scratch

    def check(self) -> None:
        with self._draft(b"") as draft:
            try:
                draft.with_name("link").hardlink_to(draft)
            except PermissionError:
                raise UnsafeStore(f"{self._root} does not support hard links. Use another disk.") from None

    def read(self, key: str) -> bytes | None:
        with _disk_errors(), suppress(FileNotFoundError):
            return (self._root / key).read_bytes()
        return None

    def modified(self, key: str) -> float | None:
        # Every prediction comes here, and building a Path takes longer than the system call.
        try:
            return os.stat(f"{self._root}/{key}").st_mtime  # noqa: PTH116
        except FileNotFoundError:
            return None
        except OSError as error:
            raise disk_error(error) from error

    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        with _disk_errors(), suppress(FileNotFoundError):
            found = [name for name in os.listdir(self._root / folder) if name > after]  # noqa: PTH208
            return heapq.nsmallest(limit or len(found), found)
        return []

    @contextmanager
    def local_file(self, key: str) -> Iterator[Path]:
        yield self._root / key

    def write(self, key: str, content: bytes) -> None:
        with self._draft(content) as draft:
            self.write_file(key, draft)

    def write_file(self, key: str, path: Path) -> None:
        with self._placing(key, path) as target:
            path.replace(target)

    def create(self, key: str, content: bytes) -> bytes:
        with self._draft(content) as draft, self._placing(key, draft) as target:
            try:
                target.hardlink_to(draft)
            except FileExistsError:
                return target.read_bytes()
        return content

    def delete(self, key: str) -> None:
        with _disk_errors(), suppress(FileNotFoundError):
            (self._root / key).unlink()
            _sync((self._root / key).parent)

    def delete_folder(self, folder: str) -> None:
        shutil.rmtree(self._root / folder, ignore_errors=True)
        if (self._root / folder).exists():
            raise StoreUnavailable(f"The store's folder {folder} could not be removed.")

    @contextmanager
    def _draft(self, content: bytes) -> Iterator[Path]:
        with _disk_errors(), self._scratch.folder() as folder:
            (folder / "draft").write_bytes(content)
            yield folder / "draft"

    @contextmanager
    def _placing(self, key: str, draft: Path) -> Iterator[Path]:
        """Sync the draft before it gets its name, and the folders that hold the name afterwards."""
        target = self._root / key
        with _disk_errors():
            _sync(draft)
            _make_folder(target.parent)
            yield target
            _sync(target.parent)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        _sync(folder.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise disk_error(error) from error
