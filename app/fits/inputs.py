"""Where the store meets the table reader: a dataset is made from a file, and opened for a fit."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import mrgl
from app.store import Store
from app.store.datasets import Part
from app.store.records import Dataset
from app.store.resources import Idempotency
from app.tables import Limits, Reading, ReadOptions, StoredTable, open_columns, read_upload


def add_dataset(
    store: Store,
    source: Path,
    name: str | None,
    options: ReadOptions,
    limits: Limits,
    key: Idempotency | None,
) -> Dataset:
    """Read and store an uploaded file, which is alone in a scratch folder."""
    parts: dict[Part, Path] = {
        part: source.with_name(part) for part in ("columns", "description.json", "reading.json")
    }
    found = read_upload(source, parts["columns"], options, limits)
    parts["description.json"].write_bytes(found.model_dump_json(exclude={"rows", "reading"}).encode())
    parts["reading.json"].write_bytes(found.reading.model_dump_json().encode())
    id, claim = store.datasets.reserve(key)
    size = source.stat().st_size
    dataset = Dataset(
        id=id, claim=claim, name=name, rows=found.rows, column_count=len(found.columns), size=size
    )
    return store.datasets.add(dataset, parts | {"source": source})


@contextmanager
def open_dataset(store: Store, dataset_id: str, with_source: bool = True) -> Iterator[StoredTable]:
    """Without `with_source`, the uploaded bytes are not fetched, and no column can be read again as text."""
    dataset = store.datasets.get(dataset_id)
    reading = Reading.model_validate_json(store.datasets.read(dataset, "reading.json"))
    with ExitStack() as files:
        columns = files.enter_context(store.datasets.local_file(dataset, "columns"))
        source = files.enter_context(store.datasets.local_file(dataset, "source")) if with_source else Path()
        yield StoredTable(source, columns, reading)


def check_spec(store: Store, dataset: Dataset, spec: mrgl.Spec) -> tuple[mrgl.Spec, int]:
    """The spec with its choices filled in, and the memory that its fit will need."""
    with store.datasets.local_file(dataset, "columns") as columns:
        plan = mrgl.check(open_columns(columns), spec)
        return plan.spec, plan.memory_bytes
