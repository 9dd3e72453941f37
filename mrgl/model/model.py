"""A fitted model, and how it is saved and loaded."""

import os
import pathlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pydantic import JsonValue, ValidationError

from mrgl.errors import InvalidData, InvalidModel, UnknownComponent, suggestion
from mrgl.model import components
from mrgl.model.document import FORMAT_VERSION, Document, Term, collector_paused
from mrgl.model.inputs import require
from mrgl.model.metrics import measure
from mrgl.model.predictor import Predictor
from mrgl.response import read_response
from mrgl.results import (
    Component,
    ComponentDetail,
    Evaluation,
    Input,
    Interval,
    Notice,
    Path,
    Prediction,
    Summary,
)
from mrgl.spec import Spec, normal_form
from mrgl.table import Table, as_table


class Model:
    """Immutable, and safe to share between threads."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.spec: Spec = document.spec
        self.summary: Summary = document.summary
        self.warnings: list[Notice] = document.warnings
        self.path: Path = document.path
        self.intercept: float = document.intercept
        self.extras: dict[str, JsonValue] = document.extras

    def __repr__(self) -> str:
        summary = self.summary
        return (
            f"<Model of {self.spec.target!r}: {summary.family}, {len(summary.selected)} of "
            f"{summary.candidates} terms>"
        )

    @property
    def inputs(self) -> list[Input]:
        """The columns that prediction needs."""
        return self._predictor.inputs

    @cached_property
    def evaluation_inputs(self) -> list[Input]:
        """The inputs, then the target and the weights."""
        classes = self.document.classes or None
        target = Input(
            name=self.spec.target, type="text" if classes else "number", role="target", categories=classes
        )
        weights = [
            Input(name=name, type="number", role="weights")
            for name in [self.spec.weights]
            if name is not None
        ]
        return [*self.inputs, target, *weights]

    @cached_property
    def term_names(self) -> list[str]:
        """Every term: the selected ones by importance, then the rest by name."""
        return list(self._terms)

    def components(self, start: int = 0, stop: int | None = None) -> list[Component]:
        """A slice of the terms, in the order of `term_names`; by default, up to the last selected one."""
        terms = self.document.terms[start : len(self.summary.selected) if stop is None else stop]
        return [components.component(self.document, term, self._penalized_terms) for term in terms]

    def component(self, name: str, alpha: float | None = None) -> ComponentDetail:
        """One term, selected or not, with its curve and, given a smoothness `alpha`, its Sobolev norms."""
        term = self._terms.get(normal_form(name))
        if term is None:
            reasons = [notice.message for notice in self.warnings if notice.column == name]
            hint = f" {reasons[0]}" if reasons else suggestion(name, self._terms)
            raise UnknownComponent(f"The model has no term {name!r}.{hint}")
        brief = components.component(self.document, term, self._penalized_terms)
        return components.detail(self.document, term, brief, alpha)

    def predict(
        self,
        table: Any,
        *,
        contributions: bool = False,
        interval: Interval | None = None,
        level: float = 0.95,
        strict: bool = False,
        first_row: int = 1,
    ) -> Prediction:
        """The mean for each row of a dict of arrays or a data frame.

        `strict` refuses unseen categories and out-of-range values. Messages call the first row `first_row`.
        """
        return self._predictor.predict(
            self._read(table, self.inputs), contributions, interval, level, strict, first_row
        )

    def check_rows(self, table: Any, *, strict: bool = False, first_row: int = 1) -> None:
        """Raise whatever `predict` would, without predicting."""
        self._predictor.read(self._read(table, self.inputs), strict, first_row)

    def evaluate(self, table: Any) -> Evaluation:
        """The summary's metrics, on labelled rows."""
        table = self._read(table, self.evaluation_inputs)
        require(table, self.evaluation_inputs)
        response = read_response(table, self.spec, self.document.classes)
        if not len(response.rows):
            raise InvalidData(
                f"No row has a value for the target {self.spec.target!r} and a positive weight."
            )
        x, warnings = self._predictor.reader.read(table, first_row=1)
        eta = self._predictor.linear(x[:, response.rows], response.offset, contributions=False).predictions
        metrics = measure(self._predictor.family, response.y, eta, response.weights, response.offset)
        return Evaluation(metrics=metrics, warnings=response.notices + [notice for notice, _ in warnings])

    def with_extras(
        self, extras: dict[str, JsonValue], missing_values: Sequence[float | str] = ()
    ) -> "Model":
        """A copy that keeps `extras` in its file, and reads `missing_values` in its features as no value."""
        missing = [value if isinstance(value, str) else float(value) for value in missing_values]
        return Model(self.document.model_copy(update={"extras": extras, "missing_values": missing}))

    def to_json(self) -> bytes:
        return self.document.__pydantic_serializer__.to_json(self.document)

    def save(self, path: str | os.PathLike[str]) -> None:
        pathlib.Path(path).write_bytes(self.to_json())

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor(self.document)

    @cached_property
    def _terms(self) -> dict[str, Term]:
        return {term.name: term for term in self.document.terms}

    @cached_property
    def _penalized_terms(self) -> int:
        return sum(term.penalized for term in self.document.terms)

    @staticmethod
    def _read(table: Any, inputs: list[Input]) -> Table:
        return (
            table
            if isinstance(table, Table)
            else as_table(table, frozenset(needed.name for needed in inputs))
        )


@collector_paused()
def loads(content: bytes | str) -> Model:
    """Read a model file's content.

    It may come from anywhere: nothing in it is run, and all of it is checked.
    """
    try:
        return Model(Document.model_validate_json(content))
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
    if any(problem["loc"] == ("version",) for problem in problems):
        raise InvalidModel(
            f"This release reads model files of version {FORMAT_VERSION}. Upgrade mrgl to read a newer one."
        )
    where = ".".join(map(str, problems[0]["loc"])) or "the file"
    raise InvalidModel(f"This is not a valid model file: at {where[:200]}, {problems[0]['msg'][:300]}.")


def load(path: str | os.PathLike[str]) -> Model:
    return loads(pathlib.Path(path).read_bytes())
