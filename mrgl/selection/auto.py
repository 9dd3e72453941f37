"""`method: auto`: MR-GL screens the terms, and a refit under a learned prior removes its shrinkage."""

from dataclasses import replace

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.selection.candidates import Candidates
from mrgl.selection.estimate import Estimate, PathLog, Posterior, Report
from mrgl.selection.refits import Refits
from mrgl.selection.shared_lines import shared_lines
from mrgl.selection.spectrum import Spectrum
from mrgl.solver.design import Design
from mrgl.solver.problem import Problem
from mrgl.solver.solver import Solutions, Solver
from mrgl.solver.working_set import WorkingSet
from mrgl.spec import Spec

SCREEN_EPSILON = 1.0
SCREEN_TOLERANCE = 1e-3
SPARSE_ROUNDS, MOST_ROUNDS = 6, 12
# So few terms may as well all be heard in the first round.
FEW_TERMS = 16
DENSE_NOTE = (
    "No few columns carry the signal, so every numeric column keeps a small linear effect, all shrunk "
    "together. Here, being selected does not make a column important."
)
CROWDED_NOTE = (
    "More terms or finer levels showed signal than one fit has room for, so the weakest were left out. "
    "Name fewer `features` to give the others more."
)


def fit_auto(problem: Problem, spec: Spec, report: Report) -> Estimate:
    """Every fold is screened and refitted on its own, so its held-out rows have no part in its model."""
    solver = Solver(problem, SCREEN_EPSILON)
    log = PathLog(solver)
    variances = np.maximum(solver.null.noise[:, 0] ** 2 * problem.folds.shares, 1e-300)
    shared = shared_lines(problem.design, problem.weights, solver.norms**2 * len(problem.y) / variances)
    screened = _screen(solver, log)
    report(0.15)
    spectrum = Spectrum(problem.design, problem.weights, shared)
    refits = Refits(problem, spectrum, solver, screened)
    candidates = Candidates(problem.design, spectrum)
    for refit, norms in zip(
        refits.each,
        solver.blocks.norms(screened.coefficients[:, solver.working.free :])[:, :, 0],
        strict=True,
    ):
        strongest = np.argsort(-norms, kind="stable")[: np.count_nonzero(norms)]
        candidates.widen(refit, solver.working.blocks[solver.working.free_blocks + strongest], 2)
    for refit, squares in zip(
        refits.each, refits.squares(solver.norms, np.arange(len(refits.each))).T, strict=True
    ):
        candidates.hear(refit, squares, growing=problem.design.penalized_terms <= FEW_TERMS)
    path = log.ending_at_last("The screen ends here, and the refit takes over.")
    del solver, log
    _refit(problem.design, refits, candidates, report)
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
        path=path,
        posterior=posterior,
        notes=[DENSE_NOTE] * bool(dense) + [CROWDED_NOTE] * refits.each[0].crowded,
    )


def _screen(solver: Solver, log: PathLog) -> Solutions:
    """MR-GL with each fold's σ set to that of its target: an upper bound, so noise cannot flood it."""
    log.record(replace(solver.null, scales=np.maximum(solver.entry.max(axis=0)[:, None], 1e-140)))
    solutions = solver.solve(np.maximum(solver.null.noise, 1e-140), SCREEN_TOLERANCE)
    log.record(solutions)
    return solutions


def _refit(design: Design, refits: Refits, candidates: Candidates, report: Report) -> None:
    """Refit and screen the residuals in turn, until no fit has a new candidate or a stale Newton model."""
    fits = np.arange(len(refits.each))
    for round_number in range(1, MOST_ROUNDS + 1):
        before = [refit.kept.copy() for refit in refits.each]
        waiting = refits.improve(fits)
        report(1 - 0.85 * 0.6**round_number)
        if round_number == MOST_ROUNDS:
            return
        for fit, squares in zip(
            fits.tolist(), refits.squares(design.scan(refits.residuals(fits)), fits).T, strict=True
        ):
            refit = refits.each[fit]
            growing = bool((refit.kept & ~before[fit]).any())
            waiting[fit] |= candidates.hear(refit, squares, growing) | candidates.deepen(refit)
            # The shared lines come last, so that they count only for what a sparse model cannot explain.
            if not growing or not waiting[fit] or round_number >= SPARSE_ROUNDS:
                waiting[fit] |= candidates.offer_shared_lines(refit, fit)
        if not len(fits := np.flatnonzero(waiting)):
            return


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
