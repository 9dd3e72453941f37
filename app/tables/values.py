"""Cells become numbers or dates.

A column is read under every convention at once: both decimal marks, or all three orders of a date. Those
that fit all its cells remain. If they disagree, the rest of the table must choose, or the caller is asked.
"""

from collections import Counter
from dataclasses import dataclass, field
from math import nan
from typing import Literal

import numpy as np

from app.tables.cells import Cell, Cells
from app.tables.conventions import Conventions, parameter
from app.tables.dates import (
    FIRST_SHORT_YEAR,
    ORDERS,
    parse_date,
    parse_dotted_time,
    parse_iso_dates,
    three_numbers,
)
from app.tables.errors import AmbiguousTable, shown
from app.tables.numbers import MARKS, parse_number
from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.table import Column

FEW = 12
"""So few distinct values could be labels."""

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True, slots=True)
class Attempt:
    """The distinct cells of a column, read as one type."""

    type: Literal["number", "date"]
    readings: FloatArray
    """(conventions, spellings); NaN where a cell is missing or does not fit."""
    absent: BoolArray
    units: list[str] = field(default_factory=list)
    grouped: bool = False

    @property
    def valued(self) -> BoolArray:
        return np.asarray(~np.isnan(self.readings).all(axis=0))

    @property
    def words(self) -> IntArray:
        return np.flatnonzero(~self.valued & ~self.absent)


def try_numbers(values: list[Cell], conventions: Conventions, unit: str | None = None) -> Attempt:
    """`unit` is a word that may follow the digits. With None, one that follows nearly all of them may."""
    readings: list[tuple[float, float]] = [(nan, nan)] * len(values)
    units, worded, grouped = [""] * len(values), {}, False
    absent = np.zeros(len(values), bool)
    for place, cell in enumerate(values):
        if not isinstance(cell, str):
            readings[place] = (float(str(cell)),) * 2  # By way of text, a huge integer becomes infinity.
        elif cell not in conventions.missing.given and (number := parse_number(cell)):
            readings[place], units[place] = number.values, number.sign or number.unit
            grouped |= number.grouped
            if number.unit:
                worded[place] = number.unit
        else:
            absent[place] = conventions.missing.among_values(cell)
    if unit is None and worded:
        commonest, count = Counter(worded.values()).most_common(1)[0]
        unit = commonest if count > max(FEW, 0.9 * (~absent).sum()) else ""
    for place in (place for place, word in worded.items() if word != unit):
        readings[place], units[place] = (nan, nan), ""
    return Attempt("number", np.array(readings).reshape(-1, 2).T, absent, units, grouped)


def try_dates(values: list[Cell], conventions: Conventions) -> Attempt:
    texts = [cell if isinstance(cell, str) else f"{cell!r}".removesuffix(".0") for cell in values]
    absent = np.array([conventions.missing.among_values(text) for text in texts], bool)
    if (
        len(texts) > 100
        and not conventions.pattern
        and (seconds := parse_iso_dates(texts, absent)) is not None
    ):
        return Attempt("date", np.tile(seconds, (3, 1)), absent)
    moments = [parse_date(text, conventions.pattern) or (nan, nan, nan) for text in texts]
    readings = np.where(absent, nan, np.array(moments).reshape(-1, 3).T)
    attempt = Attempt("date", readings, absent)
    if len(attempt.words):
        times = np.array([parse_dotted_time(text) for text in texts], np.float64)
        if np.array_equal(np.isnan(times), absent):
            return Attempt("date", np.tile(times, (3, 1)), absent)
    return attempt


@dataclass(frozen=True, slots=True)
class Draft:
    """A column of numbers or dates that waits for the other columns' evidence."""

    name: str
    type: Literal["number", "date"]
    codes: IntArray
    readings: dict[str, FloatArray]
    """By convention: those that fit every cell."""
    doubt: str = ""
    """Cells on which they disagree."""

    def settle(self, conventions: Conventions) -> Column:
        """The value of each spelling; `codes` picks each row's."""
        if self.type == "date":
            return Column("date", self.readings[self._order(conventions)])
        return Column("number", conventions.missing.blanked(self.readings[self._decimal(conventions)]))

    def _decimal(self, conventions: Conventions) -> str:
        if not self.doubt:
            return next(iter(self.readings))
        has_comma = (np.abs(self.readings["."]) > np.abs(self.readings[","])).any()
        mark, other = MARKS[::-1] if has_comma else MARKS
        decimal = conventions.decimal_for(mark)
        if decimal is None:
            raise AmbiguousTable(
                f"In column {shown(self.name)}, nothing settles whether {mark!r} marks decimals or "
                f"thousands: {self.doubt}. Add decimal={mark} for decimals, or decimal={other} for thousands."
            )
        if decimal != mark:
            conventions.thousands = True
            conventions.note(f"{mark!r} separates thousands", self.name)
        return decimal

    def _order(self, conventions: Conventions) -> str:
        if len(self.readings) == len(ORDERS) and not self.doubt:
            return ORDERS[0]
        order = conventions.order_for(self.name, self.readings) if self.doubt else next(iter(self.readings))
        if order is None:
            choices = " or ".join(f"date_format={key} for {_ORDER_NAMES[key]}" for key in self.readings)
            raise AmbiguousTable(
                f"No row of column {shown(self.name)} settles the order of its dates: {self.doubt}. "
                f"Add {choices}, or {parameter('text', self.name)} if they are no dates."
            )
        if self.doubt or len(self.readings) == 1:
            conventions.date_orders[self.name] = order
            conventions.note(f"Dates are {_ORDER_NAMES[order]}", self.name)
            trained = conventions.trained.date_orders.get(self.name)
            if trained not in (None, order) and not conventions.order:
                conventions.departures[self.name] = f"its dates are {_ORDER_NAMES[order]}"
        return order


