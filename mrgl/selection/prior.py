"""The refit's prior, and what the data say about it.

Each coefficient of a term is normal, with a variance set by the term's size τ and its shape: how fast
variance falls with frequency, from which frequency on, and whether single coefficients may stand out.
Sizes and shapes lie on a grid and are averaged over. Variances are powers of two times the noise of one
coefficient, so a shape is a shift along the grid for each band of frequencies.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from mrgl.arrays import BoolArray, FloatArray, IntArray

# The first frequency of bands 1, 2, …. Band 0 holds the coefficients that have none, such as a line's.
BAND_STARTS = np.array([1, 2, 3, 4, 5, 7, 9, 12, 17, 23, 33, 65, 129, 257, 513])
BANDS = len(BAND_STARTS) + 1
FIRST_LOCAL_BAND = 11
# Variance falls as frequency^−(2α + 1) beyond a knee.
SMOOTHNESS = {0.5: 0.3, 1: 0.6, 2: 1, 6: 1.5}
KNEES = {1: 1, 2: 0.7, 3: 0.6, 4: 0.5, 6: 0.4, 9: 0.3, 13: 0.25, 19: 0.2, 32: 0.2}
# Under heavy tails a coefficient's own variance is shifted by these powers of two, with these chances.
HEAVY_SHIFTS = {-5: 0.45, -2: 0.3, 1: 0.19, 4: 0.06}
# Only a rough shape with an early knee may have them at its local levels.
SPIKY_KNEE = 6
LINEAR_SHARE = 0.3
# Grid point 0 is no variance; point i is 2^(i + LOWEST) times the noise.
LOWEST, SMALLEST_SIZE, MOST_POINTS = -12, -3, 72
# The fixed prior counts as this many terms beside what the other terms suggest.
PRIOR_TERMS = 2.0


def band_of(frequencies: IntArray) -> IntArray:
    return np.searchsorted(BAND_STARTS, frequencies, side="right")


@dataclass(frozen=True)
class Evidence:
    """What the data say about some terms' coefficients, each given all the others.

    Columns ascend by term and band.
    """

    term: IntArray
    """Counted from 0 within this evidence."""
    band: IntArray
    precision: FloatArray
    """Times the column's prior scale, relative to that of a column that nothing competes with."""
    squares: FloatArray
    """z²."""
    signal: float
    """log₂ of the whole fit's variance, or the noise's, over the noise of one coefficient."""


@dataclass(frozen=True)
class Belief:
    """By term, but for `shrinkage`. All but `log_factor` assume that the term is present."""

    curved: BoolArray
    """Whether the term has any band but 0."""
    log_factor: FloatArray
    """The log Bayes factor against the term's absence."""
    shapes: FloatArray
    sizes: FloatArray
    shrinkage: FloatArray
    """For each column, the posterior mean of v/(v + 1/precision)."""
    doubt: FloatArray
    """The posterior variance of the same, on request."""


