"""The model file, format version 1: JSON that holds all of a model. Reading one checks that its parts fit."""

import base64
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, JsonValue, model_validator

from mrgl.arrays import FloatArray
from mrgl.results import Notice, Path, Result, Summary, TermKind, Verdict
from mrgl.spec import Level, Spec
from mrgl.table import ColumnType
from mrgl.terms.bases import Basis, CategoryBasis, FourierBasis, Knotted, Number, SplineBasis

FORMAT_VERSION = 1
# Dates are spelled through 64-bit microseconds.
LATEST_SECOND = 4e12
# Sums of these, and their squares, stay finite.
Coefficient = Annotated[float, Field(ge=-1e150, le=1e150)]
Share = Annotated[float, Field(ge=0, le=1)]


@contextmanager
def collector_paused() -> Iterator[None]:
    """A document has no cycles, and searching a wide one for them takes longer than building it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Packed(Result):
    """A matrix as base64 of its little-endian values, row by row."""

    shape: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(ge=0)]]
    dtype: Literal["float32", "float64"]
    data: str

    @classmethod
    def of(cls, matrix: FloatArray, dtype: Literal["float32", "float64"]) -> Self:
        packed = matrix.astype(np.dtype(dtype).newbyteorder("<")).tobytes()
        return cls(shape=(len(matrix), matrix.shape[1]), dtype=dtype, data=base64.b64encode(packed).decode())

    @cached_property
    def matrix(self) -> FloatArray:
        packed = base64.b64decode(self.data, validate=True)
        return np.frombuffer(packed, np.dtype(self.dtype).newbyteorder("<")).reshape(self.shape)

    @model_validator(mode="after")
    def _values_are_moderate(self) -> Self:
        if not (abs(self.matrix) < 1e30).all():
            raise ValueError("a packed matrix holds a value that is not finite, or beyond 1e30")
        return self


class Continuation(Result):
    """Beyond its knots, out to `low` and `high`, a spline continues in a straight line."""

    rise_below: Coefficient
    """The slope below the first knot, times the length of the knots' range."""
    rise_above: Coefficient
    low: Number
    high: Number


class Effect(Result):
    """A function of one column: the basis's slots times the sum of `coefficients`, plus its continuation."""

    column: str
    type: ColumnType
    basis: Basis
    distribution: Annotated[list[Number], Field(min_length=2)]
    """Evenly spaced quantiles of a number, or each slot's share of the rows for a category."""
    missing: Share
    coefficients: list[list[Coefficient]] = Field(default_factory=list)
    """One list for each of the term's levels, with a value for each slot. Empty when the term is absent."""
    continuation: Continuation | None = None
    loadings: Packed | None = None
    """Maps the term's rows of the covariance root to the slots, then the rise of its line.

    Without it, those rows are the slots.
    """

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        slots = self.basis.slots
        if any(len(level) != slots for level in self.coefficients):
            raise ValueError(f"each level of {self.column!r} needs {slots} coefficients")
        if self.loadings is not None and self.loadings.shape[0] != slots + 1:
            raise ValueError(f"the loadings of {self.column!r} need {slots + 1} rows")
        if isinstance(self.basis, CategoryBasis):
            if len(self.distribution) != slots or not all(0 <= share <= 1 for share in self.distribution):
                raise ValueError(f"{self.column!r} needs a share for each of its {slots} slots")
        elif self.type == "text" or sorted(self.distribution) != self.distribution:
            raise ValueError(f"{self.column!r} needs numbers or dates, and ascending quantiles")
        elif self.type == "date" and max(map(abs, self.distribution + _extent(self.basis))) > LATEST_SECOND:
            raise ValueError(f"{self.column!r} holds a date that is out of range")
        if (beyond := self.continuation) is not None:
            knots = self.basis.knots if isinstance(self.basis, SplineBasis) else None
            if knots is None or beyond.low > knots[0] or beyond.high < knots[-1]:
                raise ValueError(f"the continuation of {self.column!r} must extend a spline")
        return self


