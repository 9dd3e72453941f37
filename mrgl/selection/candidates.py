"""Which terms and levels a refit considers: those that MR-GL selects, and those its residuals call for."""

from functools import cached_property

import numpy as np

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.selection.refit import Refit
from mrgl.selection.spectrum import Spectrum
from mrgl.solver.design import Design

SHALLOWEST = 3
# A level is in use when its coefficients keep this share of their estimates, and the next is then tried.
IN_USE = 0.3
FEWEST_HEARD = 12
# Residuals understate a term that correlates with the fit, so while the model grows, some long shots are
# heard too: down to these log odds, and as many as this number of rows, shared between them, pays for.
LONG_SHOT, LONG_SHOT_ROWS, MOST_LONG_SHOTS = -4.0, 100_000, 8
# Bounds the Gram matrices and the factorisations.
MOST_COLUMNS = 4500


class Candidates:
    def __init__(self, design: Design, spectrum: Spectrum) -> None:
        self._design, self._spectrum = design, spectrum
        self._finest = design.level[design.first_block[1:] - 1]

    def supported(self, refit: Refit, blocks: IntArray) -> BoolArray:
        """Whether enough events fall where each block's column varies.

        With a rare class and a column of mostly zeros, one event makes a fine level's score look huge. Such
        a level is reached only step by step, through `deepen`.
        """
        if refit.events is None:
            return np.ones(len(blocks), bool)
        design = self._design
        events = refit.events * self._varying[design.term[blocks]]
        first = blocks == design.first_block[design.term[blocks]]
        return np.asarray(first | (2.0 ** design.level[blocks] <= np.maximum(events / 2, 2)))

    @cached_property
    def _varying(self) -> FloatArray:
        """Each smooth term's share of rows that are not at its commonest value."""
        shares = np.ones(len(self._design.terms))
        for at, term in enumerate(self._design.terms):
            if term.kind == "smooth" and (ties := np.diff(term.sources[0].distribution) == 0).any():
                shares[at] = 1 - np.bincount(np.cumsum(~ties), ties).max() / len(ties)
        return shares

    def widen(self, refit: Refit, blocks: IntArray, beyond: int) -> bool:
        """Admit these blocks, in order of merit, with some finer levels. Returns whether any is new."""
        design, blocks = self._design, blocks[self._design.penalized[blocks]]
        blocks = blocks[self.supported(refit, blocks)]
        terms = design.term[blocks]
        return self._admit(refit, terms, np.maximum(design.level[blocks] + beyond, SHALLOWEST))

    def _admit(self, refit: Refit, terms: IntArray, depths: IntArray) -> bool:
        design, depths = self._design, np.minimum(depths, self._finest[terms])
        room, admitted = MOST_COLUMNS - design.width[design.level <= refit.depth[design.term]].sum(), False
        for term, depth in zip(terms.tolist(), depths.tolist(), strict=True):
            if depth > refit.depth[term]:
                own = slice(design.first_block[term], design.first_block[term + 1])
                needed = design.width[own][
                    (refit.depth[term] < design.level[own]) & (design.level[own] <= depth)
                ].sum()
                if needed > room:
                    refit.crowded = True
                else:
                    refit.depth[term], room, admitted = depth, room - needed, True
        return admitted

    def hear(self, refit: Refit, squares: FloatArray, growing: bool) -> bool:
        """Admit what stands out in the residuals. squares: each block's χ². Returns whether any is new."""
        design = self._design
        outside, known = design.level > refit.depth[design.term], refit.depth[design.term] >= 0
        totals, dimensions = design.cumulate(squares * outside), design.cumulate(design.rank * outside)
        ratios = np.maximum(totals / np.maximum(dimensions, 1), 1)
        # The Bayes factor at the best variance bounds that of any prior; searching the levels costs a little.
        odds = dimensions * (ratios - 1 - np.log(ratios)) / 2 - 1 - design.level / 2
        odds += np.where(known, -1, refit.prior_odds(design.term))
        promising = np.flatnonzero(outside & design.penalized & (odds > np.where(known, 0, LONG_SHOT)))
        promising = promising[self.supported(refit, promising)]
        promising = promising[np.argsort(-odds[promising], kind="stable")]
        best = promising[np.sort(np.unique(design.term[promising], return_index=True)[1])]
        long_shots = min(LONG_SHOT_ROWS // design.rows, MOST_LONG_SHOTS) * growing
        count = min((odds[best] > 0).sum() + long_shots, max(FEWEST_HEARD, refit.kept.sum()))
        return self.widen(refit, best[:count], 1)

    def deepen(self, refit: Refit) -> bool:
        """Admit the level after each that is in use. Returns whether any is new."""
        design, working, shrinkage = self._design, self._spectrum.working, refit.posterior.shrinkage
        used = np.bincount(working.block[working.free :][: len(shrinkage)], shrinkage, len(design.term))
        blocks = np.flatnonzero(used[: len(design.term)] > IN_USE * design.width)
        return self._admit(refit, design.term[blocks], design.level[blocks] + 1)

    def offer_shared_lines(self, refit: Refit, fit: int) -> bool:
        """Returns whether there are any, and they are new."""
        lines, shared = self._spectrum.shared, self._spectrum.shared_term
        if lines is None or not lines.wanted[fit] or refit.depth[shared] >= 0:
            return False
        refit.depth[shared] = 0
        return True
