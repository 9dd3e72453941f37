"""Turn an estimate's coefficients into the terms of a model file, centred on the training rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from mrgl.arrays import BoolArray, FloatArray, IntArray
from mrgl.model.document import Continuation, Effect, Packed, Term
from mrgl.results import Verdict
from mrgl.selection.estimate import Estimate
from mrgl.solver.problem import Problem
from mrgl.terms import stack as built
from mrgl.terms.bases import LARGEST_VALUE, CategoryBasis, SplineBasis

# How far a term's line continues beyond the training range, in lengths of that range.
SMOOTH_REACH, LINEAR_REACH = 0.5, 1e12


@dataclass(frozen=True)
class Assembly:
    intercept: float
    terms: list[Term]
    """The selected ones first, by importance."""
    numbers: list[int]
    """Each selected term's number in the design."""
    root: FloatArray | None


def assemble(problem: Problem, estimate: Estimate) -> Assembly:
    design, working, coefficients = problem.design, estimate.working, estimate.coefficients[0]
    posterior = estimate.posterior
    used = np.flatnonzero(coefficients) if posterior is None else posterior.columns
    raw_means = cache(lambda stack: design.stacks[stack].raw_means(problem.weights))
    intercept, selected = float(coefficients[0]), {}
    roots = [] if posterior is None else [posterior.root[:1].copy()]
    for number in np.unique(working.term[used[used > 0]]).tolist():
        own = np.flatnonzero(working.term[used] == number)
        stack, place = design.locate(number)
        index, values = working.index[used[own]], coefficients[used[own]]
        # Only categories, and a group's members one by one, are not centred already.
        uncentred = stack.diagonal or stack.terms[place].kind == "group"
        means = raw_means(design.stack_of_term[number])[place] if uncentred else np.zeros(stack.slots)
        centred = _Centred(stack, place, index, means)
        intercept += float(centred.means @ values)
        rows = None
        if posterior is not None:
            roots[0] += centred.means @ posterior.root[own]
            roots.append(centred.root(posterior.root[own]))
            stop = sum(map(len, roots))
            rows = (stop - len(roots[-1]), stop)
        selected[number] = centred.term(values, rows)
    numbers = sorted(
        selected, key=lambda number: (-np.linalg.norm(selected[number].norms), selected[number].name)
    )
    absent = [
        _term(*design.locate(number)) for number in range(1, len(design.terms)) if number not in selected
    ]
    terms = [selected[number] for number in numbers] + sorted(absent, key=lambda term: term.name)
    return Assembly(intercept, terms, numbers, np.concatenate(roots) if roots else None)


def _term(stack: built.Stack, place: int) -> Term:
    """The term as if it were absent."""
    term = stack.terms[place]
    effects = [
        Effect(
            column=source.column,
            type=source.type,
            basis=source.basis,
            distribution=source.distribution.tolist(),
            missing=source.missing,
        )
        for source in term.sources
    ]
    return Term(
        name=term.name,
        kind=term.kind,
        penalized=term.penalized,
        verdict="absent",
        levels=stack.levels[stack.block_starts].tolist(),
        sizes=stack.ranks[place].tolist(),
        effects=effects,
    )


class _Centred:
    """Some of a term's columns as slot values for each of its sources, each with mean zero on the rows."""

    def __init__(self, stack: built.Stack, place: int, index: IntArray, raw_means: FloatArray) -> None:
        self._stack, self._place, self._index = stack, place, index
        self._sources = stack.terms[place].sources
        transform = stack.transform(place, index)
        transform = transform.toarray() if isinstance(transform, sparse.csr_array) else transform
        self.means = raw_means @ transform
        bounds = np.cumsum([source.basis.slots for source in self._sources])[:-1]
        self._maps = []
        for source, part, means in zip(
            self._sources, np.split(transform, bounds), np.split(raw_means, bounds), strict=True
        ):
            centred = part - np.outer(source.basis.constant(), means @ part)
            # A slot that no training row fell in adds nothing.
            centred[-1] *= source.missing > 0
            if isinstance(source.basis, CategoryBasis):
                centred[-2] *= bool(source.basis.pooled)
            rise = (centred[-2] - centred[0]) * self._lines(source)
            self._maps.append(np.r_[centred, rise[None]])

    def root(self, root: FloatArray) -> FloatArray:
        """A categorical term keeps no loadings, which would be as large as its covariance."""
        return self._maps[0][:-1] @ root if self._stack.diagonal else root

    def term(self, values: FloatArray, root_rows: tuple[int, int] | None) -> Term:
        absent = _term(self._stack, self._place)
        by_level = values[:, None] * (self._stack.levels[self._index, None] == absent.levels)
        effects = [
            effect.model_copy(
                update={
                    "coefficients": (slots[:-1] @ by_level).T.tolist(),
                    "continuation": self._continuation(source, slots @ values),
                    "loadings": Packed.of(slots, "float64")
                    if root_rows and not self._stack.diagonal
                    else None,
                }
            )
            for effect, source, slots in zip(absent.effects, self._sources, self._maps, strict=True)
        ]
        norms = np.sqrt(np.maximum((by_level**2).sum(axis=0) - (self.means @ by_level) ** 2, 0))
        changes = {
            "verdict": self._verdict(values),
            "norms": norms.tolist(),
            "effects": effects,
            "root_rows": root_rows,
        }
        return absent.model_copy(update=changes)

    def _lines(self, source: built.Source) -> BoolArray:
        """Which of the columns are straight lines in this source."""
        straight = self._stack.terms[self._place].kind == "group" or self._index == (source.missing > 0)
        return np.broadcast_to(straight & isinstance(source.basis, SplineBasis), self._index.shape)

    def _continuation(self, source: built.Source, values: FloatArray) -> Continuation | None:
        """values: the effect's slots, then the rise of its line."""
        if not isinstance(source.basis, SplineBasis):
            return None
        low, high = source.basis.knots[0], source.basis.knots[-1]
        smooth = self._stack.terms[self._place].kind == "smooth"
        reach = (high - low) * (SMOOTH_REACH if smooth else LINEAR_REACH)
        # Training held outliers at the fence, so prediction does too.
        lowest = low if source.distribution[0] < low else max(low - reach, -LARGEST_VALUE)
        fenced = source.distribution[-1] > high + 1e-12 * abs(high)
        # The slope at each end, but never steeper than the term's line nor against it: ends are noisy.
        gaps, rise = np.diff(source.basis.knots)[[0, -1]], values[-1]
        tangents = 3 * (high - low) / gaps * np.diff(values[:-2])[[0, -1]]
        below, above = np.clip(tangents, min(rise, 0), max(rise, 0))
        highest = high if fenced else min(high + reach, LARGEST_VALUE)
        return Continuation(rise_below=below, rise_above=above, low=lowest, high=highest)

    def _verdict(self, values: FloatArray) -> Verdict:
        source = self._sources[0]
        if self._stack.terms[self._place].kind in ("categorical", "group"):
            return "present"
        if source.distribution[0] == source.distribution[-1]:
            return "present"
        shaped = (values != 0) & (self._index >= (source.missing > 0))
        return "curved" if (shaped & ~self._lines(source)).any() else "linear"
