"""A model as one SELECT, in the SQL that SQLite, DuckDB and PostgreSQL share."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mrgl.arrays import FloatArray
from mrgl.errors import InvalidSpec
from mrgl.families import LARGEST_LOG
from mrgl.labels import LabelMatcher
from mrgl.model import sql_text as sql
from mrgl.model.document import Continuation, Effect
from mrgl.model.effects import by_level, polynomial_pieces, slot_values
from mrgl.model.model import Model
from mrgl.table import spell_label
from mrgl.terms.bases import CategoryBasis, FourierBasis, SplineBasis, StepBasis
from mrgl.terms.bsplines import nested_knots

_PLAIN_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*|-?\.[0-9]+")
_SECONDS_A_DAY = 86_400


def to_sql(model: Model, table: str = "data") -> str:
    """A query that yields `prediction`, and then the table's own columns."""
    document, spec, missing = model.document, model.spec, model.document.missing_values
    _refuse_twins(model)
    effects = [effect for term in document.terms[: len(model.summary.selected)] for effect in term.effects]
    labels = [spell_label(each) for each in missing]
    parts = [sql.number(document.intercept)]
    dates: list[str] = []
    for effect in effects:
        cell = _Cell.named(effect.column, labels if effect.type == "date" else missing)
        if effect.type == "date":
            # A curve mentions its value many times, so the long way from a date to a number is written once.
            seconds = f"{len(dates) + 1}_in_seconds"
            dates.append(f"{_seconds(effect, cell)} AS {sql.name(seconds)}")
            cell = _Cell(cell.column, f"t.{sql.name(seconds)}", cell.absent, "")
        parts.append(_effect(effect, cell, labels))
    if spec.offset is not None:
        parts.append(_Cell.named(spec.offset, missing).required())
    if spec.exposure is not None:
        exposure = _Cell.named(spec.exposure, missing).required()
        parts.append(f"LN(CASE WHEN {exposure} > 0 THEN {exposure} END)")

    source, eta = sql.table_name(table), sql.total(parts, "\n+ ")
    if dates:
        source = f"({sql.select([*dates, 't.*'], source)})"
    if model.summary.link == "logit":
        eta = f"1 / (1 + EXP(-({eta})))"
    elif model.summary.link == "log":
        source = f"({sql.select([f'{eta} AS log_prediction', 't.*'], source)})"
        eta = f"EXP(CASE WHEN t.log_prediction > {LARGEST_LOG} THEN {LARGEST_LOG} ELSE t.log_prediction END)"
    heading = f"-- The mean of an mrgl model of the {model.summary.family} family."
    return f"{heading}\n{sql.select([f'{eta} AS prediction', 't.*'], source)}\n"


@dataclass(frozen=True, slots=True)
class _Cell:
    """The expressions that read one column."""

    column: str
    value: str
    absent: str
    unreadable: str
    """True of text that is no number, which SQLite would cast to one. Empty if `value` is then NULL."""

    @classmethod
    def named(cls, name: str, missing: Sequence[float | str]) -> "_Cell":
        # SQLite takes an unknown name in double quotes for a string, unless it is qualified.
        column = f"t.{sql.name(name)}"
        text, value = sql.as_text(column), sql.as_number(column)
        # NULL, a blank, a dash, a dot, NA or NaN. DuckDB would plan a join for each IN list of these.
        absent = f"LTRIM(COALESCE({text}, ''), ' -.NAna') = ''"
        absent += "".join(f" OR {text} = {sql.string(each)}" for each in missing if isinstance(each, str))
        unreadable = f"LTRIM({text}, '-+.0123456789eE ') <> ''"
        if numbers := [sql.exact(each) for each in missing if not isinstance(each, str)]:
            is_marker = f"CASE WHEN {absent} THEN TRUE WHEN {unreadable} THEN FALSE"
            absent = f"{is_marker} ELSE {value} IN ({', '.join(numbers)}) END"
        return cls(column, value, absent, unreadable)

    def case(self, when_absent: str, branches: list[str]) -> str:
        """With no ELSE, a value that cannot be read makes the prediction NULL, and not wrong."""
        refusal = [f"WHEN {self.unreadable} THEN NULL"] if self.unreadable else []
        return sql.case([f"WHEN {self.absent} THEN {when_absent}", *refusal, *branches])

    def required(self) -> str:
        return self.case("NULL", [f"ELSE {self.value}"])


