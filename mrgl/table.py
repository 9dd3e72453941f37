"""Typed columns, and the one entrance for dicts of arrays and data frames."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mrgl.arrays import BoolArray, IntArray
from mrgl.errors import InvalidData
from mrgl.spec import normal_form

ColumnType = Literal["number", "date", "text"]


class Column(NamedTuple):
    """Numbers and dates (seconds since 1970, UTC) are float64 with NaN for a missing cell.

    Text is integer codes into `categories`, which are distinct and in NFC form, with -1 for a missing cell.
    """

    type: ColumnType
    values: NDArray[Any]
    categories: tuple[str, ...] = ()

    @property
    def missing(self) -> BoolArray:
        absent: BoolArray = self.values < 0 if self.type == "text" else np.isnan(self.values)
        return absent

    def take(self, rows: IntArray) -> "Column":
        return Column(self.type, self.values[rows], self.categories)

    def as_text(self) -> "Column":
        """The same cells as categories, in order of value."""
        if self.type == "text":
            return self
        distinct, codes = np.unique(self.values, return_inverse=True)
        spell = spell_date if self.type == "date" else spell_number
        categories = tuple(spell(value) for value in distinct[~np.isnan(distinct)].tolist())
        return Column("text", np.where(self.missing, -1, codes), categories)


@dataclass(frozen=True, slots=True)
class Table:
    """Named columns of equal length. `load` is called only for the columns that a job needs."""

    rows: int
    types: Mapping[str, ColumnType]
    load: Callable[[str], Column]

    @classmethod
    def from_columns(cls, columns: Mapping[str, Column], rows: int) -> Self:
        return cls(rows, {name: column.type for name, column in columns.items()}, columns.__getitem__)


def spell_number(value: float) -> str:
    return str(int(value)) if float(value).is_integer() and abs(value) < 1e16 else repr(float(value))


def spell_date(seconds: float) -> str:
    """ISO 8601, without the parts that are zero."""
    moment = np.datetime64(round(seconds * 1e6), "us")
    return str(np.datetime_as_string(moment, unit="auto"))


def as_table(data: Any, only: frozenset[str] | None = None) -> Table:
    """Take a Table, a dict of arrays or a data frame. With `only`, other columns are not looked at."""
    if isinstance(data, Table):
        return data
    if not isinstance(data, Mapping) and not hasattr(data, "columns"):
        raise InvalidData(f"Expected a dict of arrays or a data frame, not {type(data).__name__}.")
    columns: dict[str, Column] = {}
    names: set[str] = set()
    rows, first = None, None
    for key in data if isinstance(data, Mapping) else getattr(data, "column_names", data.columns):
        name, cells = normal_form(str(key)), data[key]
        if name in names:
            raise InvalidData(f"Column name {name!r} is repeated. Rename one of them.")
        names.add(name)
        if isinstance(cells, str) or not hasattr(cells, "__len__"):
            raise InvalidData(f"Column {name!r} is a single value. Give a list with one value for each row.")
        if rows is None:
            rows, first = len(cells), name
        if len(cells) != rows:
            raise InvalidData(f"Column {name!r} has {len(cells)} rows, but {first!r} has {rows}.")
        if only is None or name in only:
            columns[name] = _as_column(name, cells)
    # The others are never loaded, but their names can explain a missing column.
    types = {name: columns[name].type if name in columns else "text" for name in names}
    return Table(rows or 0, types, columns.__getitem__)


def _as_column(name: str, cells: Any) -> Column:
    if type(cells) is np.ndarray and cells.dtype == np.float64 and cells.ndim == 1:
        return Column("number", cells)
    # NumPy would turn the NaN in a list of strings into the word "nan".
    values = np.array(cells, dtype=object) if isinstance(cells, list | tuple) else np.asarray(cells)
    if values.ndim != 1:
        raise InvalidData(f"Column {name!r} has {values.ndim} dimensions, or its name is repeated.")
    if np.ma.is_masked(cells):
        values = np.where(cells.mask, np.array(None), values.astype(object))
    if values.dtype.kind == "M":
        return Column("date", (values - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if values.dtype.kind == "m":
        return Column("number", values / np.timedelta64(1, "s"))
    declared_categorical = str(getattr(cells, "dtype", "")) == "category" if values is not cells else False
    if values.dtype.kind in "iuf":
        column = Column("number", values.astype(np.float64, copy=False))
    else:
        column = _column_of_objects(name, values.tolist())
    return column.as_text() if declared_categorical else column


def _column_of_objects(name: str, cells: list[Any]) -> Column:
    if not (kinds := set(map(type, cells))) <= {str, bool, int}:
        cells = [None if _is_missing(cell) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if all(
        (issubclass(kind, Real) and not issubclass(kind, bool)) or kind.__name__ == "Decimal"
        for kind in kinds
    ):
        return Column("number", np.array(cells, dtype=np.float64))
    if all(issubclass(kind, date | np.datetime64) for kind in kinds):
        return Column("date", np.array([np.nan if cell is None else _seconds(cell) for cell in cells]))
    if not all(issubclass(kind, str | Real | np.bool_) for kind in kinds):
        found = ", ".join(sorted(kind.__name__ for kind in kinds))
        raise InvalidData(f"Column {name!r} holds {found}. Give it numbers, dates or text.")
    labels = {cell: spell_label(cell) for cell in set(cells) - {None}}
    categories = sorted(set(labels.values()))
    position = {label: code for code, label in enumerate(categories)}
    codes = {None: -1} | {cell: position[label] for cell, label in labels.items()}
    return Column("text", np.fromiter(map(codes.__getitem__, cells), np.int32, len(cells)), tuple(categories))


def _is_missing(cell: Any) -> bool:
    # pandas' NA compares to NA, not to a boolean; NaN and NaT differ from themselves.
    return cell is None or type(cell).__name__ == "NAType" or bool(cell != cell)


def _seconds(cell: date | np.datetime64) -> float:
    if isinstance(cell, datetime) and cell.tzinfo is not None:
        return cell.astimezone(UTC).timestamp()
    return float((np.array(cell, "datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def spell_label(cell: Any) -> str:
    """One cell as a category."""
    if isinstance(cell, bool | np.bool_):
        return "true" if cell else "false"
    if isinstance(cell, int | np.integer):
        return str(cell)
    return normal_form(cell) if isinstance(cell, str) else spell_number(cell)
