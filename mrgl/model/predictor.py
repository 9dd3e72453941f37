"""Predictions, their contributions and their intervals."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from mrgl.arrays import BoolArray, FloatArray
from mrgl.errors import InvalidData, InvalidSpec
from mrgl.families import family_named
from mrgl.model.document import Document, Uncertainty
from mrgl.model.inputs import InputReader, describe, require
from mrgl.model.scorer import Scorer
from mrgl.model.spread import Spread
from mrgl.response import read_offset
from mrgl.results import Input, Interval, Notice, Prediction
from mrgl.table import Table
from mrgl.terms.stack import TILE, row_chunks

NO_UNCERTAINTY = (
    "Only method auto has intervals: `theory` and `cv` shrink their estimates, which biases any band."
)


def critical_value(uncertainty: Uncertainty, level: float) -> float:
    return float(special.stdtrit(uncertainty.degrees_of_freedom, (1 + level) / 2))


class Predictor:
    def __init__(self, document: Document) -> None:
        self._document, spec = document, document.spec
        self.family = family_named(document.summary.family, spec.power)
        terms = document.terms[: len(document.summary.selected)]
        self._owned = [(term, effect) for term in terms for effect in term.effects]
        effects = [effect for _, effect in self._owned]
        self.reader, self._scorer = InputReader(effects, document.missing_values), Scorer(effects)
        self.inputs = [describe(effect) for effect in effects]
        if spec.offset is not None:
            self.inputs.append(Input(name=spec.offset, type="number", role="offset"))
        if spec.exposure is not None:
            self.inputs.append(Input(name=spec.exposure, type="number", role="exposure"))

    def read(
        self, table: Table, strict: bool, first_row: int
    ) -> tuple[FloatArray, FloatArray, list[tuple[Notice, BoolArray]]]:
        """The features as (effects, rows), the offset, and each warning with its rows."""
        require(table, self.inputs)
        offset = read_offset(table, self._document.spec, np.arange(table.rows), first_row)
        x, warnings = self.reader.read(table, first_row)
        for notice, _ in warnings if strict else []:
            if notice.code != "missing_value":
                cause = notice.message.rpartition(": ")[0]
                raise InvalidData(
                    f"{cause}, first in row {notice.rows[0]}. Correct it, or predict without `strict`."
                )
        return x, offset, warnings

    def linear(self, x: FloatArray, offset: FloatArray, contributions: bool) -> Prediction:
        """Predictions on the link scale."""
        eta = offset + self._document.intercept
        parts = np.empty(x.shape) if contributions else None
        for rows in row_chunks(slice(0, len(eta) if len(x) else 0), max(TILE // max(len(x), 1), 256)):
            values = self._scorer(x[:, rows])
            # NumPy adds a lone column up in another order than several, which would change the last digit.
            eta[rows] += np.add.reduce(values) if values.shape[1] > 1 else values.cumsum()[-1]
            if parts is not None:
                parts[:, rows] = values
        if parts is None:
            return Prediction(eta, [])
        by_term: dict[str, FloatArray] = {}
        for (term, _), part in zip(self._owned, parts, strict=True):
            by_term[term.name] = by_term[term.name] + part if term.name in by_term else part
        return Prediction(eta, [], intercept=self._document.intercept, contributions=by_term)

    def predict(
        self,
        table: Table,
        contributions: bool,
        interval: Interval | None,
        level: float,
        strict: bool,
        first_row: int,
    ) -> Prediction:
        if interval not in (None, "confidence", "prediction") or not 0 < level < 1:
            raise InvalidSpec("`interval` is confidence or prediction, and `level` lies between 0 and 1.")
        x, offset, warnings = self.read(table, strict, first_row)
        prediction = self.linear(x, offset, contributions)
        if warnings:
            prediction = replace(
                prediction, warnings=[notice for notice, _ in warnings], warning_rows=warnings
            )
        if interval is not None:
            prediction = self._with_interval(prediction, x, interval, level)
        if self.family.link_name == "identity":
            return prediction
        return replace(prediction, predictions=self.family.mean(prediction.predictions))

    def _with_interval(
        self, linear: Prediction, x: FloatArray, interval: Interval, level: float
    ) -> Prediction:
        uncertainty, eta, reason = self._document.uncertainty, linear.predictions, NO_UNCERTAINTY
        if uncertainty is not None:
            variance, critical = self._spread(x), critical_value(uncertainty, level)
            if interval == "confidence":
                margin = critical * np.sqrt(variance)
                return replace(
                    linear, lower=self.family.mean(eta - margin), upper=self.family.mean(eta + margin)
                )
            # The tail that gives a normal outcome Student's quantile, which allows for the estimated
            # dispersion.
            tail = max(float(special.ndtr(-critical)), 1e-15)
            lower, upper = (
                self.family.outcome_quantile(probability, eta, variance, uncertainty.dispersion)
                for probability in (tail, 1 - tail)
            )
            if lower is not None:
                return replace(linear, lower=lower, upper=upper)
            reason = (
                f"The {self._document.summary.family} family has no prediction interval. Ask for confidence."
            )
        return replace(linear, warnings=[*linear.warnings, Notice(code="no_interval", message=reason)])

    @cached_property
    def _spread(self) -> Spread:
        assert self._document.uncertainty is not None
        return Spread(self._owned, self._document.uncertainty)