def _refuse_twins(model: Model) -> None:
    """SQLite and DuckDB would read one such column in place of the other, and say nothing."""
    needed = {sql.fold(each.name): each.name for each in model.inputs}
    columns = [effect.column for term in model.document.terms for effect in term.effects]
    for name in (*columns, *(each.name for each in model.evaluation_inputs)):
        if (twin := needed.get(sql.fold(name), name)) != name:
            raise InvalidSpec(
                f"The columns {twin!r} and {name!r} differ only in case, so SQL cannot tell them apart. "
                "Rename one, and fit again."
            )


def _seconds(effect: Effect, cell: _Cell) -> str:
    text = sql.as_text(cell.column)
    if isinstance(effect.basis, CategoryBasis) or all(0 <= x <= _SECONDS_A_DAY for x in effect.distribution):
        text = f"CASE WHEN {text} LIKE '__:__%' THEN '1970-01-01 ' || {text} ELSE {text} END"
    return sql.seconds(text)


def _effect(effect: Effect, cell: _Cell, missing: list[str]) -> str:
    basis, values, x = effect.basis, slot_values(effect), cell.value
    when_absent = sql.number(values[-1])
    if isinstance(basis, CategoryBasis):
        shares = [*values[: len(basis.categories)], *[values[-2]] * len(basis.pooled)]
        by_label = dict(zip(basis.categories + basis.pooled, shares, strict=True))
        if effect.type != "date":
            return _labels(cell.column, by_label, when_absent, missing)
        moments = (np.array(list(by_label), "datetime64[us]") - np.datetime64(0, "s")) / np.timedelta64(
            1, "s"
        )
        found = sql.lookup(x, dict(zip(map(sql.exact, moments), shares, strict=True)), "0")
        return cell.case(when_absent, [f"WHEN {x} IS NOT NULL THEN {found}"])
    if isinstance(basis, StepBasis):
        changes = np.flatnonzero(np.diff(values[:-1])) + 1
        bounds = [sql.exact(basis.knots[at]) for at in changes]
        return cell.case(when_absent, sql.ranges(x, bounds, [sql.number(values[at]) for at in (0, *changes)]))
    if isinstance(basis, FourierBasis):
        return cell.case(when_absent, _waves(effect, basis, x))
    return cell.case(when_absent, _spline(effect, basis, x))


def _spline(effect: Effect, basis: SplineBasis, x: str) -> list[str]:
    """Flat, the continuation, the cubic pieces, the continuation, and flat again."""
    pieces = polynomial_pieces(basis, slot_values(effect)[None])[:, 0]
    knots, pieces = _fewest_pieces(np.array(basis.knots), pieces)
    low, high, first, last = knots[0], knots[-1], pieces[0, 0], pieces[:, -1].sum()
    beyond = effect.continuation or Continuation(rise_below=0, rise_above=0, low=low, high=high)
    below, above, span = beyond.rise_below, beyond.rise_above, high - low
    spans = [
        (beyond.low, low, _polynomial([first, below], x, low, span)),
        *(
            (start, end, _polynomial(piece, x, start, end - start))
            for start, end, piece in zip(knots, knots[1:], pieces.T, strict=False)
        ),
        (high, beyond.high, _polynomial([last, above], x, high, span)),
    ]
    if len(knots) == 2 and not pieces[2:].any() and np.allclose([below, above], pieces[1, 0], 1e-13, 0):
        spans = [(beyond.low, beyond.high, spans[0][2])]
    spans = [(start, end, formula) for start, end, formula in spans if start < end]
    return sql.ranges(
        x,
        [sql.number(bound) for bound in (beyond.low, *(end for _, end, _ in spans))],
        [
            sql.number(first + (beyond.low - low) / span * below),
            *(formula for _, _, formula in spans),
            sql.number(last + (beyond.high - high) / span * above),
        ],
    )


