"""All terms of a fit, as one list of blocks with their thresholds."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgl.arrays import FloatArray, IntArray
from mrgl.terms.categorical import constant_stack
from mrgl.terms.stack import Stack
from mrgl.threads import each

# Qᵀr of some stacks, so that one residual is not multiplied twice.
KnownScores = dict[Stack, FloatArray]


def unit_thresholds(dimensions: IntArray, rows: int, penalized_terms: int, epsilon: float) -> FloatArray:
    """λ/σ = (√D + √(2 log(p/ε)))/√n, for a term's dimension D up to and including the block."""
    margin = np.sqrt(2 * np.log(max(penalized_terms, 1) / epsilon))
    thresholds: FloatArray = (np.sqrt(dimensions) + margin) / np.sqrt(rows)
    return thresholds


class Design:
    """Term 0 and block 0 are the intercept. Blocks run through the terms, and through each term's levels."""

    def __init__(self, stacks: list[Stack], weights: FloatArray) -> None:
        self.stacks = stacks = [constant_stack(weights), *stacks]
        self.rows = len(weights)
        self.terms = [term for stack in stacks for term in stack.terms]
        counts = [len(stack.terms) for stack in stacks]
        self.first_term = np.cumsum(counts) - counts
        self.stack_of_term = np.repeat(np.arange(len(stacks)), counts)
        self.place_of_term = np.concatenate([np.arange(count) for count in counts])

        def by_block(by_stack: list[IntArray]) -> IntArray:
            return np.concatenate(
                [np.tile(values, count) for values, count in zip(by_stack, counts, strict=True)]
            )

        levels_of_term = np.repeat([len(stack.block_starts) for stack in stacks], counts)
        self.first_block = np.r_[0, np.cumsum(levels_of_term)]
        self.term = np.repeat(np.arange(len(self.terms)), levels_of_term)
        self.start = by_block([stack.block_starts for stack in stacks])
        self.width = by_block([np.diff(stack.block_starts, append=len(stack.levels)) for stack in stacks])
        self.level = by_block([stack.levels[stack.block_starts] for stack in stacks])
        self.rank = np.concatenate([stack.ranks.ravel() for stack in stacks])
        self.dimension = np.concatenate([stack.ranks.cumsum(axis=1).ravel() for stack in stacks])
        self.penalized = np.array([term.penalized for term in self.terms])[self.term]
        self.penalized_terms = sum(term.penalized for term in self.terms)

    def locate(self, term: int) -> tuple[Stack, int]:
        """The term's stack and its place there."""
        return self.stacks[self.stack_of_term[term]], int(self.place_of_term[term])

    def block_of(self, terms: IntArray, index: IntArray) -> IntArray:
        """The blocks that hold these columns of these terms."""
        return np.searchsorted((self.term << 32) + self.start, (terms << 32) + index, side="right") - 1

    def cumulate(self, values: NDArray[Any]) -> FloatArray:
        """Sum (blocks, ...) values up to each level within each term."""
        totals = np.array(values, float)
        for blocks in self._later_blocks:
            totals[blocks] += totals[blocks - 1]
        return totals

    @cached_property
    def _later_blocks(self) -> list[IntArray]:
        """The terms' second blocks, their third, and so on."""
        order = np.arange(len(self.term)) - self.first_block[self.term]
        return [np.flatnonzero(order == nth) for nth in range(1, order.max() + 1)]

    def thresholds(self, epsilon: float) -> FloatArray:
        """Each block's λ at σ = 1; 0 where it is unpenalised."""
        return np.asarray(
            unit_thresholds(self.dimension, self.rows, self.penalized_terms, epsilon) * self.penalized
        )

    def scan(self, residuals: FloatArray, known: KnownScores | None = None) -> FloatArray:
        """‖Qᵀr‖/n of every block, as (blocks, problems). residuals: (rows, problems). Uses up `known`."""

        def norms(stack: Stack) -> FloatArray:
            scores = known.pop(stack) if known and stack in known else stack.scores(residuals)
            membership = (stack.levels[stack.block_starts, None] == stack.levels).astype(float)
            squares = (membership @ np.square(scores, out=scores)).reshape(-1, residuals.shape[1])
            return np.asarray(np.sqrt(squares, out=squares) / self.rows)

        return np.concatenate(list(each(norms, self.stacks, len(self.terms) * residuals.size)))
