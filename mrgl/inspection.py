"""Decide which columns can carry an effect, and warn about values that would mislead a fit."""

import re
from collections import defaultdict

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.notices import about_rows, counted, listed
from mrgl.plan import Recipe
from mrgl.response import refuse_rows
from mrgl.results import Notice
from mrgl.terms.bases import LARGEST_VALUE, CategoryBasis
from mrgl.terms.profile import Profile, profile
from mrgl.terms.stack import Source

# What R, readr and pandas call a column of row names.
ROW_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|X|X\.\d+|\.\.\.1|index|level_0|rownames|row\.names")
# Beyond this many warnings of one kind, the remaining columns share one.
MOST_OF_A_KIND = 20
# Text with this many distinct values for each row identifies the rows.
IDENTIFYING = 0.9
REASONS = {
    "empty_column": "no values",
    "constant_column": "the same value in every row, or in all but one",
    "identifier_column": "identifiers or row numbers. Name a column in `terms` or `features` to use it",
}


def refuse_infinite(name: str, values: FloatArray, rows: IntArray) -> None:
    refuse_rows(rows[abs(values) > LARGEST_VALUE], f"Column {name!r} is infinite")


class Inspector:
    def __init__(self, rows: IntArray) -> None:
        """rows: the table's row behind each training row."""
        self._rows = rows
        self._notices: dict[str, list[Notice]] = defaultdict(list)

    def notices(self) -> list[Notice]:
        shown = []
        for code, notices in self._notices.items():
            shown += notices[:MOST_OF_A_KIND]
            if rest := [notice.column or "" for notice in notices[MOST_OF_A_KIND:]]:
                shown.append(Notice(code=code, count=len(rest), message=f"Likewise: {listed(rest, 50)}."))
        return shown

    def warn(self, notice: Notice) -> None:
        self._notices[notice.code].append(notice)

    def adopt(self, others: list["Inspector"]) -> None:
        """Threads each have their own, so that warnings keep one order."""
        for other in others:
            for code, notices in other._notices.items():
                self._notices[code] += notices

    def leave_out(self, name: str, code: str) -> None:
        self.warn(
            Notice(
                code=code, column=name, count=1, message=f"{name!r} is left out: it holds {REASONS[code]}."
            )
        )

    def filled(self, batch: list[Recipe], x: FloatArray) -> BoolArray:
        """Which numeric columns have any value. x: (columns, rows)."""
        largest = np.fmax(np.fmax.reduce(x, axis=1), -np.fmin.reduce(x, axis=1))
        for at in np.flatnonzero(~(largest <= LARGEST_VALUE)):
            refuse_infinite(batch[at].name, x[at], self._rows)
            self.leave_out(batch[at].name, "empty_column")
        filled: BoolArray = ~np.isnan(largest)
        return filled

    def keeps_numbers(self, batch: list[Recipe], x: FloatArray, found: Profile) -> BoolArray:
        rows = len(self._rows)
        commonest = np.maximum(np.maximum.reduceat(found.repeats, found.starts), rows - found.observed)
        held = (found.quantiles[:, 0] < found.low) | (
            found.quantiles[:, -1] > found.high + 1e-12 * abs(found.high)
        )
        kept = np.ones(len(batch), bool)
        for at, (recipe, most) in enumerate(zip(batch, commonest.tolist(), strict=True)):
            if _constant(recipe, rows - most):
                self.leave_out(recipe.name, "constant_column")
                kept[at] = False
            elif most == 1 and not recipe.named and _row_numbers(recipe.name, x[at]):
                self.leave_out(recipe.name, "identifier_column")
                kept[at] = False
        for at in np.flatnonzero(held & kept).tolist():
            name, low, high = batch[at].name, found.low[at], found.high[at]
            far = self._rows[(x[at] < low) | (x[at] > high)]
            message = (
                f"{name!r} lies far outside {low:g} to {high:g} in {counted(len(far), 'row')}, and is held "
                "at that range. If such a value stands for no value, upload with `missing` set to it."
            )
            self.warn(about_rows("far_outlier", name, far, message))
        self._warn_of_codes([recipe.name for recipe in batch], x, found)
        return kept

    def keeps_labels(self, recipe: Recipe, source: Source) -> bool:
        assert isinstance(source.basis, CategoryBasis)
        rows, pooled = len(self._rows), len(source.basis.pooled)
        distinct, observed = len(source.basis.categories) + pooled, round(rows * (1 - source.missing))
        if not observed:
            self.leave_out(recipe.name, "empty_column")
        elif not recipe.named and distinct >= max(IDENTIFYING * observed, 5):
            self.leave_out(recipe.name, "identifier_column")
        elif _constant(recipe, round(rows * (1 - source.distribution.max()))) and not pooled:
            self.leave_out(recipe.name, "constant_column")
        else:
            if pooled:
                message = (
                    f"The {pooled:,} rarest of the {distinct:,} categories of {recipe.name!r} share one "
                    "effect."
                )
                self.warn(Notice(code="pooled_categories", column=recipe.name, count=pooled, message=message))
            return True
        return False

    def inspect_target(self, name: str, y: FloatArray, weights: FloatArray) -> None:
        squares = weights * (y - np.average(y, weights=weights)) ** 2
        found = profile(y[None], fenced=False)
        if found.counts[0] == 1:
            message = f"The target {name!r} is {y[0]:g} in every row, so the model is an intercept alone."
            self.warn(Notice(code="constant_target", column=name, count=len(y), message=message))
        elif len(y) >= 20 and squares.max() > squares.sum() / 2:
            at = np.argmax(squares, keepdims=True)
            message = (
                f"Row {self._rows[at[0]] + 1} holds most of the variance of {name!r}, with {y[at[0]]:g}. "
                "Correct or remove it; if the value stands for no value, upload with `missing` set to it."
            )
            self.warn(about_rows("dominant_row", name, self._rows[at], message))
        self._warn_of_codes([name], y[None], found)

    def _warn_of_codes(self, names: list[str], x: FloatArray, found: Profile) -> None:
        """An extreme value that repeats, well apart from the others, usually stands for no value."""
        columns = np.flatnonzero(found.counts >= 10)
        first, last = found.starts[columns], (found.starts + found.counts - 1)[columns]
        for end, beside, other in ((first, first + 1, last - 1), (last, last - 1, first + 1)):
            value = found.distinct[end]
            gap, span = (
                abs(value - found.distinct[beside]),
                abs(found.distinct[beside] - found.distinct[other]),
            )
            apart = gap > span * np.maximum(0.1, 5 / found.counts[columns])
            suspect = apart & (value != 0) & (found.repeats[end] >= 5)
            for at, code in zip(columns[suspect], value[suspect], strict=True):
                rows = self._rows[x[at] == code]
                message = (
                    f"{names[at]!r} is {code:g} in {counted(len(rows), 'row')}, far from its other values. "
                    f"If that stands for no value, upload with `missing={code:g}`."
                )
                if len(rows) >= 5:
                    self.warn(about_rows("repeated_extreme", names[at], rows, message))


def _constant(recipe: Recipe, differing_rows: int) -> bool:
    # With one differing row, the fold that holds it out sees a constant.
    return differing_rows == 0 or (differing_rows == 1 and not recipe.named)


def _row_numbers(name: str, values: FloatArray) -> bool:
    if not ROW_NAME.fullmatch(name) or (values % 1 != 0).any():
        return False
    # `X` and `index` are ordinary names too, so they must also count the rows.
    return name not in ("X", "index") or bool(values.min() in (0, 1) and values.max() <= len(values))
