"""The coordinates in which the refit's prior is independent: each term's functions in order of roughness."""

from dataclasses import dataclass

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.selection.prior import band_of
from mrgl.selection.shared_lines import SharedLines
from mrgl.solver.design import Design
from mrgl.solver.working_set import WorkingSet
from mrgl.terms.bases import SplineBasis
from mrgl.terms.bsplines import roughness_root
from mrgl.terms.stack import Stack
from mrgl.terms.tails import tame

# Functions up to this level are mixed into waves. Finer ones stay local, so that a jump needs few of them.
WAVE_LEVEL = 5
MOST_CONTRASTED = 24


@dataclass(frozen=True)
class Coordinates:
    """One term's columns in the refit."""

    band: IntArray
    """0 for lines, categories and the like; then the band of frequencies."""
    scale: FloatArray
    """The prior variance relative to the band's; 0 for a column that is not used."""
    mixing: FloatArray | None = None
    """A spline's first columns in the design are these combinations of one more column here."""


class Spectrum:
    """A design like the given one, whose spline terms are rotated when first needed.

    A spline keeps its line as a column of its own. For a skewed column the smoothest wave is a bent line
    beside it; otherwise that wave would be the line again, and is not used.
    """

    def __init__(self, design: Design, weights: FloatArray, shared: SharedLines | None) -> None:
        self._original, self.shared = design, shared
        stacks = [_blank(stack) for stack in design.stacks[1:]]
        self.design = Design(stacks if shared is None else [*stacks, shared.stack], weights)
        self.shared_term = None if shared is None else len(design.terms)
        self.candidates = design.penalized_terms
        self._known: dict[int, Coordinates] = {}
        self._prepare(np.unique(design.term[~design.penalized]))
        self.working = WorkingSet(self.design)
        self.band: IntArray = np.zeros(0, int)
        self.scale: FloatArray = np.zeros(0)

    def include(self, blocks: IntArray) -> None:
        """Add blocks to the working set. `band` and `scale` follow its penalised columns."""
        working, known = self.working, len(self.working)
        self._prepare(np.unique(self.design.term[blocks]))
        working.add(blocks)
        band, scale = np.zeros(len(working), int), np.zeros(len(working))
        for term, columns in working.by_term(known).items():
            band[columns] = self._known[term].band[working.index[columns]]
            scale[columns] = self._known[term].scale[working.index[columns]]
        self.band, self.scale = np.r_[self.band, band[known:]], np.r_[self.scale, scale[known:]]

    def restore(self, values: FloatArray) -> tuple[WorkingSet, FloatArray]:
        """Turn (columns, any) values here into values on a working set of the original design."""
        original = self._original
        parts: list[tuple[IntArray, IntArray, FloatArray]] = []
        for term, columns in self.working.by_term().items():
            columns = columns[np.argsort(self.working.index[columns])]  # noqa: PLW2901
            own, mixing = values[columns], self._known[term].mixing
            if not own.any():
                continue
            if term == self.shared_term:
                assert self.shared is not None
                parts.append((self.shared.terms, self.shared.lines, self.shared.loadings @ own))
                continue
            if mixing is not None:
                waves = min(len(own), mixing.shape[1])
                own = np.r_[mixing[:, :waves] @ own[:waves], own[waves:]]
            index = np.flatnonzero(own.any(axis=1))
            parts.append((np.full(len(index), term), index, own[index]))
        working = WorkingSet(original)
        if parts:
            working.add(np.concatenate([original.block_of(terms, index) for terms, index, _ in parts]))
        restored = np.zeros((len(working), values.shape[1]))
        for terms, indices, part in parts:
            restored[working.position(terms, indices)] += part
        return working, restored

    def degrees_of_freedom(self, shrinkage: FloatArray) -> FloatArray:
        """By term, from those of the penalised columns. The shared lines' are spread over their terms."""
        design, term = self.design, self.working.term[self.working.free :]
        by_term = np.bincount(design.term, design.rank * ~design.penalized)
        by_term += np.bincount(term, shrinkage, len(by_term))
        if self.shared is not None:
            shares = self.shared.loadings**2 * self.shared.variances
            by_term[self.shared.terms] += shares @ shrinkage[term == self.shared_term]
        return np.asarray(by_term, float)

    def _prepare(self, terms: IntArray) -> None:
        for term in terms.tolist():
            if term not in self._known:
                self._known[term] = self._coordinates(term)

    def _coordinates(self, term: int) -> Coordinates:
        if self.shared is not None and term == self.shared_term:
            variances = self.shared.variances
            return Coordinates(np.zeros(len(variances), int), variances / variances.sum())
        stack, place = self._original.locate(term)
        live, flat = stack.live[place].astype(float), np.zeros(len(stack.levels), int)
        own = self.design.locate(term)[0]
        if own is not stack and not own.transforms.flags.writeable:
            own.transforms = np.zeros(own.transforms.shape)
        rotated = own.transforms[place]
        if stack.diagonal:
            # Raw effects share one variance, so that rare categories shrink more.
            shares = live / np.where(live, stack.transforms[place], 1) ** 2
            if rotated.ndim == 1:
                return Coordinates(flat, shares)
            mixing, variances = _contrasts(stack.band(place, slice(0, stack.rows))[0], shares)
            rotated[:] = mixing.T * stack.transforms[place]
            return Coordinates(flat, variances, mixing)
        if stack.terms[place].kind == "group":
            return Coordinates(flat, live / live.sum())
        if stack.line is None:
            return Coordinates(
                band_of(np.arange(len(live)) + 1 - (stack.terms[place].sources[0].missing > 0)), live
            )
        mixing = _waves(stack, place, stack.line)
        rotated[: mixing.shape[1]] = mixing.T @ stack.transforms[place, : len(mixing)]
        rotated[mixing.shape[1] :] = stack.transforms[place, len(mixing) :]
        scale, local = rotated.any(axis=1).astype(float), slice(mixing.shape[1], None)
        scale[local] *= _lowness(rotated[local, :-1], stack.levels[len(mixing) :])
        return Coordinates(band_of(np.arange(len(rotated)) - stack.line), scale, mixing)


