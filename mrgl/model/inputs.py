"""Read new rows as the training columns were read, and note the cells that training never saw."""

import numpy as np

from mrgl.arrays import BoolArray, FloatArray
from mrgl.errors import InvalidData, suggestion
from mrgl.labels import UNSEEN, LabelMatcher
from mrgl.model.document import Effect
from mrgl.notices import about_rows, counted, listed
from mrgl.response import refuse_rows
from mrgl.results import Input, Notice
from mrgl.table import Column, ColumnType, Table, as_table, spell_date, spell_label
from mrgl.terms.bases import LARGEST_VALUE, CategoryBasis, FourierBasis


def describe(effect: Effect) -> Input:
    if isinstance(effect.basis, CategoryBasis):
        return Input(
            name=effect.column, type=effect.type, categories=effect.basis.categories + effect.basis.pooled
        )
    low, high = effect.distribution[0], effect.distribution[-1]
    dates = effect.type == "date"
    return Input(
        name=effect.column,
        type=effect.type,
        range=(spell_date(low), spell_date(high)) if dates else (low, high),
    )


def require(table: Table, inputs: list[Input]) -> None:
    if absent := [needed.name for needed in inputs if needed.name not in table.types]:
        spare = set(table.types) - {needed.name for needed in inputs}
        raise InvalidData(f"The model needs the column {listed(absent, 20)}.{suggestion(absent[0], spare)}")


class InputReader:
    def __init__(self, effects: list[Effect], missing_values: list[float | str]) -> None:
        self._effects = effects
        self._missing_numbers = [value for value in missing_values if not isinstance(value, str)]
        self._missing_words = {spell_label(value) for value in missing_values}
        self._matchers = {
            effect.column: LabelMatcher(effect.basis.categories + effect.basis.pooled)
            for effect in effects
            if isinstance(effect.basis, CategoryBasis)
        }
        self._low, self._high = np.array(list(map(_familiar, effects))).reshape(-1, 2).T[:, :, None]
        self._names = [effect.column for effect in effects]
        self._taken_as_is = [
            None if missing_values or effect.column in self._matchers else effect.type for effect in effects
        ]
        """The type of column that needs no work, for each effect."""

    def read(self, table: Table, first_row: int) -> tuple[FloatArray, list[tuple[Notice, BoolArray]]]:
        """(effects, rows) of numbers, or of slots for categories; and each warning with its rows."""
        columns = zip(self._effects, map(table.load, self._names), self._taken_as_is, strict=True)
        values = [
            column.values if column.type == type else self._values(effect, column)
            for effect, column, type in columns
        ]
        x = np.array(values, float).reshape(len(values), table.rows)
        # A missing cell is NaN, which is not familiar.
        familiar = (x >= self._low) & (x <= self._high)
        unusual = [] if familiar.all() else np.flatnonzero(~familiar.all(axis=1)).tolist()
        return x, [found for at in unusual for found in _warnings(self._effects[at], x[at], table, first_row)]

    def _values(self, effect: Effect, column: Column) -> FloatArray:
        if self._missing_words:
            column = self._blanked(column)
        if isinstance(effect.basis, CategoryBasis):
            return self._slots(effect, effect.basis, column)
        return column.values if column.type == effect.type else _convert(effect.column, column, effect.type)

    def _blanked(self, column: Column) -> Column:
        if column.type == "text":
            blank = np.array([*(label in self._missing_words for label in column.categories), True])
            labels = tuple(label for label in column.categories if label not in self._missing_words)
            return Column("text", np.where(blank, -1, np.cumsum(~blank) - 1)[column.values], labels)
        blank = np.isin(column.values, self._missing_numbers) & (column.type == "number")
        return Column(column.type, np.where(blank, np.nan, column.values))

    def _slots(self, effect: Effect, basis: CategoryBasis, column: Column) -> FloatArray:
        if effect.type == "date" and column.type == "text":
            column = Column("date", _convert(effect.column, column, "date"))
        positions = self._matchers[effect.column].positions(column, missing=UNSEEN - 1)
        return np.where(positions < UNSEEN, basis.slots - 1, np.minimum(positions, basis.slots - 2))


def _familiar(effect: Effect) -> tuple[float, float]:
    """The values that need no warning."""
    if isinstance(effect.basis, CategoryBasis):
        return 0, effect.basis.slots - (1 if effect.missing else 2)
    if isinstance(effect.basis, FourierBasis) and effect.basis.period is not None:
        return -LARGEST_VALUE, LARGEST_VALUE
    return effect.distribution[0], effect.distribution[-1]


def _convert(name: str, column: Column, wanted: ColumnType) -> FloatArray:
    if column.missing.all():
        return np.full(len(column.values), np.nan)
    if column.type != "text":
        raise InvalidData(f"Column {name!r} had type {wanted} in training, but has type {column.type} here.")
    try:
        parsed = np.array(column.categories, dtype="datetime64[us]" if wanted == "date" else float)
    except ValueError as error:
        raise InvalidData(
            f"Column {name!r} had type {wanted} in training, but holds text: {error}."
        ) from None
    values: FloatArray = np.r_[as_table({name: parsed}).load(name).values, np.nan][column.values]
    return values


def _warnings(effect: Effect, x: FloatArray, table: Table, first_row: int) -> list[tuple[Notice, BoolArray]]:
    name, (low, high) = effect.column, _familiar(effect)
    if isinstance(effect.basis, CategoryBasis):
        text, missing, strange = table.load(name).as_text(), x > high, x == UNSEEN
        unseen = [text.categories[code] for code in np.unique(text.values[strange])]
        code, problem = "unseen_category", f"has a category that training never saw ({listed(unseen)})"
        outcome = "it adds 0"
    else:
        missing, strange = np.isnan(x[:0] if effect.missing else x), (x < low) | (x > high)
        outside = np.flatnonzero(strange)
        refuse_rows(outside[abs(x[outside]) > LARGEST_VALUE] + first_row - 1, f"Column {name!r} is infinite")
        ends = describe(effect).range or ()
        code, problem = "out_of_range", f"is outside the training range ({' to '.join(map(str, ends))})"
        outcome = (
            "its straight line continues, for a limited distance"
            if effect.continuation
            else "it is held flat"
        )
    kinds = [
        (code, strange, problem, outcome),
        ("missing_value", missing, "is missing, as it never was in training,", "it adds 0"),
    ]
    return [
        (
            about_rows(
                code,
                name,
                rows + first_row - 1,
                f"{name!r} {problem} in {counted(len(rows), 'row')}: {outcome}.",
            ),
            mask,
        )
        for code, mask, problem, outcome in kinds
        if len(rows := np.flatnonzero(mask))
    ]
