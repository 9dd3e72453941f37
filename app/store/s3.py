"""Blobs in an S3 bucket. The endpoint and credentials come from the usual `AWS_*` variables and files."""

import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from app.errors import StoreUnavailable, UnsafeStore
from app.store.scratch import Scratch

_ABSENT = ("NoSuchKey", "404")
_TAKEN = ("PreconditionFailed", "ConditionalRequestConflict")
_CHECKED_RACES = 8


class S3Blobs:
    is_local = False

    def __init__(self, url: str, scratch: Scratch) -> None:
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._scratch = scratch
        retries = {"mode": "standard", "total_max_attempts": 3}
        config = Config(connect_timeout=3, read_timeout=30, max_pool_connections=64, retries=retries)
        self._client = boto3.client("s3", config=config)
        # A forked fit must open its own connections, and not talk over its parent's.
        os.register_at_fork(after_in_child=self._client.close)

    def check(self) -> None:
        """Some servers ignore `If-None-Match`, and some test it without a lock, so run a few races."""
        keys = [f"checks/{secrets.token_hex(8)}" for _ in range(_CHECKED_RACES)]
        entries = [key for key in keys for _racer in range(2)]
        with ThreadPoolExecutor(len(entries)) as threads:
            wins = sum(threads.map(lambda key: self._put_if_absent(key, b""), entries))
            list(threads.map(self.delete, keys))
        if wins > len(keys):
            raise UnsafeStore(
                f"The S3 server accepted {wins} create-only writes (If-None-Match: *) of {len(keys)} keys, "
                "so a fit could end twice. Use a server, or a version, that supports conditional writes."
            )

    def read(self, key: str) -> bytes | None:
        with _s3_errors(*_ABSENT):
            return bytes(self._client.get_object(**self._address(key))["Body"].read())
        return None

    def modified(self, key: str) -> float | None:
        with _s3_errors(*_ABSENT):
            return float(self._client.head_object(**self._address(key))["LastModified"].timestamp())
        return None

    def names(self, folder: str, after: str = "", limit: int | None = None) -> list[str]:
        prefix = f"{self._prefix}{folder}/"

        def listed() -> Iterator[str]:
            start = {"StartAfter": prefix + after} if after else {}
            size = min(limit + 1, 1000) if limit else 1000
            for page in self._pages(Prefix=prefix, Delimiter="/", MaxKeys=size, **start):
                keys = [entry["Key"] for entry in page.get("Contents", [])]
                keys += [entry["Prefix"] for entry in page.get("CommonPrefixes", [])]
                found = sorted(key.removeprefix(prefix).rstrip("/") for key in keys)
                yield from (name for name in found if name > after)

        with _s3_errors():
            return list(islice(listed(), limit))

    @contextmanager
    def local_file(self, key: str) -> Iterator[Path]:
        with self._scratch.folder() as folder:
            with _s3_errors(*_ABSENT):  # As in a folder, an absent key gives the path of no file.
                self._client.download_file(Filename=str(folder / "copy"), **self._address(key))
            yield folder / "copy"

    def write(self, key: str, content: bytes) -> None:
        with _s3_errors():
            self._client.put_object(Body=content, **self._address(key))

    def write_file(self, key: str, path: Path) -> None:
        with _s3_errors():
            self._client.upload_file(Filename=str(path), **self._address(key))

    def create(self, key: str, content: bytes) -> bytes:
        # A refused write is read back: it may be the retry of our own, whose reply was lost.
        for _ in range(5):
            if stored := content if self._put_if_absent(key, content) else self.read(key):
                return stored
        raise StoreUnavailable("The S3 store keeps reporting a conflicting write. Try again.")

    def delete(self, key: str) -> None:
        with _s3_errors(*_ABSENT):
            self._client.delete_object(**self._address(key))

    def delete_folder(self, folder: str) -> None:
        with _s3_errors():
            for page in self._pages(Prefix=f"{self._prefix}{folder}/"):
                for entry in page.get("Contents", []):
                    self.delete(entry["Key"].removeprefix(self._prefix))

    def _put_if_absent(self, key: str, content: bytes) -> bool:
        with _s3_errors(*_TAKEN):
            self._client.put_object(Body=content, IfNoneMatch="*", **self._address(key))
            return True
        return False

    def _address(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _pages(self, **query: Any) -> Iterator[dict[str, Any]]:
        yield from self._client.get_paginator("list_objects_v2").paginate(Bucket=self._bucket, **query)


@contextmanager
def _s3_errors(*expected: str) -> Iterator[None]:
    """Swallow the expected error codes, and turn every other failure into StoreUnavailable."""
    try:
        yield
    except ClientError as error:
        if (code := error.response["Error"].get("Code")) not in expected:
            raise StoreUnavailable(f"The S3 store answered {code}.") from error
    except (BotoCoreError, Boto3Error) as error:
        raise StoreUnavailable(f"The S3 store cannot be used: {type(error).__name__}.") from error