def _blank(stack: Stack) -> Stack:
    """The same raw functions, with columns for `_coordinates` to fill in where they will differ.

    They take no memory until then.
    """
    terms, columns = stack.live.shape
    if stack.line is not None:
        levels = np.r_[stack.levels[0], stack.levels]
        return stack.with_transforms(np.broadcast_to(0.0, (terms, columns + 1, stack.slots)), levels)
    if stack.diagonal and columns <= MOST_CONTRASTED:
        return stack.with_transforms(np.broadcast_to(0.0, (terms, columns, columns)), stack.levels)
    return stack


def _contrasts(slots: IntArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The principal axes of independent category effects once centred, as columns, and their variances.

    Among a few indicators, the others can stand in for any one, which would hide the evidence for it.
    """
    # In order of first appearance, so that equal variances get the same axes whatever the categories' names.
    first = np.full(len(shares), len(slots))
    first[slots[::-1]] = np.arange(len(slots))[::-1]
    order = np.argsort(first)[: np.count_nonzero(shares)]
    centring = np.eye(len(order)) - np.outer(np.sqrt(shares[order]), np.sqrt(shares[order]))
    values, axes = np.linalg.eigh(centring * shares[order] @ centring)
    mixing, variances = np.zeros((len(shares), len(shares))), np.zeros(len(shares))
    mixing[order, : len(order) - 1], variances[: len(order) - 1] = axes[:, 1:], np.maximum(values[1:], 0)
    return mixing, variances


def _lowness(functions: FloatArray, levels: IntArray) -> FloatArray:
    """One over each spline's height, relative to its level's mean. About 1 where rows are spread evenly.

    Where ties or gaps leave few rows, an orthonormal function is tall, and must shrink more.
    """
    heights = np.linalg.norm(functions, axis=1)
    lowness = np.divide(1, heights, out=np.zeros(len(heights)), where=heights > 0)
    totals, counts = np.bincount(levels, lowness)[levels], np.bincount(levels, heights > 0)[levels]
    return np.asarray(lowness * counts / np.maximum(totals, 1e-300))


def _waves(stack: Stack, place: int, line: int) -> FloatArray:
    """The missing indicator, the line, then the coarse levels' span in order of ∫f″², as columns."""
    basis = stack.terms[place].sources[0].basis
    assert isinstance(basis, SplineBasis)
    size = int(np.searchsorted(stack.levels, max(WAVE_LEVEL, stack.levels[0]), side="right"))
    mixing = np.insert(np.eye(size), line + 1, 0, axis=1)
    if not stack.terms[place].penalized:
        return mixing
    knots = np.array(basis.knots)
    tamed = tame(knots[None])[0]
    first = line + (tamed == knots).all()
    live = first + np.flatnonzero(stack.live[place, first:size])
    mixing[:, first + 1 :] = 0
    if len(live):
        root = roughness_root(tamed, stack.transforms[place, live, :-1])
        mixing[live, first + 1 : first + 1 + len(live)] = np.linalg.eigh(root @ root.T)[1]
    return mixing
