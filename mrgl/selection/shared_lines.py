"""One more term for the refit: every column's straight line, all under one variance.

In spectra, gene expression and the like, no few columns carry the signal.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.solver.design import Design
from mrgl.terms.sparse_stack import SparseStack
from mrgl.terms.stack import Stack, Term

FEWEST_LINES = 8
# With more rows for each line than this, the data can tell correlated columns apart.
MOST_ROWS_PER_LINE = 100
# Correlated lines are summed up by this many components; independent ones need more.
COMPONENTS = 100


class ComponentStack(Stack):
    """One term whose columns are given."""

    def __init__(self, columns: FloatArray) -> None:
        self._columns, self.band_width = columns, columns.shape[1]
        term = Term("", "group", True, [])
        super().__init__([term], len(columns), np.eye(self.band_width)[None], np.zeros(self.band_width, int))

    def band(self, term: int, rows: slice) -> tuple[IntArray, FloatArray]:
        return np.zeros(rows.stop - rows.start, np.int32), self._columns[rows]

    def _gather(self, residuals: FloatArray) -> FloatArray:
        return self._columns.T @ residuals

    def _scatter(self, raw: FloatArray, total: FloatArray) -> None:
        total += self._columns @ raw


@dataclass(frozen=True)
class SharedLines:
    """The lines' leading principal components, which stand for them all."""

    stack: ComponentStack
    variances: FloatArray
    """Each component's variance."""
    terms: IntArray
    lines: IntArray
    """Each term's line, as an index among its columns."""
    loadings: FloatArray
    """(terms, components): turns the components' coefficients into the lines'."""
    wanted: BoolArray
    """Which fits should try them."""


def shared_lines(design: Design, weights: FloatArray, squares: FloatArray) -> SharedLines | None:
    """Worth trying where many lines correlate clearly with each other or, in some fit, with the target.

    squares: (blocks, fits), each block's χ² against the target.
    """
    stacks = [
        (at, stack, stack.line)
        for at, stack in enumerate(design.stacks)
        if isinstance(stack, SparseStack) and stack.line is not None
    ]
    terms = np.flatnonzero(np.isin(design.stack_of_term, [at for at, _, _ in stacks]))
    penalized = design.penalized[design.first_block[terms]]
    terms = terms[penalized]
    if len(terms) < max(FEWEST_LINES, design.rows / MOST_ROWS_PER_LINE):
        return None
    lines, filled = np.empty((design.rows, len(penalized))), 0
    for _, stack, line in stacks:
        lines[:, filled : (filled := filled + len(stack.terms))] = stack.column(line)
    lines, scale = lines if penalized.all() else lines[:, penalized], np.sqrt(weights / design.rows)[:, None]
    lines *= scale
    # Independent columns' largest variance, by the Marchenko–Pastur law, and noise's median χ².
    correlated = _principal(lines, 4, passes=3)[0][0] ** 2 > 2 * (1 + np.sqrt(len(terms) / design.rows)) ** 2
    blocks = design.first_block[terms]
    typical = np.median(squares[blocks] / special.chdtri(design.rank[blocks], 0.5)[:, None], axis=0)
    wanted = correlated | (typical > 1.3 + 8 / np.sqrt(len(terms)))
    if not wanted.any():
        return None
    sizes, directions = _principal(lines, COMPONENTS if correlated else 4 * COMPONENTS, passes=1)
    loadings, index = directions / sizes, np.array([design.locate(term)[0].line for term in terms])
    return SharedLines(ComponentStack(lines @ loadings / scale), sizes**2, terms, index, loadings, wanted)


def _principal(matrix: FloatArray, count: int, passes: int) -> tuple[FloatArray, FloatArray]:
    """The largest singular values and their right vectors, by subspace iteration from a fixed start."""
    count = min(count, *matrix.shape)
    sketch = np.random.default_rng(0).standard_normal((len(matrix), count))
    for _ in range(passes):
        right = np.linalg.qr(matrix.T @ sketch)[0]
        sketch = matrix @ right
    squares, turn = np.linalg.eigh(sketch.T @ sketch)
    kept = np.flatnonzero(squares > 1e-13 * squares[-1])[::-1]
    return np.sqrt(squares[kept]), right @ turn[:, kept]
