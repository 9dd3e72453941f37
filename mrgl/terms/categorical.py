"""Categorical terms: an indicator for each category, scaled to norm 1."""

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.table import Column, ColumnType
from mrgl.terms.bases import CategoryBasis
from mrgl.terms.sparse_stack import Slab, SparseStack
from mrgl.terms.stack import Source, Term

# Rarer categories than these share one effect, which bounds the Gram matrix: in one column, and in all.
MOST_CATEGORIES, MOST_IN_ALL, ALWAYS_ALLOWED = 2000, 3500, 100


def category_limit(sizes: list[int]) -> int:
    """How many categories a column may keep, given how many each has."""
    wide = np.array([size for size in sizes if size > ALWAYS_ALLOWED], int)
    limits = np.arange(ALWAYS_ALLOWED, MOST_CATEGORIES + 1, 50)
    return int(
        limits[np.minimum(wide, limits[:, None]).sum(axis=1) <= MOST_IN_ALL].max(initial=ALWAYS_ALLOWED)
    )


def category_source(name: str, type: ColumnType, column: Column, limit: int) -> tuple[Source, IntArray]:
    """Describe a text column, and give each row's slot."""
    counts = np.bincount(column.values + 1, minlength=len(column.categories) + 1)[1:]
    present = np.array(sorted(np.flatnonzero(counts).tolist(), key=column.categories.__getitem__), int)
    if type != "text":
        present.sort()
    # Cutting by count, not by position, treats equally common categories alike whatever their names.
    cut = np.sort(counts)[-limit - 1] if len(present) > limit else 0
    own, pooled = present[counts[present] > cut], present[counts[present] <= cut]
    basis = CategoryBasis(
        categories=[column.categories[code] for code in own],
        pooled=[column.categories[code] for code in pooled],
    )
    slot_of_code = np.full(len(counts) + 1, len(own) + 1, np.int32)
    slot_of_code[own], slot_of_code[pooled] = np.arange(len(own)), len(own)
    slots = slot_of_code[column.values]
    shares = np.bincount(slots, minlength=basis.slots) / len(slots)
    return Source(name, type, basis, shares, float(shares[-1])), slots


def categorical_stack(terms: list[Term], slots: list[IntArray], weights: FloatArray) -> SparseStack:
    """The terms have equally many slots.

    The indicators are left uncentred: the solver centres every column, and the least-norm coefficients
    that a group penalty picks then have the norm of the fitted values.
    """
    count = terms[0].sources[0].basis.slots
    shares = np.array([np.bincount(slot, weights, count) for slot in slots]) / len(weights)
    scales = np.divide(1, np.sqrt(shares), out=np.zeros_like(shares), where=shares > 0)
    stacked = (np.stack(slots, axis=1) + count * np.arange(len(terms), dtype=np.int32))[:, :, None]
    slab = Slab(slice(0, len(weights)), stacked, np.ones(stacked.shape), count)
    return SparseStack(terms, [slab], scales, np.zeros(count, int))


def constant_stack(weights: FloatArray) -> SparseStack:
    """The intercept, as a term of one slot."""
    shape = (len(weights), 1, 1)
    slab = Slab(slice(0, len(weights)), np.zeros(shape, np.int32), np.ones(shape), 1)
    return SparseStack([Term("", "categorical", False, [])], [slab], np.ones((1, 1)), np.zeros(1, int))
