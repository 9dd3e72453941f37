"""Upload bytes, and see the result as plain Python values."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from app.tables import Description, InputReader, Limits, ReadOptions, StoredTable, read_upload
from mrgl.results import Input
from mrgl.table import spell_date


def cells(column):
    values = column.values.tolist()
    if column.type == "text":
        return [column.categories[code] if code >= 0 else None for code in values]
    return [None if v != v else spell_date(v) if column.type == "date" else v for v in values]


def contents(table):
    return {name: cells(table.load(name)) for name in table.types}


def as_bytes(body):
    return body.encode() if isinstance(body, str) else body


@dataclass
class Upload:
    description: Description
    stored: StoredTable
    folder: str

    def __del__(self):
        shutil.rmtree(self.folder)

    @property
    def columns(self):
        return contents(self.stored.open())

    @property
    def notes(self):
        return " ".join(self.description.notes)

    def reader(self, *names, as_text=(), target=None):
        """The reader of a model with these inputs; by default, all columns."""
        table = self.stored.open(as_text)
        names = names or [name for name in table.types if name != target]
        inputs = [
            Input(name=name, type=table.types[name], categories=list(table.load(name).categories) or None)
            for name in names
        ]
        reading = self.description.reading.only([*names, target])
        return InputReader(inputs, type(reading).model_validate_json(reading.model_dump_json()))


def upload(body, limits=None, **options):
    folder = tempfile.mkdtemp()
    source, columns = Path(folder, "source"), Path(folder, "columns")
    source.write_bytes(as_bytes(body))
    try:
        description = read_upload(source, columns, ReadOptions(**options), limits or Limits())
    except BaseException:
        left = list(Path(folder).iterdir())
        shutil.rmtree(folder)
        assert left == [source]
        raise
    return Upload(description, StoredTable(source, columns, description.reading), folder)


def read(body, **options):
    return upload(body, **options).columns


def read_column(*spellings, delimiter="\t", **options):
    """These cells, as a column `x` beside a column of labels."""
    lines = [f"label{delimiter}x", *(f'r{row}{delimiter}"{cell}"' for row, cell in enumerate(spellings))]
    return read("\n".join(lines), **options)["x"]


def predict(reader, body, **options):
    table, _ = reader.read(as_bytes(body), ReadOptions(**options), Limits())
    return contents(table)
