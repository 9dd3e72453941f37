"""Fourier terms and users' groups.

Their raw functions are dense, so they are computed in chunks when needed.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.bases import FourierBasis, SplineBasis
from mrgl.terms.stack import TILE, Stack, Term, row_chunks

# A wave that is this small on the rows would be huge between them once it had norm 1.
FAINTEST_WAVE = 1e-3
# A group's column is redundant when no more than this is left of it.
FAINTEST_MEMBER = 1e-7


class DenseStack(Stack):
    """One term."""

    def __init__(self, term: Term, inputs: list[FloatArray], weights: FloatArray, min_level: int) -> None:
        self._sources, self._inputs, self.rows = term.sources, inputs, len(weights)
        self.band_width = sum(source.basis.slots for source in term.sources)
        basis = term.sources[0].basis
        constant = np.zeros((1, self.band_width))
        constant[0, : basis.slots] = basis.constant()
        root = self._root(weights)
        self.redundant: list[str] = []
        """A group's columns that its other columns can stand in for."""
        if isinstance(basis, FourierBasis):
            blocks = _wave_blocks(basis, min_level)
            found = _orthonormal_blocks(root, constant, list(blocks.values()), FAINTEST_WAVE)
            levels = np.repeat(list(blocks), [len(block) for block in found])
        else:
            members = _member_functions(term, root)
            found = _orthonormal_blocks(root, constant, [np.concatenate(members)], FAINTEST_MEMBER)
            self.redundant = [term.sources[at].column for at in _redundant(root, constant, members)]
            levels = np.zeros(len(found[0]), int)
        super().__init__([term], self.rows, np.concatenate(found)[None], levels)

    def band(self, term: int, rows: slice) -> tuple[IntArray, FloatArray]:
        parts = [source.basis.design(x[rows]) for source, x in zip(self._sources, self._inputs, strict=True)]
        values = np.hstack([part.toarray() if isinstance(part, sparse.csr_array) else part for part in parts])
        return np.zeros(len(values), np.int32), values

    def _chunks(self) -> Iterator[tuple[slice, FloatArray]]:
        for rows in row_chunks(slice(0, self.rows), max(16 * TILE // self.band_width, 2048)):
            yield rows, self.band(0, rows)[1]

    def _gather(self, residuals: FloatArray) -> FloatArray:
        total = np.zeros((self.band_width, residuals.shape[1]))
        for rows, values in self._chunks():
            total += values.T @ residuals[rows]
        return total

    def _scatter(self, raw: FloatArray, total: FloatArray) -> None:
        for rows, values in self._chunks():
            total[rows] += values @ raw

    def _root(self, weights: FloatArray) -> FloatArray:
        """R with RᵀR = BᵀWB/n, by QR: forming the product would square the condition number."""
        root: FloatArray = np.zeros((0, self.band_width))
        for rows, values in self._chunks():
            stacked: FloatArray = np.r_[root, values * np.sqrt(weights[rows, None] / self.rows)]
            root = np.asarray(np.linalg.qr(stacked, mode="r"))
        return root


def _wave_blocks(basis: FourierBasis, min_level: int) -> dict[int, FloatArray]:
    """Each level's raw functions. The indicator of a missing cell joins the first."""
    first = max(min_level, 0 if basis.period is None else 1)
    levels = np.array([first, *(max(first, wave.bit_length()) for wave in range(basis.waves))])
    functions = np.eye(basis.slots)[np.r_[-1, 1 : basis.waves + 1]]
    return {int(level): functions[levels == level] for level in np.unique(levels)}


def _member_functions(term: Term, root: FloatArray) -> list[FloatArray]:
    """Each member's line and missing cell, or its categories, scaled to norm 1."""
    functions, start = [], 0
    for source in term.sources:
        own = np.eye(source.basis.slots)
        if isinstance(source.basis, SplineBasis):
            low, high = source.basis.knots
            middle = (np.median(source.distribution) - low) / (high - low)
            own = np.array([[*(np.arange(4) / 3 - middle), 0], own[-1]])
        own = np.pad(own, ((0, 0), (start, root.shape[1] - start - source.basis.slots)))
        norms = np.linalg.norm(own @ root.T, axis=1)
        functions.append(own[norms > 1e-14] / norms[norms > 1e-14, None])
        start += source.basis.slots
    return functions


def _redundant(root: FloatArray, constant: FloatArray, members: list[FloatArray]) -> list[int]:
    """The members that take part in a combination which is constant on the rows."""
    spans = [_orthonormal_blocks(root, constant, [own], FAINTEST_MEMBER)[0] for own in members]
    directions, sizes, _ = np.linalg.svd(np.concatenate(spans) @ root.T)
    involved = np.linalg.norm(directions[:, (sizes > FAINTEST_MEMBER).sum() :], axis=1) > 1e-3
    owners: list[int] = np.unique(np.repeat(np.arange(len(spans)), list(map(len, spans)))[involved]).tolist()
    return owners


def _orthonormal_blocks(
    root: FloatArray, constant: FloatArray, blocks: list[FloatArray], faintest: float
) -> list[FloatArray]:
    """Make each block orthonormal, and orthogonal to all before it, dropping what the rows do not support."""
    found = [constant]
    for functions in blocks:
        earlier = np.concatenate(found)
        rest = functions
        for _ in range(2):
            rest = rest - (rest @ root.T) @ (earlier @ root.T).T @ earlier
        directions, sizes, _ = np.linalg.svd(rest @ root.T, full_matrices=False)
        rotated = directions.T @ rest
        growth = np.linalg.norm(rotated, axis=1) / np.linalg.norm(directions.T @ functions, axis=1)
        kept = sizes > faintest * np.maximum(growth, 1)
        found.append(rotated[kept] / sizes[kept, None])
    return found[1:]
