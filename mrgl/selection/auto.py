"""`method: auto`: MR-GL screens the terms, and a refit under a learned prior removes its shrinkage."""

from dataclasses import replace

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.selection.estimate import Estimate, PathLog, Posterior, Report
from mrgl.selection.refit import Refit
from mrgl.selection.refits import Refits
from mrgl.selection.shared_lines import shared_lines
from mrgl.selection.spectrum import Spectrum
from mrgl.solver.design import Design
from mrgl.solver.problem import Problem
from mrgl.solver.solver import Solutions, Solver
from mrgl.solver.working_set import WorkingSet
from mrgl.spec import Spec

SCREEN_EPSILON = 1.0
SCREEN_STEPS = 2
SCREEN_TOLERANCE = 1e-3
MOST_ROUNDS = 12
# The log odds, by a generous bound, that earn an outside term a hearing.
HEARING = -5.0
LAST_HEARING = 0.0
FIRST_DEPTH = 3
FEWEST_HEARD = 12
IN_USE = 0.15
DENSE_NOTE = (
    "The columns are strongly correlated, and no few of them carry the signal. Every numeric "
    "column therefore "
    "keeps a small linear effect, shrunk together: do not read selection as importance here."
)


def fit_auto(problem: Problem, spec: Spec, report: Report) -> Estimate:
    """Every fold is screened and refitted on its own, so its held-out rows have no part in its model."""
    solver = Solver(problem, SCREEN_EPSILON)
    log = PathLog(solver)
    screened = _screen(solver, log)
    report(0.15)
    spectrum = Spectrum(problem.design, problem.weights, shared_lines(problem.design, problem.weights))
    refits = Refits(problem, spectrum, solver, screened)
    for refit, coefficients in zip(refits.each, screened.coefficients[:, :, 0], strict=True):
        _widen(refit, problem.design, solver.working.block[np.flatnonzero(coefficients)], 2)
    waiting = np.ones(len(problem.folds), bool)
    for round_number in range(MOST_ROUNDS):
        before = [refit.kept.copy() for refit in refits.each]
        moving = refits.improve(np.flatnonzero(waiting))
        report(1 - 0.85 * 0.6 ** (round_number + 1))
        if round_number == MOST_ROUNDS - 1:
            break
        fits = np.flatnonzero(waiting)
        for fit, squares in zip(fits, refits.scan(fits).T, strict=True):
            growing = not round_number or (refits.each[fit].kept & ~before[fit]).any()
            waiting[fit] = (
                _admit(
                    refits.each[fit], spectrum, problem.design, squares, HEARING if growing else LAST_HEARING
                )
                or moving[fit]
            )
        if not waiting.any():
            break
    converged, root = refits.finish()
    working, coefficients, posterior = _restore(refits, spectrum, root)
    dense = spectrum.shared_term is not None and refits.each[0].kept[spectrum.shared_term]
    return Estimate(
        working,
        coefficients,
        scale=float(screened.scales[0, 0]),
        epsilon=SCREEN_EPSILON,
        converged=converged and bool(screened.converged[0, 0]),
        gap=float(screened.gap[0, 0]),
        path=log.ending_at_last("The screen ends here, and the refit takes over."),
        posterior=posterior,
        notes=[DENSE_NOTE] if dense else [],
    )


def _screen(solver: Solver, log: PathLog) -> Solutions:
    """MR-GL at each fold's σ̂, which comes down from that of the target, at most halving."""
    solutions = replace(solver.null, scales=np.maximum(solver.entry.max(axis=0)[:, None], 1e-140))
    log.record(solutions)
    scales = np.maximum(solutions.noise, 1e-140)
    for _ in range(SCREEN_STEPS):
        solutions = solver.solve(scales, SCREEN_TOLERANCE)
        log.record(solutions)
        scales = np.maximum(solutions.noise, scales / 2)
    return solutions


def _widen(refit: Refit, design: Design, blocks: IntArray, beyond: int) -> bool:
    """Make these blocks candidates, with some finer levels and all the waves. Returns whether any is new."""
    before = refit.depth.copy()
    blocks = blocks[design.penalized[blocks]]
    finest = design.level[design.first_block[design.term[blocks] + 1] - 1]
    np.maximum.at(
        refit.depth,
        design.term[blocks],
        np.minimum(np.maximum(design.level[blocks] + beyond, FIRST_DEPTH), finest),
    )
    return bool((refit.depth != before).any())


def _admit(refit: Refit, spectrum: Spectrum, design: Design, squares: FloatArray, bar: float) -> bool:
    """Screen again, on the refit's residuals.

    squares: each block's χ². Returns whether any candidate is new.
    """
    outside = design.level > refit.depth[design.term]
    totals, dimensions = design.cumulate(squares * outside), design.cumulate(design.rank * outside)
    ratios = np.maximum(totals / np.maximum(dimensions, 1), 1)
    # The Bayes factor at the best variance bounds that of any prior.
    odds = dimensions * (ratios - 1 - np.log(ratios)) / 2 - 1 - design.level / 2
    odds = np.where(refit.depth[design.term] >= 0, odds - 1 + bar, odds + refit.prior_odds(design.term))
    promising = np.flatnonzero(outside & design.penalized & (odds > bar))
    promising = promising[np.argsort(-odds[promising], kind="stable")]
    best = np.sort(np.unique(design.term[promising], return_index=True)[1])
    heard = _widen(refit, design, promising[best[: max(FEWEST_HEARD, refit.kept.sum())]], 1)

    working = spectrum.working
    block = working.block[working.free :][: len(refit.posterior.shrinkage)]
    use = (
        np.bincount(block, refit.posterior.shrinkage, len(spectrum.design.term))[: len(design.term)]
        / design.width
    )
    # The shared lines come second, so that they count only for what a sparse model leaves unexplained.
    if spectrum.shared_term is not None and refit.depth[spectrum.shared_term] < 0:
        refit.depth[spectrum.shared_term], heard = 0, True
    return _widen(refit, design, np.flatnonzero(use > IN_USE), 1) or heard


def _restore(
    refits: Refits, spectrum: Spectrum, root: FloatArray
) -> tuple[WorkingSet, FloatArray, Posterior]:
    """Back in the design's own levels: the working set, each fit's coefficients, and fit 0's posterior."""
    fits, refit = len(refits.each), refits.each[0]
    working, restored = spectrum.restore(np.c_[refits.coefficients.T, root])
    columns = np.flatnonzero(restored[:, fits:].any(axis=1))
    edf = spectrum.degrees_of_freedom(refit.posterior.shrinkage)
    selected = np.unique(working.term[columns[1:]]).tolist()
    posterior = Posterior(
        columns,
        restored[columns, fits:],
        {term: float(edf[term]) for term in selected},
        {term: refit.smoothness(term) for term in selected},
    )
    return working, restored[:, :fits].T, posterior
