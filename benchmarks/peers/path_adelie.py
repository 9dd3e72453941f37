"""adelie's side of the path benchmarks: the same levels as a dense matrix, then its group lasso.

The matrix is built the quick way, with one sparse product a column, and shares no code with mrgl.
"""

import json
import os
import sys
import time
from functools import cache
from pathlib import Path

import adelie
import numpy as np
from scipy import sparse, special
from scipy.linalg import lapack

folder, family, max_level = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
data, problem = np.load(folder / "table.npz"), np.load(folder / "problem.npz")
x, y, scales = data["x"], data["y"], problem["scales"]
rows, columns = x.shape


def natural_pieces(knots, values):
    """The natural splines through each column of `values`, as (intervals, 4, columns) factors of 1, t, t²,
    t³.
    """
    gaps = np.diff(knots)[:, None]
    rises, bends = np.diff(values, axis=0), np.zeros(values.shape)
    if len(knots) > 2:
        system = np.diag(2 * (gaps[:-1, 0] + gaps[1:, 0])) + np.diag(gaps[1:-1, 0], 1)
        bends[1:-1] = lapack.dposv(system, np.diff(rises / gaps, axis=0))[1]
    left, right = gaps**2 * bends[:-1], gaps**2 * bends[1:]
    return np.stack([values[:-1], rises - 2 * left - right, 3 * left, right - left], axis=1)


@cache
def nesting(count):
    """For each level: its knots among the finest, a 1 at each new knot, and each finest knot's interval."""
    nested, seen = [], [0]
    for level in range((count - 1).bit_length() + 1):
        own = np.unique(np.floor(np.arange(2**level + 1) * count / 2**level + 0.5).astype(int))
        interval = np.searchsorted(own[1:-1], np.arange(count + 1), side="right")
        nested.append((own, np.eye(len(own))[:, ~np.isin(own, seen)], interval))
        seen = own
    return nested


def powers(knots, interval, values):
    return np.vander((values - knots[interval]) / np.diff(knots)[interval], 4, increasing=True)


def levels(values):
    """Orthonormal natural splines, coarse to fine, and each level's size."""
    distinct = np.unique(values)
    count = min(2**max_level, len(distinct) - 1)
    knots = distinct[np.floor(np.arange(count + 1) * (len(distinct) - 1) / count + 0.5).astype(int)]
    hierarchy = [np.ones((count + 1, 1))]
    for own, units, interval in nesting(count)[:-1]:
        pieces = natural_pieces(knots[own], units)[interval]
        hierarchy.append((powers(knots[own], interval, knots)[:, None] @ pieces)[:, 0])
    pieces = natural_pieces(knots, np.hstack([*hierarchy, nesting(count)[-1][1]])).reshape(-1, count + 1)
    interval = np.searchsorted(knots[1:-1], values, side="right")
    entries = powers(knots, interval, values).ravel(), (4 * interval[:, None] + np.arange(4)).ravel()
    local = sparse.csr_matrix((*entries, np.arange(0, 4 * rows + 1, 4)), (rows, 4 * count))
    # Short columns are quicker dense, long ones sparse.
    gram = (raw := local @ pieces).T @ raw if rows < 2000 else pieces.T @ ((local.T @ local) @ pieces)
    factor = lapack.dpotrf(gram / rows)[0]
    return local @ (pieces @ lapack.dtrtri(factor)[0][:, 1:]), [
        units.shape[1] for _, units, _ in nesting(count)
    ]


start = time.perf_counter()
matrix, sizes, dimensions, used = np.empty((rows, columns * 2**max_level), order="F"), [], [], 0
for values in np.ascontiguousarray(x.T):
    block, own_sizes = levels(values)
    used += block.shape[1]
    for first in range(0, rows, 1024):  # In pieces, because a transposing copy is slow out of cache.
        matrix[first : first + 1024, used - block.shape[1] : used] = block[first : first + 1024]
    sizes += own_sizes
    dimensions += np.cumsum(own_sizes).tolist()
matrix = matrix[:, :used]
groups = np.cumsum(sizes) - sizes
thresholds = (np.sqrt(dimensions) + np.sqrt(2 * np.log(columns / 0.05))) / np.sqrt(rows)
building = time.perf_counter() - start

solving, objectives = 0, []
for training in problem["training"].T:
    share = training.mean()
    start = time.perf_counter()
    state = adelie.grpnet(
        matrix,
        getattr(adelie.glm, family)(y, weights=training / training.sum()),
        groups=groups,
        penalty=thresholds,
        lmda_path=scales / np.sqrt(share),
        early_exit=False,
        progress_bar=False,
        n_threads=int(os.environ["OMP_NUM_THREADS"]),
    )
    solving += time.perf_counter() - start
    betas = state.betas.toarray()
    active = betas.any(axis=0)
    eta = betas[:, active] @ matrix[:, active].T + state.intercepts[:, None]
    losses = {
        "gaussian": lambda eta=eta: (y - eta) ** 2 / 2,
        "binomial": lambda eta=eta: np.logaddexp(0, eta) - y * eta,
        "poisson": lambda eta=eta: special.kl_div(y, np.exp(eta)),
    }[family]()
    penalties = np.sqrt(np.add.reduceat(betas**2, groups, axis=1)) @ thresholds
    objectives.append((losses @ training / rows + np.sqrt(share) * scales * penalties).tolist())
print(json.dumps({"matrix": building, "path": solving, "objectives": objectives}))
