"""Datasets: the uploaded bytes, their typed columns, and two JSON files that `app.tables` defines."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from app.store.records import Dataset
from app.store.resources import Resources

Part = Literal["source", "columns", "description.json", "reading.json"]


class Datasets(Resources[Dataset]):
    noun = "dataset"
    record_name = "dataset.json"
    record_type = Dataset

    def add(self, dataset: Dataset, parts: Mapping[Part, Path]) -> Dataset:
        with self._making(dataset):
            for name, path in parts.items():
                self._blobs.write_file(self._key(dataset.id, name), path)
            return self._commit(dataset)

    def read(self, dataset: Dataset, part: Part) -> bytes:
        if content := self._blobs.read(self._key(dataset.id, part)):
            return content
        raise self.not_found(dataset.id)

    @contextmanager
    def local_file(self, dataset: Dataset, part: Part) -> Iterator[Path]:
        with self._blobs.local_file(self._key(dataset.id, part)) as path:
            try:
                yield path
            except FileNotFoundError:
                raise self.not_found(dataset.id) from None

    def delete(self, dataset: Dataset) -> None:
        self._forget_claim(dataset)
        self._withdraw(dataset)
        self.erase(dataset.id)
