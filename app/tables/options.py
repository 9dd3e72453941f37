"""What a caller may say about a table, and how large one may be."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.tables.errors import TableTooLarge
from mrgl.spec import Name

Decimal = Literal[".", ","]


class ReadOptions(BaseModel):
    """The query parameters that override the reader's decisions."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    delimiter: str | None = None
    """One character, `tab`, or `space` for columns aligned with spaces."""
    decimal: Decimal | None = None
    """The decimal mark. The other mark then separates thousands."""
    header: Annotated[str, Field(pattern=r"^(?i:true|false|[0-9]{1,6})$")] | None = None
    """`true`, `false`, or the number of the line that holds the column names."""
    missing: list[Name] = []
    """A further spelling of a missing cell, such as `-200`. Repeat it for several."""
    date_format: str | None = None
    """`dmy`, `mdy`, `ymd`, or a strptime format such as `%d/%m/%Y`."""
    sheet: str | None = None
    """The name of a workbook's sheet, or its number from 1."""
    text: list[Name] = []
    """A column to keep as text. Repeat it for several."""
    skip: list[int] = []
    """A row to leave out, such as units or totals: 1 is the first under the header, -1 the last."""
    keep: list[int] = []
    """A row that is data though it looks like units or totals, counted as for `skip`."""
    ragged: Literal["fill", "skip"] | None = None
    """`fill` ends short rows with missing cells; `skip` leaves out every row of the wrong length."""
    repeated: Literal["rename"] | None = None
    """`rename` turns a second column `x` into `x_2`."""


@dataclass(frozen=True, slots=True)
class Limits:
    max_bytes: int = 2 * 2**30
    """Counted after decompression too."""
    max_columns: int = 50_000
    max_rows: int = 20_000_000

    def check_bytes(self, size: int, what: str = "The file") -> None:
        if size > self.max_bytes:
            raise TableTooLarge(f"{what} is larger than the limit of {self.max_bytes:,} bytes.")

    def check_shape(self, rows: int, columns: int) -> None:
        if columns > self.max_columns:
            raise TableTooLarge(f"The table has {columns:,} columns, and the limit is {self.max_columns:,}.")
        if rows > self.max_rows:
            raise TableTooLarge(f"The table has more rows than the limit of {self.max_rows:,}.")
        # As many as a CSV of one-digit cells could hold. Other formats can describe far more in few bytes.
        if rows * columns > self.max_bytes // 2:
            raise TableTooLarge(f"The table has more cells than the limit of {self.max_bytes // 2:,}.")
