"""Turn the planned columns into stacks of terms, leaving out those that cannot carry an effect."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.inspection import IDENTIFYING, Inspector, refuse_infinite
from mrgl.plan import Recipe
from mrgl.table import Column, Table
from mrgl.terms.bases import Basis, FourierBasis, SplineBasis, StepBasis
from mrgl.terms.categorical import categorical_stack, category_limit, category_source
from mrgl.terms.dense import DenseStack
from mrgl.terms.piecewise import piecewise_stack
from mrgl.terms.profile import Profile, crowded, merge_crowded, profile, spread_ranks
from mrgl.terms.stack import Source, Stack, Term
from mrgl.threads import each

# A stack's slots, times a few dozen problems, should stay in cache during a scan.
STACK_SLOTS = 2048
# Columns are sorted in batches of this many cells. Copies of only so many batches are alive together.
BATCH_CELLS, BATCHES_AT_ONCE = 1 << 16, 32
SECONDS_A_DAY = 86_400


class Builder:
    """Collects terms of equal shape, and builds a stack whenever enough have gathered."""

    def __init__(
        self, table: Table, rows: IntArray, weights: FloatArray, inspector: Inspector, tamed: bool
    ) -> None:
        """rows: the table's rows to train on, in the order to use. tamed: whether to pull in long tails."""
        self._tamed = tamed
        self._table, self._rows, self._weights, self._inspector = table, rows, weights, inspector
        self._stacks: list[Stack] = []
        self._due: list[Callable[[], Stack]] = []
        self._due_cells = 0
        self._curves: dict[tuple[str, int, bool, int], list[tuple[Term, FloatArray, FloatArray]]] = {}
        self._labels: dict[int, list[tuple[Term, IntArray]]] = {}

    def build(self, recipes: list[Recipe], report: Callable[[float], None]) -> list[Stack]:
        columns = [column for recipe in recipes for column in recipe.members or [recipe]]
        sizes = [
            len(self._table.load(column.name).as_text().categories)
            for column in columns
            if column.kind == "categorical"
        ]
        # Identifiers are left out, so they take no share.
        self._category_limit = category_limit(
            [size for size in sizes if size < IDENTIFYING * self._table.rows]
        )
        numeric = defaultdict(list)
        for recipe in recipes:
            if recipe.members:
                self._add_group(recipe)
            elif recipe.kind == "categorical":
                self._add_categorical(recipe)
            else:
                numeric[recipe.kind, recipe.basis, recipe.max_level, recipe.period].append(recipe)
        done, rows = 0, len(self._rows)
        size = max(1, BATCH_CELLS // rows)
        batches = [alike[at : at + size] for alike in numeric.values() for at in range(0, len(alike), size)]
        for start in range(0, len(batches), BATCHES_AT_ONCE):
            report(done / len(recipes))
            lot = batches[start : start + BATCHES_AT_ONCE]
            count, inspectors = sum(map(len, lot)), [Inspector(self._rows) for _ in lot]
            for described in each(
                lambda job: self._describe(*job), zip(lot, inspectors, strict=True), count * rows
            ):
                for recipe, source, x, knots in described:
                    self._add_numeric(recipe, source, x, knots)
            self._inspector.adopt(inspectors)
            self._build_due()
            done += count
        for shape in list(self._curves):
            self._finish_curves(shape)
        for slots in list(self._labels):
            self._finish_labels(slots)
        self._build_due()
        return self._stacks

    def _build_due(self) -> None:
        self._stacks += each(lambda build: build(), self._due, self._due_cells)
        self._due, self._due_cells = [], 0

    def _add_numeric(self, recipe: Recipe, source: Source, x: FloatArray, knots: FloatArray) -> None:
        term = Term(recipe.name, recipe.kind, recipe.penalized, [source])
        if isinstance(source.basis, FourierBasis):
            self._add_dense(term, [x], recipe.min_level)
            return
        shape = (source.basis.name, source.basis.slots, source.missing > 0, recipe.min_level)
        waiting = self._curves.setdefault(shape, [])
        waiting.append((term, x, knots))
        if self._full(len(waiting), source.basis.slots):
            self._finish_curves(shape)

    def _add_categorical(self, recipe: Recipe) -> None:
        for source, slots in self._describe_labels(recipe):
            waiting = self._labels.setdefault(source.basis.slots, [])
            waiting.append((Term(recipe.name, "categorical", recipe.penalized, [source]), slots))
            if self._full(len(waiting), source.basis.slots):
                self._finish_labels(source.basis.slots)

    def _add_group(self, recipe: Recipe) -> None:
        members: list[tuple[Source, FloatArray]] = []
        for member in recipe.members:
            if member.kind == "categorical":
                members += [(source, slots.astype(float)) for source, slots in self._describe_labels(member)]
            else:
                members += [(source, x) for _, source, x, _ in self._describe([member], self._inspector)]
        if members:
            term = Term(recipe.name, "group", recipe.penalized, [source for source, _ in members])
            self._add_dense(term, [x for _, x in members], 0)

    def _add_dense(self, term: Term, inputs: list[FloatArray], min_level: int) -> None:
        stack = DenseStack(term, inputs, self._weights, min_level)
        if len(stack.levels):
            self._stacks.append(stack)
        else:
            self._inspector.leave_out(term.name, "constant_column")

    def _full(self, terms: int, slots: int) -> bool:
        # The second bound keeps sparse indices within 32 bits, and few copies of x alive.
        return (terms + 1) * slots > STACK_SLOTS or (terms + 1) * len(self._rows) > 1 << 25

    def _finish_curves(self, shape: tuple[str, int, bool, int]) -> None:
        terms, x, knots = map(list, zip(*self._curves.pop(shape), strict=True))
        self._due.append(
            partial(piecewise_stack, terms, x, np.array(knots), self._weights, shape[-1], self._tamed)
        )
        self._due_cells += len(terms) * len(self._rows)

    def _finish_labels(self, slots: int) -> None:
        terms, rows = map(list, zip(*self._labels.pop(slots), strict=True))
        self._due.append(partial(categorical_stack, terms, rows, self._weights))

    def _describe_labels(self, recipe: Recipe) -> list[tuple[Source, IntArray]]:
        """The column's source and slots, or nothing when it is left out."""
        column: Column = self._table.load(recipe.name)
        if column.type != "text":
            refuse_infinite(recipe.name, column.values[self._rows], self._rows)
        source, slots = category_source(
            recipe.name, column.type, column.take(self._rows).as_text(), self._category_limit
        )
        return [(source, slots)] if self._inspector.keeps_labels(recipe, source) else []

    def _describe(
        self, batch: list[Recipe], inspector: Inspector
    ) -> list[tuple[Recipe, Source, FloatArray, FloatArray]]:
        """Each usable column's source, values and knots.

        The batch shares its kind, basis, level and period.
        """
        x = np.empty((len(batch), len(self._rows)))
        for recipe, values in zip(batch, x, strict=True):
            np.take(self._table.load(recipe.name).values, self._rows, out=values, mode="clip")
        filled = inspector.filled(batch, x)
        if not filled.all():
            batch, x = [recipe for recipe, kept in zip(batch, filled, strict=True) if kept], x[filled]
        if not batch:
            return []
        found = profile(x, fenced=batch[0].kind == "smooth" and batch[0].period is None)
        described, knots = [], _place_knots(batch[0], found)
        for at in np.flatnonzero(inspector.keeps_numbers(batch, x, found)).tolist():
            recipe, type = batch[at], self._table.types[batch[at].name]
            if type == "date" and recipe.period is not None:
                recipe = replace(recipe, period=recipe.period * SECONDS_A_DAY)
            missing = 1 - int(found.observed[at]) / len(self._rows)
            source = Source(recipe.name, type, _basis(recipe, knots[at]), found.quantiles[at], missing)
            described.append((recipe, source, x[at], knots[at]))
        return described


def _place_knots(recipe: Recipe, found: Profile) -> dict[int, FloatArray]:
    """Knots at dyadic quantiles of each column's distinct values."""
    knots: dict[int, FloatArray] = {}
    steps = recipe.basis == "haar"
    intervals = np.clip(found.counts - (not steps), 1, 2**recipe.max_level)
    for count in np.unique(intervals).tolist():
        columns = np.flatnonzero(intervals == count)
        last = found.counts[columns] - 1
        placed = found.at_ranks(columns, np.minimum(spread_ranks(last + steps, count), last[:, None]))
        knots.update(zip(columns.tolist(), placed, strict=True))
        # Steps begin at their knots, but for the last, which only ends the range.
        for column in columns[crowded(placed[:, : count + 1 - steps]).any(axis=1)].tolist():
            merged = merge_crowded(knots[column][: count + 1 - steps])
            knots[column] = np.r_[merged if steps else merged[:-1], knots[column][-1]]
    return knots


def _basis(recipe: Recipe, knots: FloatArray) -> Basis:
    listed = knots.tolist()
    # One value and missing cells: a single step leaves just the effect of missingness.
    if recipe.basis == "haar" or listed[0] == listed[-1]:
        return StepBasis(knots=listed)
    if recipe.basis == "spline":
        return SplineBasis(knots=listed)
    waves = 2**recipe.max_level if recipe.period is None else max(2, 2**recipe.max_level)
    return FourierBasis(low=knots[0], high=knots[-1], period=recipe.period, waves=waves)
