"""Find terms that carry the same information as a selected term, or as the target."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mrgl.arrays import FloatArray
from mrgl.notices import FIRST_FEW
from mrgl.results import Notice, StandIn
from mrgl.selection.estimate import Estimate
from mrgl.solver.problem import Problem

STAND_IN, INDISTINGUISHABLE, GIVEAWAY = 0.7, 0.999, 0.99
# Each term examined costs a scan of the table.
MOST_EXAMINED = 200
MOST_NAMED = 50


class Overlap:
    def __init__(self, problem: Problem, estimate: Estimate, selected: list[int]) -> None:
        """selected: the terms' numbers, by importance."""
        self._names = [term.name for term in problem.design.terms]
        self._selected = selected = selected[:MOST_EXAMINED]
        working, numbers, found = estimate.working, np.array([0, *selected]), []
        size = max(1, 8_000_000 // problem.design.rows)
        for start in range(0, len(numbers), size):
            chosen = working.term[:, None] == numbers[start : start + size]
            values = working.predict(estimate.coefficients[0, :, None] * chosen)
            if not start:
                values[:, 0] = problem.y
            found.append(_correlations(problem, values))
        correlations = np.concatenate(found, axis=1)
        self._with_target, self._with_selected = correlations[:, 0], correlations[:, 1:].T
        self._with_selected[np.arange(len(selected)), selected] = 0

    def stand_ins(self) -> dict[int, list[StandIn]]:
        return {
            term: [
                StandIn(name=self._names[other], correlation=row[other])
                for other in np.argsort(-row, kind="stable")[:FIRST_FEW]
                if row[other] >= STAND_IN
            ]
            for term, row in zip(self._selected, self._with_selected, strict=True)
        }

    def indistinguishable(self) -> list[list[str]]:
        at, other = np.nonzero(self._with_selected >= INDISTINGUISHABLE)
        if not len(at):
            return []
        links = coo_array((np.ones(len(at)), (np.array(self._selected)[at], other)), (len(self._names),) * 2)
        cluster = connected_components(links, directed=False)[1]
        sets = [
            sorted(self._names[term] for term in np.flatnonzero(cluster == one))
            for one in np.unique(cluster[other])
        ]
        return sorted(names[:MOST_NAMED] for names in sets)

    def giveaways(self) -> list[Notice]:
        return [
            Notice(
                code="target_leak",
                column=self._names[term],
                count=1,
                message=f"{self._names[term]!r} alone all but determines the target (correlation "
                f"{self._with_target[term]:.4f}). If it would not be known when predicting, add it "
                "to `exclude`.",
            )
            for term in np.flatnonzero(self._with_target >= GIVEAWAY)[:FIRST_FEW]
        ]


def _correlations(problem: Problem, values: FloatArray) -> FloatArray:
    """Each term's best multiple correlation with each column of `values`, adjusted for its dimension.

    Overwrites `values`. Returns (terms, columns).
    """
    design, weights = problem.design, problem.weights
    values -= values[0].copy()
    values -= weights @ values / design.rows
    variances = np.einsum("r,rc,rc->c", weights, values, values) / design.rows
    values *= weights[:, None]
    totals = design.cumulate(design.scan(values) ** 2 / np.maximum(variances, 1e-300))
    spare = (design.rows - 1 - design.dimension)[:, None]
    adjusted = 1 - (1 - totals) * (design.rows - 1) / np.maximum(spare, 1)
    adjusted *= spare >= design.rows / 2
    return np.asarray(np.sqrt(np.clip(np.maximum.reduceat(adjusted, design.first_block[:-1]), 0, 1)))
