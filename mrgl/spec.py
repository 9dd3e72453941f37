"""The one definition of a spec, with its defaults and bounds."""

import unicodedata
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

FamilyName = Literal["gaussian", "binomial", "poisson", "gamma", "tweedie"]
Method = Literal["auto", "cv", "theory"]
BasisName = Literal["spline", "haar", "fourier"]
Kind = Literal["smooth", "linear", "categorical"]

FINEST_LEVEL = 10


def normal_form(text: str) -> str:
    """Spell text so that names and categories which differ only in Unicode form are equal."""
    return unicodedata.normalize("NFC", text)


Name = Annotated[str, AfterValidator(normal_form)]
Level = Annotated[int, Field(ge=0, le=FINEST_LEVEL)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class TermSpec(Part):
    """How one column, or one group, enters the model."""

    kind: Kind | None = None
    """By default numbers and dates are `smooth`, and text is `categorical`."""
    basis: BasisName | None = None
    """A smooth term's basis. By default the spec's, or `fourier` when there is a period."""
    period: Annotated[float, Field(ge=1e-100, le=1e100)] | None = None
    """Makes a Fourier term periodic. In the column's units; in days for a date."""
    penalized: bool = True
    """An unpenalised term is never shrunk or dropped."""
    min_level: Level | None = None
    """Overrides the spec's for this term."""
    max_level: Level | None = None
    """Overrides the spec's for this term."""

    @model_validator(mode="after")
    def _options_suit_the_kind(self) -> Self:
        smooth_options = (self.basis, self.period, self.min_level, self.max_level)
        if self.kind in ("linear", "categorical") and any(value is not None for value in smooth_options):
            raise ValueError(f"a {self.kind} term has no basis, period or levels: remove them")
        if self.period is not None and self.basis not in (None, "fourier"):
            raise ValueError("a period needs the fourier basis")
        return self


class CvSpec(Part):
    """How rows are split for held-out figures and for `method: cv`."""

    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """The number of folds."""
    group: Name | None = None
    """Rows that share this column's value are held out together."""
    time: Name | None = None
    """Each fold is predicted from the rows that come before it in this column."""

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if self.group is not None and self.time is not None:
            raise ValueError("give cv.group or cv.time, not both")
        return self


class Spec(Part):
    """What to fit. Only `target` is required."""

    target: Name
    """The column to predict."""
    family: FamilyName | None = None
    """By default `poisson` with an exposure, else `binomial` for two values, else `gaussian`."""
    positive_class: bool | int | float | Name | None = None
    """The class whose probability is predicted. By default true, yes or the larger value."""
    power: Annotated[float, Field(gt=1, lt=2)] | None = None
    """The Tweedie variance power; 1.5 by default."""
    exposure: Name | None = None
    """A column that multiplies the mean. Needs a log link."""
    weights: Name | None = None
    """A column of prior weights, as in R's glm."""
    offset: Name | None = None
    """A column added to the linear predictor."""
    features: list[Name] | None = None
    """The candidate columns; by default all that have no other role."""
    exclude: list[Name] = []
    """Columns that are not candidates."""
    terms: dict[Name, TermSpec] = {}
    """Options by column or group name."""
    groups: dict[Name, Annotated[list[Name], Field(min_length=1)]] = {}
    """Columns that enter or leave together, each linear or categorical, under the group's name."""
    method: Method = "auto"
    """`theory` and `cv` return the exact estimator; `auto` selects with it and then refits."""
    basis: BasisName = "spline"
    """The basis of smooth terms."""
    min_level: Level = 0
    """The first block of a smooth term holds 2^min_level functions."""
    max_level: Level | None = None
    """A smooth term holds up to 2^max_level functions. By default it grows with the rows."""
    sigma: Annotated[float, Field(gt=0)] | None = None
    """The noise level, for `method: theory`. Estimated when null."""
    a0: Annotated[float, Field(gt=0, le=1000)] = 1.01
    """The factor A₀ on the thresholds, for `method: theory`."""
    epsilon: Annotated[float, Field(ge=1e-100, le=1)] = 0.05
    """The chance allowed for noise to cross any threshold."""
    cv: CvSpec = CvSpec()
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Decides the random folds."""

    @model_validator(mode="after")
    def _fields_agree(self) -> Self:
        if self.max_level is not None and self.max_level < self.min_level:
            raise ValueError(f"max_level {self.max_level} is below min_level {self.min_level}")
        if self.power is not None and self.family != "tweedie":
            raise ValueError("power needs family tweedie")
        if self.positive_class is not None and self.family not in (None, "binomial"):
            raise ValueError("positive_class needs family binomial")
        if self.exposure is not None and self.family in ("gaussian", "binomial"):
            raise ValueError("exposure needs a log link: use family poisson, gamma or tweedie, or an offset")
        if self.sigma is not None and self.method != "theory":
            raise ValueError("sigma is used only by method theory: set that method, or remove sigma")
        return self

    def columns_read_as_text(self) -> list[str]:
        """Columns whose values are labels, so that their spelling (`007`, a 19-digit id) must be kept."""
        labels = [name for name, term in self.terms.items() if term.kind == "categorical"]
        return labels if self.cv.group is None else [*labels, self.cv.group]
