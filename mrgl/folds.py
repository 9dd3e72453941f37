"""Put the rows in an order that depends only on their contents, with each fold's rows together."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.errors import InvalidData, InvalidSpec
from mrgl.response import Response, refuse_rows
from mrgl.spec import CvSpec, Spec
from mrgl.table import Column, Table
from mrgl.terms.stack import row_chunks


@dataclass(frozen=True)
class Folds:
    """Several fits, each on some segments of the rows. Fit 0 trains on all of them."""

    edges: IntArray
    """Segment s is rows edges[s] to edges[s + 1]."""
    trains: BoolArray
    """(fits, segments)."""
    tests: BoolArray
    """(fits, segments): at most one segment a fit, and one fit a segment."""

    @staticmethod
    def none(rows: int) -> "Folds":
        return Folds(np.array([0, rows]), np.ones((1, 1), bool), np.zeros((1, 1), bool))

    def __len__(self) -> int:
        return len(self.trains)

    def only(self, fit: int) -> "Folds":
        return Folds(self.edges, self.trains[[fit]], self.tests[[fit]])

    @cached_property
    def segments(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.edges.tolist())]

    @cached_property
    def shares(self) -> FloatArray:
        """Each fit's share of the rows."""
        shares: FloatArray = self.trains @ np.diff(self.edges) / self.edges[-1]
        return shares

    def pieces(self, size: int) -> list[tuple[int, slice]]:
        """Runs of at most `size` rows, each with its segment."""
        return [(at, run) for at, rows in enumerate(self.segments) for run in row_chunks(rows, size)]

    def by_row(self, by_segment: BoolArray) -> BoolArray:
        """(fits, segments) becomes (rows, fits)."""
        return np.repeat(by_segment.T, np.diff(self.edges), axis=0)


def fold_labels(table: Table, cv: CvSpec, rows: IntArray) -> Column | None:
    """The column that decides the folds, checked, at the given rows."""
    field, name = ("cv.time", cv.time) if cv.group is None else ("cv.group", cv.group)
    if name is None:
        return None
    column = table.load(name).take(rows)
    if cv.time is not None and column.type == "text":
        raise InvalidSpec(f"`cv.time` needs numbers or dates, but {name!r} holds text.")
    refuse_rows(rows[column.missing], f"`{field}` column {name!r} is missing", "Fill or remove them.")
    if column.values.min() == column.values.max():
        raise InvalidData(
            f"`{field}` column {name!r} has one value, so no rows can be held out. Choose another."
        )
    return column


def arrange(table: Table, spec: Spec, response: Response, features: Iterable[str]) -> tuple[IntArray, Folds]:
    """An order of the response's rows, and the folds as segments of it."""
    labels = fold_labels(table, spec.cv, response.rows)
    order = np.argsort(response.y)
    if (np.diff(response.y[order]) == 0).any():
        order = np.argsort(_fingerprints(table, response, features, labels))
        order = order[np.argsort(response.y[order], kind="stable")]
    random = np.random.default_rng(spec.seed)
    if labels is None:
        segment = _random_segments(response.y[order], spec.cv.folds, spec.family == "binomial", random)
    elif spec.cv.time is None:
        segment = _group_segments(labels.values[order], spec.cv.folds, random)
    else:
        segment = _time_segments(labels.values[order], spec.cv.folds + 1)
    sizes = np.bincount(segment)
    edges = np.r_[0, np.cumsum(sizes[sizes > 0])]
    order = order[np.argsort(segment.astype(np.uint8), kind="stable")]
    tests = np.eye(len(edges) - 1, dtype=bool)
    trains = ~tests if spec.cv.time is None else np.tri(len(tests), k=-1, dtype=bool)
    # A fold must train on something, and on a target that varies.
    low, high = (extreme.reduceat(response.y[order], edges[:-1]) for extreme in (np.minimum, np.maximum))
    usable = np.where(trains, low, np.inf).min(axis=1) < np.where(trains, high, -np.inf).max(axis=1)
    everything = np.ones((1, len(tests)), bool)
    return order, Folds(edges, np.r_[everything, trains[usable]], np.r_[~everything, tests[usable]])


def _fingerprints(
    table: Table, response: Response, features: Iterable[str], labels: Column | None
) -> FloatArray:
    """A number for each row that breaks ties in y.

    Units, category names and column order do not change it.
    """
    columns = [("weights", Column("number", response.weights)), ("offset", Column("number", response.offset))]
    columns += [("folds", labels)] if labels is not None else []
    total = np.zeros(len(response.rows))
    for name in features:
        total += _fingerprint(name, table.load(name).take(response.rows), response.y)
    for name, column in columns:
        total += _fingerprint(name, column, response.y)
    return total


def _fingerprint(name: str, column: Column, y: FloatArray) -> FloatArray:
    values = column.values
    if column.type == "text":
        # A category is known by its rows. Whole numbers add up exactly, in any order.
        rounded = np.round(1e6 * (y - y.min()) / (np.ptp(y) or 1))
        counts = np.bincount(values + 1)
        values = (np.sqrt(counts) + np.bincount(values + 1, rounded) / 1e6)[values + 1]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    salt = 1 + zlib.crc32(name.encode(errors="replace")) / 2**32
    if not -np.inf < low < high < np.inf:
        return np.asarray(salt * np.isnan(values))
    # fmax turns a missing cell into −1.
    fingerprint: FloatArray = np.fmax((values - low) * (salt / (high - low)), -salt)
    return fingerprint


def _random_segments(y: FloatArray, count: int, stratified: bool, random: np.random.Generator) -> IntArray:
    """y is ascending, so dealing out a shuffle of each class in turn gives every fold both."""
    split = int(np.searchsorted(y, 0.5)) if stratified else 0
    return np.asarray(np.r_[random.permutation(split), split + random.permutation(len(y) - split)] % count)


def _group_segments(labels: FloatArray, count: int, random: np.random.Generator) -> IntArray:
    """Deal the groups out, largest first and back and forth, so that folds are about equal."""
    _, first, group, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    shuffled = random.permutation(np.argsort(first))
    turn = np.arange(len(sizes)) % (2 * count)
    segment = np.empty(len(sizes), int)
    segment[shuffled[np.argsort(-sizes[shuffled], kind="stable")]] = np.minimum(turn, 2 * count - 1 - turn)
    return segment[group]


def _time_segments(times: FloatArray, count: int) -> IntArray:
    """Consecutive periods of about equal size. Equal times stay together."""
    ordered = np.sort(times)
    starts = np.unique(ordered[np.arange(1, count) * len(times) // count])
    if starts[-1] == ordered[0]:
        starts = ordered[ordered > ordered[0]][:1]
    return np.searchsorted(starts, times, side="right")
