"""The raw functions of one column, as a model file records them. A term is a combination of these.

Each basis ends with one slot for a missing cell, and its slots can form the constant.
"""

import operator
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from mrgl.arrays import FloatArray, IntArray
from mrgl.results import Result
from mrgl.terms.bsplines import blossom, pad

LARGEST_VALUE = 1e300
Number = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE)]


def even_rows(values: FloatArray, indices: IntArray, columns: int) -> sparse.csr_array:
    """The matrix whose row i holds values[i] in the columns indices[i]."""
    rows, width = values.shape
    row_starts = np.arange(0, values.size + 1, width, dtype=np.int32)
    return sparse.csr_array((values.ravel(), indices.ravel(), row_starts), shape=(rows, columns))


def banded(first: IntArray, values: FloatArray, slots: int) -> sparse.csr_array:
    """The matrix whose row i holds values[i] from column first[i] on."""
    shifts: IntArray = np.arange(values.shape[1], dtype=np.int32)
    return even_rows(values, first.astype(np.int32)[:, None] + shifts, slots)


class Knotted(Result):
    knots: Annotated[list[Number], Field(min_length=2)]

    @model_validator(mode="after")
    def _knots_ascend(self) -> Self:
        # The last cell of a step function may be a single value.
        ends = self.knots[:-1] if type(self) is StepBasis else self.knots
        if self.knots[-2] > self.knots[-1] or not all(map(operator.lt, ends, ends[1:])):
            raise ValueError("knots must ascend")
        return self

    def interval(self, x: FloatArray) -> IntArray:
        return np.searchsorted(self.knots[1:-1], x, side="right")


class SplineBasis(Knotted):
    """Cubic B-splines on the knots, with the end knots repeated. Two knots give a line."""

    name: Literal["spline"] = "spline"

    @property
    def slots(self) -> int:
        return len(self.knots) + 3

    def constant(self) -> FloatArray:
        return np.ones(self.slots)

    def design(self, x: FloatArray) -> sparse.csr_array:
        """(rows, slots), with x held inside the knots."""
        inside, interval = np.clip(x, self.knots[0], self.knots[-1]), self.interval(x)
        values = np.stack(blossom(pad(np.array(self.knots)), interval, inside, inside, inside), axis=1)
        missing = np.isnan(x)
        values[missing] = (0, 0, 0, 1)
        return banded(np.where(missing, self.slots - 4, interval), values, self.slots)


class StepBasis(Knotted):
    """An indicator for each interval; a knot belongs to the interval on its right."""

    name: Literal["haar"] = "haar"

    @property
    def slots(self) -> int:
        return len(self.knots)

    def constant(self) -> FloatArray:
        return np.ones(self.slots)

    def design(self, x: FloatArray) -> sparse.csr_array:
        cell = np.where(np.isnan(x), self.slots - 1, self.interval(x))
        return banded(cell, np.ones((len(x), 1)), self.slots)


class FourierBasis(Result):
    """1, then cos(πmu) for u = (x − low)/(high − low); with a period, cos and sin of 2πm(x − low)/period."""

    name: Literal["fourier"] = "fourier"
    low: Number
    high: Number
    period: Annotated[float, Field(ge=1 / LARGEST_VALUE, le=LARGEST_VALUE)] | None = None
    waves: Annotated[int, Field(ge=1, le=4096)]

    @model_validator(mode="after")
    def _range_and_pairs(self) -> Self:
        if self.low >= self.high or (self.period is not None and self.waves % 2):
            raise ValueError("a Fourier basis needs low < high, and whole pairs when it has a period")
        return self

    @property
    def slots(self) -> int:
        return self.waves + 2

    def constant(self) -> FloatArray:
        return np.asarray(np.r_[1.0, np.zeros(self.waves), 1.0])

    def design(self, x: FloatArray) -> FloatArray:
        missing = np.isnan(x)
        x = np.where(missing, self.low, x)
        if self.period is None:
            angle, count = np.pi * (np.clip(x, self.low, self.high) - self.low) / (self.high - self.low), 1
        else:
            angle, count = 2 * np.pi * ((x - self.low) % self.period) / self.period, 2
        # Powers of one complex exponential cost a fraction of a cosine each.
        powers = np.cumprod(np.repeat(np.exp(1j * angle)[:, None], self.waves // count, axis=1), axis=1)
        design = np.ones((len(x), self.slots))
        design[:, 1:-1] = powers.real if self.period is None else powers.view(np.float64)
        design[missing] = 0
        design[:, -1] = missing
        return design


class CategoryBasis(Result):
    """An indicator for each category, then one that the rarest categories share."""

    name: Literal["categorical"] = "categorical"
    categories: list[str]
    pooled: list[str] = Field(default_factory=list)

    @property
    def slots(self) -> int:
        return len(self.categories) + 2

    def constant(self) -> FloatArray:
        return np.ones(self.slots)

    def design(self, slot: FloatArray) -> sparse.csr_array:
        """`slot` holds each row's slot, or −1 for an unseen category, which is zero in all of them."""
        return banded(np.maximum(slot, 0).astype(int), (slot >= 0).astype(float)[:, None], self.slots)


Basis = Annotated[SplineBasis | StepBasis | FourierBasis | CategoryBasis, Field(discriminator="name")]
