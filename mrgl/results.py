"""What a model says about itself. The service returns these as they are."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from mrgl.arrays import BoolArray, FloatArray
from mrgl.spec import BasisName, FamilyName, Method
from mrgl.table import ColumnType

TermKind = Literal["smooth", "linear", "categorical", "group"]
Verdict = Literal["absent", "linear", "curved", "present"]
Interval = Literal["confidence", "prediction"]


class Result(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Notice(Result):
    """A warning about a fit or a prediction."""

    code: str
    column: str | None = None
    count: int = 0
    """How many rows, or columns, it concerns."""
    rows: list[int] = []
    """The first few of those rows, counted from 1."""
    message: str


class Input(Result):
    """A column that prediction needs."""

    name: str
    type: ColumnType
    role: Literal["feature", "offset", "exposure", "target", "weights"] = "feature"
    range: tuple[float, float] | tuple[str, str] | None = None
    """The training range; ISO 8601 for dates."""
    categories: list[str] | None = None


class Metrics(Result):
    """Loss on some rows. A figure that the family or the rows do not define is null."""

    rows: int
    deviance: float
    """Mean unit deviance: the squared error of the Gaussian family."""
    deviance_explained: float | None = None
    """One less the deviance over that of an intercept alone."""
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    auc: float | None = None
    accuracy: float | None = None


class Evaluation(Result):
    metrics: Metrics
    warnings: list[Notice]


class StandIn(Result):
    """Another column that carries much the same information as a selected term."""

    name: str
    correlation: float
    """The multiple correlation of the selected term's values with this term's basis."""


class TermSummary(Result):
    name: str
    kind: TermKind
    verdict: Verdict
    """`present` is for categorical terms, groups, and an effect of missingness alone."""
    importance: float
    """The standard deviation of the term over the training rows, on the link scale."""
    edf: float | None = None
    """Effective degrees of freedom."""
    finest_level: int | None = None
    smoothness: float | None = None
    """The estimated α of a curved term; `auto` only."""
    fold_share: float | None = None
    """The share of folds that selected the term."""
    stand_ins: list[StandIn] = []


class Summary(Result):
    method: Method
    family: FamilyName
    link: Literal["identity", "logit", "log"]
    positive_class: str | None = None
    rows: int
    candidates: int
    """How many terms could have been selected."""
    selected: list[str]
    """By importance."""
    terms: list[TermSummary]
    """The selected terms. Every other term's verdict is `absent`."""
    sigma: float
    """The noise level: the square root of the dispersion."""
    dispersion: float
    edf: float | None = None
    converged: bool
    duality_gap: float
    """Of the group lasso, relative to the loss of an intercept alone."""
    objective: float | None = None
    """The minimised objective; `theory` and `cv` only."""
    seconds: float
    training: Metrics
    held_out: Metrics | None = None
    """From rows that had no part in their fold's selection or tuning."""
    tuning: Metrics | None = None
    """From rows that chose the threshold, so a little optimistic."""
    residual_quantiles: dict[str, float]
    """Of the deviance residuals on the training rows."""
    indistinguishable: list[list[str]] = []
    """Sets of terms that the data cannot tell apart."""
    notes: list[str] = []
    """How to read this summary, and why a figure is null."""


class LevelSummary(Result):
    level: int
    size: int
    threshold: float
    """A₀λⱼₖ; 0 for an unpenalised term."""
    norm: float
    """‖fⱼₖ‖ₙ."""
    knots: list[float] | list[str] | None = None
    """All knots up to this level, in the column's units. Only when the term is fetched alone."""


class Component(Result):
    name: str
    kind: TermKind
    basis: BasisName | None = None
    selected: bool
    verdict: Verdict
    importance: float
    levels: list[LevelSummary]


class LevelShare(Result):
    level: int
    y: list[float]


class MissingEffect(Result):
    """What a term adds when its column is missing."""

    y: float
    lower: float | None = None
    upper: float | None = None
    share: float
    """Of the training rows."""


class Curve(Result):
    """One column's effect on the link scale, centred on the training rows."""

    column: str
    type: ColumnType
    x: list[float] | list[str]
    """Numbers, ISO dates or categories."""
    y: list[float]
    lower: list[float] | None = None
    """The 95% band; null where the method has none."""
    upper: list[float] | None = None
    exp_y: list[float] | None = None
    """The factor on the mean or the odds, under a log or logit link."""
    levels: list[LevelShare]
    """Each level's share. They sum to `y`."""
    density: list[float]
    """The share of training rows in a category, or within a fortieth of the range around each `x`."""
    missing: MissingEffect | None = None


class Sobolev(Result):
    alpha: float
    seminorm: float
    """√Σ 2^(2αk) ‖fⱼₖ‖ₙ² over the levels after the first."""
    norm: float
    """The same with the first level's ‖fⱼₖ‖ₙ² added under the root."""


class ComponentDetail(Component):
    curve: Curve | None = None
    """Null for a group, which has `members`."""
    members: list[Curve] | None = None
    sobolev: Sobolev | None = None
    notes: list[str] = []


class PathPoint(Result):
    scale: float
    """The common factor A₀σ of the thresholds."""
    terms: int
    """How many terms are selected."""
    entered: list[str]
    """The first few terms that are selected here and were not at the point before."""
    training_loss: float
    """Mean deviance."""
    validation_loss: float | None = None
    validation_error: float | None = None
    """The standard error of the validation loss over folds."""
    duality_gap: float
    converged: bool


class Path(Result):
    points: list[PathPoint]
    chosen: int
    """The index of the point that the model uses."""
    stopped: str
    """Why the path ends where it does."""


@dataclass(frozen=True, slots=True)
class Prediction:
    """One value for each input row, in order."""

    predictions: FloatArray
    warnings: list[Notice]
    warning_rows: list[tuple[Notice, BoolArray]] = field(default_factory=list)
    """Each warning that concerns rows, with the mask of all of them."""
    intercept: float | None = None
    contributions: dict[str, FloatArray] | None = None
    lower: FloatArray | None = None
    upper: FloatArray | None = None