def _fewest_pieces(knots: FloatArray, pieces: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The same spline on the knots of the coarsest level that holds it. A line needs one piece.

    Each coarse piece is the cubic with the spline's values and slopes at its two ends.
    """
    lengths = np.diff(knots)
    values = np.r_[pieces[0], pieces[:, -1].sum()]
    slopes = np.r_[pieces[1] / lengths, np.arange(4) @ pieces[:, -1] / lengths[-1]]
    rounding = 1e-13 * abs(values).max()
    for kept in nested_knots(len(lengths))[:-1] or nested_knots(1):
        length, rise = np.diff(knots[kept]), np.diff(values[kept])
        left, right = slopes[kept[:-1]] * length, slopes[kept[1:]] * length
        coarse = np.array([values[kept[:-1]], left, 3 * rise - 2 * left - right, left + right - 2 * rise])
        if len(kept) == 2 and abs(coarse[2:]).max() < 1000 * rounding:
            coarse[1], coarse[2:] = rise, 0
        piece = np.repeat(np.arange(len(length)), np.diff(kept))
        t = (knots[:-1] - knots[kept][piece]) / length[piece]
        errors = np.polynomial.polynomial.polyval(t, coarse[:, piece], tensor=False) - values[:-1]
        if abs(errors).max() <= rounding:
            return knots[kept], coarse
    return knots, pieces


def _polynomial(factors: Sequence[float] | FloatArray, x: str, start: float, length: float) -> str:
    """Horner's form in t = (x − start) / length."""
    t = f"({x} {sql.signed(-start)}) / {sql.number(length)}"
    *lower, formula = map(sql.number, np.trim_zeros(np.array(factors), "b").tolist() or [0])
    for factor in reversed(lower):
        formula = f"{factor} + {t} * ({formula})"
    return formula


def _waves(effect: Effect, basis: FourierBasis, x: str) -> list[str]:
    values, shifted = slot_values(effect), f"({x} {sql.signed(-basis.low)})"
    if basis.period is None:
        length, step = basis.high - basis.low, math.pi
        waves = [("COS", order) for order in range(1, basis.waves + 1)]
    else:
        length, step = basis.period, 2 * math.pi
        shifted = f"({shifted} - {sql.number(length)} * FLOOR({shifted} / {sql.number(length)}))"
        waves = [(function, order) for order in range(1, basis.waves // 2 + 1) for function in ("COS", "SIN")]
    terms = [
        f"{sql.number(value)} * {function}({shifted} / {sql.number(length)} * {sql.number(step * order)})"
        for (function, order), value in zip(waves, values[1:-1], strict=True)
        if value
    ]
    series = sql.total([sql.number(values[0]), *terms], "\n  + ")
    if basis.period is not None:
        return sql.ranges(x, [], [series])
    first, last = by_level(effect, np.array([basis.low, basis.high])).sum(axis=1)
    bounds = [sql.number(basis.low), sql.number(basis.high)]
    return sql.ranges(x, bounds, [sql.number(first), series, sql.number(last)])


def _labels(column: str, by_label: dict[str, float], when_absent: str, missing: list[str]) -> str:
    """As `LabelMatcher` does: the same spelling, else the same number or word if just one category fits."""
    text, matcher = sql.as_text(column), LabelMatcher(list(by_label))
    numbers: dict[str, float] = {}
    words: dict[str, float] = {}
    for position, (label, value) in enumerate(by_label.items()):
        # The space keeps a label from matching by its spelling alone.
        if matcher.find(f"{label} ") != position:
            continue
        if _PLAIN_NUMBER.fullmatch(label):
            numbers[sql.string(_without_zeros(label))] = value
        elif label:
            # SQLite lowers only ASCII letters, so the usual cases of other letters are listed.
            forms = (label, label.lower(), label.upper(), unicodedata.normalize("NFD", label))
            words |= {sql.string(sql.fold(form.strip())): value for form in forms}
    if {label.lower() for label in by_label} <= {"true", "false"}:  # SQLite holds these as 1 and 0.
        numbers = {"'1'" if label.lower() == "true" else "''": value for label, value in by_label.items()}

    trimmed = f"TRIM({text})"
    loosely = [
        f"WHEN COALESCE({trimmed}, '') = {sql.string(spelling)} THEN {when_absent}"
        for spelling in dict.fromkeys(["", "NA", *missing])
    ]
    if numbers:
        whole = f"CASE WHEN {trimmed} LIKE '%.%' THEN RTRIM(RTRIM({trimmed}, '0'), '.') ELSE {trimmed} END"
        found = sql.lookup(f"LTRIM({whole}, '0')", numbers, "0")
        loosely.append(f"WHEN LTRIM({trimmed}, '-.0123456789') = '' THEN {found}")
    loosely.append(f"ELSE {sql.lookup(f'LOWER({trimmed})', words, '0')}")
    return sql.lookup(
        text, {sql.string(label): value for label, value in by_label.items()}, sql.case(loosely)
    )


def _without_zeros(number: str) -> str:
    return (number.rstrip("0").rstrip(".") if "." in number else number).lstrip("0")