class Grid:
    def __init__(self, points: int) -> None:
        steps = np.arange(points)
        self._variances = np.where(steps, 2.0 ** (steps + LOWEST), 0)
        self._log_sizes = np.arange(SMALLEST_SIZE, points + LOWEST)
        self._widest = np.where(steps, np.minimum(steps + max(HEAVY_SHIFTS), points - 1), 0)
        self._heavy = np.zeros((points, points))
        for shift, chance in HEAVY_SHIFTS.items():
            self._heavy[np.where(steps, np.clip(steps + shift, 0, points - 1), 0), steps] += chance
        point = np.clip(self._log_sizes[:, None] - LOWEST + SHAPES.shifts[:, None], 0, points - 1)
        cells = ((2 * np.arange(BANDS) + SHAPES.heavy[:, None]) * points + point).reshape(-1, BANDS)
        # Row (shape, size) picks one (band, tails, point) for each band. No variance adds nothing.
        row, band = np.nonzero(point.reshape(-1, BANDS))
        entries = np.ones(len(row)), (row, cells[row, band])
        self._picks = sparse.csr_array(entries, shape=(len(cells), 2 * BANDS * points))
        self._picked_by = self._picks.T
        blur = np.exp(-(((self._log_sizes[:, None] - self._log_sizes) / 1.5) ** 2) / 2)
        self._blur = blur / blur.sum(axis=1, keepdims=True)

    def believe(self, evidence: Evidence, shapes: FloatArray, sizes: FloatArray, doubt: bool) -> Belief:
        """shapes, sizes: for each term, the other terms' posteriors, summed."""
        terms, points = len(shapes), len(self._variances)
        kept = 1 / (1 + evidence.precision[:, None] * self._variances)
        normal = (np.log(kept) - evidence.squares[:, None] * kept) / 2
        best = normal.max(axis=1, keepdims=True)
        likelihood = np.exp(np.maximum(normal - best, -500))
        total = likelihood @ self._heavy
        heavy = np.log(total) + best
        if evidence.squares.max() > 900:
            # Where the likelihood underflows, the widest variance holds all of it.
            heavy = np.where(total < 1e-200, normal[:, self._widest], heavy)
        cell = evidence.term * BANDS + evidence.band
        starts = np.flatnonzero(np.concatenate([[True], cell[1:] != cell[:-1]]))
        sums = np.add.reduceat(np.stack([normal, heavy], axis=1), starts)
        by_band = np.zeros((terms * BANDS, 2, points))
        by_band[cell[starts]] = sums - sums[:, :1, :1]
        curved = np.bincount(evidence.term, evidence.band) > 0
        log_factor, posterior = self._average(
            by_band.reshape(terms, -1), curved, evidence.signal, shapes, sizes
        )
        chances = np.asarray(self._picked_by @ posterior.reshape(-1, terms)).T.reshape(-1, 2, points)[cell]
        weights = chances[:, 0] + (chances[:, 1] / total) @ self._heavy.T * likelihood
        shrinkage = np.vecdot(weights, 1 - kept)
        spread = np.vecdot(weights, (1 - kept) ** 2) - shrinkage**2 if doubt else np.zeros(0)
        return Belief(curved, log_factor, posterior.sum(axis=1).T, posterior.sum(axis=0).T, shrinkage, spread)

    def _average(
        self, by_band: FloatArray, curved: BoolArray, signal: float, shapes: FloatArray, sizes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Each term's log Bayes factor, and the posterior as (shapes, sizes, terms)."""
        shape_prior = np.where(curved[:, None], PRIOR_TERMS * SHAPES.prior + shapes, SHAPES.straight)
        # Sizes are equally likely, on a log scale, from the noise of one coefficient to the whole signal.
        fixed = np.exp(-0.35 * np.maximum(self._log_sizes - signal, 0))
        size_prior = PRIOR_TERMS * fixed / fixed.sum() + sizes[:, : len(fixed)] @ self._blur
        # A term too small to tell from noise must not count as present, whatever the others suggest.
        size_prior *= np.exp(-0.7 * np.maximum(1 - self._log_sizes, 0))
        fits = np.asarray(self._picks @ by_band.T).reshape(len(SHAPES.prior), len(fixed), -1)
        fits += np.log(np.maximum(shape_prior / shape_prior.sum(axis=1, keepdims=True), 1e-300)).T[:, None]
        fits += np.log(size_prior / size_prior.sum(axis=1, keepdims=True)).T
        best = fits.max(axis=0).max(axis=0)
        fits -= best
        posterior = np.exp(np.maximum(fits, -500, out=fits), out=fits)
        mass = posterior.sum(axis=0).sum(axis=0)
        posterior /= mass
        return best + np.log(mass), posterior


def grid_for(signal: float) -> Grid:
    return _grid(min(4 * int((signal - LOWEST + 8) / 4), MOST_POINTS))


_grid = cache(Grid)


class Shapes:
    """The first two shapes have band 0 alone, with normal and with heavy tails. The rest are curves."""

    def __init__(self) -> None:
        middles = np.sqrt(BAND_STARTS * np.r_[BAND_STARTS[1:] - 1, 1024])
        local = np.arange(BANDS) >= FIRST_LOCAL_BAND
        straight = [0] + [-999] * len(middles)
        shifts, heavy, prior, smoothness = [straight, straight], [local & False, local | True], [], []
        for (knee, chance), (alpha, weight), spiky in product(
            KNEES.items(), SMOOTHNESS.items(), (False, True)
        ):
            if spiky and (alpha > 1 or knee > SPIKY_KNEE):
                continue
            fall = (2 * alpha + 1) * np.log2(np.maximum(middles / knee, 1))
            shifts.append([0, *np.round(fall[0] - fall).astype(int)])
            # A curve's line may be far smaller or larger than its bends.
            heavy.append((local & spiky) | (np.arange(BANDS) == 0))
            prior.append(chance * weight / (2 if alpha <= 1 and knee <= SPIKY_KNEE else 1))
            smoothness.append(alpha)
        self.shifts, self.heavy, self.smoothness = np.array(shifts), np.array(heavy), np.array(smoothness)
        self.prior = np.r_[LINEAR_SHARE, 0, (1 - LINEAR_SHARE) * np.array(prior) / sum(prior)]
        self.straight = np.arange(len(self.prior)) < 2


SHAPES = Shapes()
