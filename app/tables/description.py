"""What reading a table found. All of it is stored as JSON."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from app.tables.options import Decimal, ReadOptions
from mrgl.table import ColumnType

Format = Literal["delimited", "json", "parquet", "xlsx"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class ColumnDescription(Record):
    name: str
    type: ColumnType
    missing: int
    """How many cells are missing."""
    range: tuple[float, float] | tuple[str, str] | None = None
    """The least and greatest finite value; ISO 8601 for dates."""
    distinct: int | None = None
    """How many categories a text column has."""


class Layout(Record):
    """Where the cells lie in a file. With it, the file is read again without any detection."""

    format: Format
    names: list[str] = []
    """Of every column in the file, in order."""
    first_line: int = 1
    """The line, or the row of a sheet, at which the data begin."""
    has_header: bool = True
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None


class Style(Record):
    """How numbers and dates were spelled. It settles what a later, smaller table leaves open."""

    decimal: Decimal | None = None
    thousands: bool = False
    """Whether the other mark was seen between thousands, or the caller named the decimal mark."""
    date_orders: dict[str, str] = {}
    """By column: `dmy`, `mdy` or `ymd`."""
    units: dict[str, str] = {}
    """By column: the sign or unit beside its numbers."""


class Reading(Record):
    """How a table was read, so that it, and other tables like it, can be read the same way again."""

    version: Literal[1] = 1
    options: ReadOptions
    layout: Layout
    style: Style

    def only(self, names: Iterable[str]) -> "Reading":
        """The part that a model with these columns, its target among them, needs for prediction."""
        kept = set(names)
        # Only a table without a header is matched by position.
        positions = [] if self.layout.has_header else [n if n in kept else "" for n in self.layout.names]
        return Reading(
            options=self.options.model_copy(update={"text": [], "skip": [], "keep": []}),
            layout=self.layout.model_copy(update={"names": positions}),
            style=Style(
                decimal=self.style.decimal,
                thousands=self.style.thousands,
                date_orders={name: order for name, order in self.style.date_orders.items() if name in kept},
                units={name: unit for name, unit in self.style.units.items() if name in kept},
            ),
        )


class Description(Record):
    rows: int
    columns: list[ColumnDescription]
    notes: list[str]
    """Each decision that the reader took."""
    first_rows: list[list[float | str | None]]
    """The first few rows as they were read, with cells in the order of `columns`."""
    reading: Reading