def _extent(basis: Knotted | FourierBasis) -> list[float]:
    if isinstance(basis, Knotted):
        return [basis.knots[0], basis.knots[-1]]
    return [basis.low, basis.high]


class Term(Result):
    name: str
    kind: TermKind
    penalized: bool
    verdict: Verdict
    levels: Annotated[list[Level], Field(min_length=1)]
    sizes: list[Annotated[int, Field(ge=0, le=10**9)]]
    """Each level's dimension."""
    norms: list[Annotated[Coefficient, Field(ge=0)]] = Field(default_factory=list)
    """Each level's ‖f‖ₙ. Empty when the term is absent."""
    effects: Annotated[list[Effect], Field(min_length=1)]
    """One, or one for each column of a group."""
    root_rows: tuple[int, int] | None = None
    """The term's rows of the covariance root, from and up to."""

    @model_validator(mode="after")
    def _levels_agree(self) -> Self:
        fitted = 0 if self.verdict == "absent" else len(self.levels)
        counts = {len(self.norms), *(len(effect.coefficients) for effect in self.effects)}
        if counts != {fitted} or len(self.sizes) != len(self.levels):
            raise ValueError(
                f"{self.name!r} needs a size for each level, and a norm and coefficients unless absent"
            )
        return self


class Uncertainty(Result):
    root: Packed
    """R, where the covariance is dispersion × RRᵀ. Row 0 is the intercept's."""
    dispersion: Annotated[float, Field(ge=0, le=1e250)]
    """For a row of average weight."""
    degrees_of_freedom: Annotated[float, Field(ge=1)]


class Document(Result):
    format: Literal["mrgl-model"] = "mrgl-model"
    version: Literal[1] = 1
    spec: Spec
    classes: list[str]
    """A two-class target's labels, the negative first."""
    intercept: Coefficient
    scale: Annotated[float, Field(ge=0, le=1e200)]
    """The thresholds' common factor A₀σ."""
    epsilon: Annotated[float, Field(ge=1e-100, le=1)]
    summary: Summary
    warnings: list[Notice]
    path: Path
    terms: list[Term]
    """The selected ones first, by importance."""
    uncertainty: Uncertainty | None = None
    missing_values: list[float | str] = Field(default_factory=list)
    """Numbers and words that stood for no value in training, and do in prediction too."""
    extras: dict[str, JsonValue] = Field(default_factory=dict)
    """Anything that a caller keeps with the model."""

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        selected = self.terms[: len(self.summary.selected)]
        if [term.name for term in self.terms if term.verdict != "absent"] != self.summary.selected:
            raise ValueError("the summary's `selected` must name the terms that are not absent, in order")
        if any(term.verdict == "absent" for term in selected):
            raise ValueError("the selected terms must come first")
        columns = [effect.column for term in self.terms for effect in term.effects]
        if len({term.name for term in self.terms}) < len(self.terms) or len(set(columns)) < len(columns):
            raise ValueError("a term or a column appears twice")
        if self.spec.family != self.summary.family or (self.spec.family == "tweedie" and not self.spec.power):
            raise ValueError("the spec must give the summary's family, and a Tweedie family's power")
        if len(self.classes) not in (0, 2) or self.summary.rows < 1:
            raise ValueError("a model needs rows, and two classes or none")
        if not 0 <= self.path.chosen < len(self.path.points):
            raise ValueError("the path's chosen point is not on it")
        if self.uncertainty is not None:
            _check_roots(selected, self.uncertainty.root.shape[0])
        return self


def _check_roots(selected: list[Term], rows: int) -> None:
    if rows < 1:
        raise ValueError("the covariance root needs a row for the intercept")
    for term in selected:
        start, stop = term.root_rows or (0, 0)
        widths = {
            effect.loadings.shape[1] if effect.loadings else effect.basis.slots for effect in term.effects
        }
        if not 0 < start < stop <= rows or widths != {stop - start}:
            raise ValueError(f"the rows of {term.name!r} in the covariance root do not match its loadings")
