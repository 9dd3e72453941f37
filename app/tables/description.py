"""What reading a table found. All of it is stored as JSON."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from mrgl.table import ColumnType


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


class Reading(Record):
    """How a table was read, so that it, and other tables like it, can be read the same way again."""

    version: Literal[1] = 1

    def only(self, names: list[str]) -> "Reading":
        """The part that a model with these columns needs in order to read tables for prediction."""
        return self


class Description(Record):
    rows: int
    columns: list[ColumnDescription]
    notes: list[str]
    """Each decision that the reader took."""
    first_rows: list[list[float | str | None]]
    """The first few rows as they were read, with cells in the order of `columns`."""
    reading: Reading
