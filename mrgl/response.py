"""Read the target, weights, offset and exposure, and refuse values that the family cannot have."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mrgl.arrays import FloatArray, IntArray
from mrgl.errors import InvalidData, InvalidSpec
from mrgl.labels import LabelMatcher
from mrgl.notices import about_rows, counted, listed
from mrgl.results import Notice
from mrgl.spec import Spec
from mrgl.table import Column, Table, spell_label

# Squares and sums of larger values would overflow.
LARGEST_RESPONSE = 1e100
YES = {"true", "t", "yes", "y", "positive", "pos"}
NO = {"false", "no", "negative", "neg", "none"}


@dataclass(frozen=True)
class Response:
    """Arrays cover `rows`: those of the table with a target and a positive weight."""

    rows: IntArray
    y: FloatArray
    weights: FloatArray
    offset: FloatArray
    """Includes the log of the exposure."""
    notices: list[Notice]


def refuse_rows(rows: IntArray, problem: str, remedy: str = "Remove or correct them.") -> None:
    """rows: the table's rows that have the problem, counted from 0."""
    if len(rows):
        raise InvalidData(
            f"{problem} in {counted(len(rows), 'row')}, first in row {rows.min() + 1}. {remedy}"
        )


def choose_family(table: Table, spec: Spec) -> tuple[dict[str, Any], list[str]]:
    """The spec's family, power and positive class, and a two-class target's labels, the negative first."""
    target = table.load(spec.target)
    target = target.take(_usable_rows(table, spec, target)[0])
    if target.type == "date":
        raise InvalidSpec(
            f"The target {spec.target!r} holds dates. Use a number, such as days since a start."
        )
    labels = _labels(target)
    family = spec.family
    if family is None:
        two_classes = len(labels) == 2 or target.type == "text" or spec.positive_class is not None
        family = "poisson" if spec.exposure is not None else "binomial" if two_classes else "gaussian"
    choices: dict[str, Any] = {
        "family": family,
        "power": (spec.power or 1.5) if family == "tweedie" else None,
    }
    if family != "binomial" or (len(labels) != 2 and target.type == "number" and spec.positive_class is None):
        return choices, []
    if len(labels) != 2:
        raise InvalidData(
            f"The target {spec.target!r} must have numbers or exactly two classes, but holds "
            f"{listed(labels)}{', …' if target.type == 'number' and len(labels) > 2 else ''}. Recode it, or "
            "choose another column."
        )
    if spec.positive_class is None:
        shares = target.type == "number" and all(0 <= float(label) <= 1 for label in labels)
        if spec.family and shares and labels != ["0", "1"]:
            return choices, []
        if labels[0].casefold() in YES or labels[1].casefold() in NO:
            labels.reverse()
        return choices | {"positive_class": labels[1]}, labels
    positive = LabelMatcher(labels).find(spell_label(spec.positive_class))
    if positive < 0:
        raise InvalidSpec(f"positive_class {spec.positive_class!r} is not one of {listed(labels)}.")
    return choices, [labels[1 - positive], labels[positive]]


def read_response(table: Table, spec: Spec, classes: list[str]) -> Response:
    """`spec` has its family; `classes` are those of `choose_family`."""
    target = table.load(spec.target)
    rows, weights, notices = _usable_rows(table, spec, target)
    if classes:
        y = LabelMatcher(classes).positions(target.take(rows), missing=-1).astype(float)
        refuse_rows(rows[y < 0], f"The target {spec.target!r} is not one of {listed(classes)}")
    else:
        y = _numbers(table, spec.target, "The target", rows)
    outside, allowed = {
        "binomial": ((y < 0) | (y > 1), "outside 0 to 1"),
        "poisson": (y < 0, "negative"),
        "tweedie": (y < 0, "negative"),
        "gamma": (y <= 0, "0 or less"),
    }.get(spec.family or "", (np.zeros(len(y), bool), ""))
    remedy = f"The {spec.family} family cannot have such values: correct them, or choose another family."
    refuse_rows(rows[outside], f"The target {spec.target!r} is {allowed}", remedy)
    return Response(rows, y, weights, read_offset(table, spec, rows), notices)


def read_offset(table: Table, spec: Spec, rows: IntArray, first_row: int = 1) -> FloatArray:
    """The offset plus the log of the exposure. Messages call the table's first row `first_row`."""
    offset = np.zeros(len(rows))
    if spec.offset is not None:
        offset += _numbers(table, spec.offset, "Offset", rows, first_row)
    if spec.exposure is not None:
        exposure = _numbers(table, spec.exposure, "Exposure", rows, first_row)
        refuse_rows(rows[exposure <= 0] + first_row - 1, f"Exposure {spec.exposure!r} is 0 or less")
        offset += np.log(exposure)
    return offset


def _usable_rows(table: Table, spec: Spec, target: Column) -> tuple[IntArray, FloatArray, list[Notice]]:
    rows, notices = np.flatnonzero(~target.missing), []
    if len(rows) < table.rows:
        message = f"{counted(table.rows - len(rows), 'row')} with no {spec.target!r} left out."
        notices.append(about_rows("missing_target", spec.target, np.flatnonzero(target.missing), message))
    if spec.weights is None:
        return rows, np.ones(len(rows)), notices
    weights = _numbers(table, spec.weights, "Weight", rows)
    refuse_rows(rows[weights < 0], f"Weight {spec.weights!r} is negative")
    return rows[weights > 0], weights[weights > 0], notices


def _numbers(table: Table, name: str, role: str, rows: IntArray, first_row: int = 1) -> FloatArray:
    column = table.load(name)
    if column.type != "number":
        examples = f", such as {listed(list(column.categories[:3]))}" if column.categories else ""
        raise InvalidData(f"{role} {name!r} must hold numbers, but its type is {column.type}{examples}.")
    values: FloatArray = column.values[rows]
    if not (abs(values) <= LARGEST_RESPONSE).all():
        numbered = rows + first_row - 1
        refuse_rows(numbered[np.isnan(values)], f"{role} {name!r} is missing", "Fill or remove them.")
        refuse_rows(numbered[abs(values) > LARGEST_RESPONSE], f"{role} {name!r} is infinite or beyond 1e100")
    return values


def _labels(target: Column) -> list[str]:
    """The distinct values in order: all of a text column's, and up to three of a number's."""
    if target.type == "text":
        return sorted((target.categories[code] for code in np.unique(target.values)), key=_label_order)
    if not len(target.values):
        return []
    low, high = target.values.min(), target.values.max()
    between = target.values[(low < target.values) & (target.values < high)][:1]
    return list(Column("number", np.r_[low, between, high]).as_text().categories)


def _label_order(label: str) -> tuple[float, str]:
    try:
        return float(label), label
    except ValueError:
        return np.inf, label.casefold()