def draft(name: str, cells: Cells, attempt: Attempt, conventions: Conventions) -> Draft:
    """Keep the conventions that fit, and add what they prove to `conventions`. No cell may be a word."""
    keys: tuple[str, ...] = MARKS if attempt.type == "number" else ORDERS
    misfits = dict(zip(keys, np.isnan(attempt.readings) & ~attempt.absent, strict=True))
    fitting = [key for key in keys if not misfits[key].any()]
    conventions.missing_seen.update(str(cells.values[place]) for place in np.flatnonzero(attempt.absent))
    given: str | None
    if attempt.type == "number":
        _check_units(name, cells, attempt, conventions)
        option, given = "decimal", conventions.options.decimal
        conventions.thousands |= attempt.grouped
    else:
        fitting = _without_unlikely_years(name, cells, attempt, fitting, conventions)
        option, given = "date_format", conventions.order
    # 1.5 can only mean one thing, and is written so even among decimal commas.
    if given and given not in fitting and fitting != ["."]:
        raise AmbiguousTable(
            f"Column {shown(name)} does not fit {option}={given}: "
            f"{cells.locate(np.flatnonzero(misfits[given]))}. "
            f"Change that, or add {parameter('text', name)} to keep the column as text."
        )
    if not fitting:
        first, second = (cells.locate(np.flatnonzero(misfits[key]), 1) for key in keys[:2])
        mixed = "decimal marks" if attempt.type == "number" else "orders of day and month"
        raise AmbiguousTable(
            f"Column {shown(name)} mixes {mixed}: {first}, but {second}. "
            f"Correct the cells, or add {parameter('text', name)} to keep the column as text."
        )
    readings = {key: attempt.readings[keys.index(key)] for key in fitting}
    doubtful = np.flatnonzero(np.ptp(np.nan_to_num(list(readings.values())), axis=0))
    if len(fitting) == 1:
        conventions.proved.add(fitting[0])
    if given in readings and attempt.type == "date":
        return Draft(name, "date", cells.codes, {given: readings[given]} if len(doubtful) else readings)
    return Draft(
        name, attempt.type, cells.codes, readings, cells.locate(doubtful, 1) if len(doubtful) else ""
    )


def _check_units(name: str, cells: Cells, attempt: Attempt, conventions: Conventions) -> None:
    units = set(attempt.units) - {""}
    if not units:
        return
    unit = min(units)
    # A bare 12 among percentages could be 12% or 1200%. Among dollars it is dollars.
    unlike = [
        place
        for place, (other, value) in enumerate(zip(attempt.units, attempt.readings[0].tolist(), strict=True))
        if other != unit and (other or (unit == "%" and value != 0 and not attempt.absent[place]))
        if isinstance(cells.values[place], str) or not conventions.training
    ]
    if unlike:
        raise AmbiguousTable(
            f"Column {shown(name)} mixes units: {cells.locate([attempt.units.index(unit)], 1)}, but "
            f"{cells.locate(unlike, 1)}. Use one unit, or add {parameter('text', name)} to keep it as text."
        )
    refuse_other_unit(name, unit, conventions)
    if unit == "%" and conventions.training and name not in conventions.trained.units:
        conventions.departures[name] = "its percentages are read as fractions, 50% as 0.5"
    conventions.units[name] = unit
    conventions.note("Percentages are read as fractions" if unit == "%" else f"Numbers are in {unit}", name)


def refuse_other_unit(name: str, unit: str, conventions: Conventions) -> None:
    if (trained := conventions.trained.units.get(name, unit)) != unit:
        raise AmbiguousTable(
            f"Column {shown(name)} is in {unit}, but it was in {trained} in training. "
            "Convert it, or send plain numbers."
        )


def _without_unlikely_years(
    name: str, cells: Cells, attempt: Attempt, fitting: list[str], conventions: Conventions
) -> list[str]:
    """31/01/24 could be in 2031. It is not if the first number varies like a day and the last like a year."""
    spelled_short = np.flatnonzero((attempt.readings[0] != attempt.readings[2]) & ~attempt.absent)
    triples = [three_numbers(str(cells.values[place])) for place in spelled_short[:10_000]]
    short = [triple for triple in triples if triple and len(triple[2]) == 2]
    if not short:
        return fitting
    conventions.note(f"Two-digit years are from {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}", name)
    days, years = {triple[0] for triple in short}, {triple[2] for triple in short}
    unlikely = (
        len(days) > 2 * len(years) + 2 and years != {"01"} and fitting != ["ymd"] and not conventions.order
    )
    return [order for order in fitting if order != "ymd"] if unlikely else fitting
