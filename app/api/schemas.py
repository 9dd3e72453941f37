"""The shapes of requests and replies, where the library has none."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.store.records import Failure
from app.tables import ColumnDescription, ReadOptions
from mrgl.results import Component, Evaluation, Input, Interval, Notice, Summary
from mrgl.spec import Name, Spec

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Label = Annotated[str, Field(max_length=200)]


class Shape(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Page(Shape):
    next_cursor: str | None
    """Send it as `cursor` for the next page. It is null on the last."""


class UploadQuery(ReadOptions):
    name: Label | None = None
    """A label for the dataset. By default a multipart file's name."""


class DatasetBrief(Shape):
    id: str
    name: str | None
    created_at: datetime
    rows: int
    column_count: int
    size: int
    """Of the uploaded file, in bytes."""


class DatasetReply(DatasetBrief):
    columns: list[ColumnDescription]
    notes: list[str]
    """Each decision that the reader took."""
    first_rows: list[list[float | str | None]]
    """As they were read, with cells in the order of `columns`."""


class DatasetPage(Page):
    datasets: list[DatasetBrief]


class ModelSpec(Spec):
    """A spec with its choices filled in."""

    dataset_id: str | None
    """Null for an imported model."""
    name: Label | None = None
    """A label for the model."""
    time_limit: Annotated[float, Field(gt=0)] | None = None
    """The seconds that the fit may run. By default, and at most, the service's limit."""

    def for_library(self) -> Spec:
        return Spec.model_validate(self.model_dump(include=set(Spec.model_fields), exclude_unset=True))


class NewModel(ModelSpec):
    """What to fit. Only `dataset_id` and `target` are required."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"dataset_id": "d_f99b0c5d3e2a1041c7e09b52aa", "target": "price"}]}
    )

    dataset_id: str
    """The dataset to fit."""


class Progress(Shape):
    stage: str
    fraction: float
    """From 0 to 1."""


class ModelBrief(Shape):
    id: str
    name: str | None
    status: Status
    progress: Progress
    queue_position: int | None
    """1 for the fit that starts next. Null unless the fit is queued and the queue can be reached."""
    dataset_id: str | None
    target: str
    error: Failure | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class ModelReply(ModelBrief):
    spec: ModelSpec
    summary: Summary | None
    """Null unless the fit has succeeded."""
    inputs: list[Input] | None
    """The columns that prediction needs."""
    warnings: list[Notice]


class ModelPage(Page):
    models: list[ModelBrief]


class ComponentPage(Page):
    model_id: str
    intercept: float
    components: list[Component]


class PredictQuery(ReadOptions):
    contributions: bool = False
    """Add the intercept and each term's share of the linear predictor."""
    interval: Interval | None = None
    """Add `lower` and `upper`, for the mean (`confidence`) or for a new outcome (`prediction`)."""
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    """The interval's coverage."""
    strict: bool = False
    """Refuse unseen categories and values outside the training range."""
    ids: list[Name] = []
    """With `Accept: text/csv`: a column to carry through as text. Repeat it for several."""
    escape_formulas: bool = True
    """With `Accept: text/csv`: put `'` before text that a spreadsheet would run as a formula."""


class PredictionReply(Shape):
    model_id: str
    predictions: list[float]
    """The mean for each row, in order."""
    warnings: list[Notice]
    lower: list[float] | None = None
    upper: list[float] | None = None
    intercept: float | None = None
    contributions: dict[str, list[float]] | None = None
    """With the intercept, the offset and the log exposure, they sum to the linear predictor."""


class EvaluationReply(Evaluation):
    model_id: str


class AliasTarget(Shape):
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"model_id": "m_f99b0c5d3a77f35e0d12c4b871"}]}
    )

    model_id: str
    """A succeeded model's id, or another alias, whose present model is taken."""


class AliasReply(Shape):
    name: str
    model_id: str
    updated_at: datetime


class AliasList(Shape):
    aliases: list[AliasReply]


class Liveness(Shape):
    status: Literal["alive"]


class Readiness(Shape):
    status: Literal["ready", "no_workers"]
    """With `no_workers`, everything is served and fits are accepted, but none will start."""
    store: bool
    redis: bool
    workers: int
    """How many are alive."""
