"""The loss, link and variance of each family. Arguments broadcast; `eta` is the linear predictor."""

from abc import ABC, abstractmethod
from typing import Literal

import numpy as np
from scipy import special

from mrgl.arrays import FloatArray
from mrgl.spec import FamilyName

# exp() of this, squared, is still finite.
LARGEST_LOG = 300.0


class Family(ABC):
    link_name: Literal["identity", "logit", "log"]
    quadratic = False
    """The deviance is exactly its own Newton model."""
    constant_weight = False
    """The working weights do not depend on the fit."""

    @abstractmethod
    def mean(self, eta: FloatArray) -> FloatArray: ...

    @abstractmethod
    def link(self, mean: FloatArray) -> FloatArray: ...

    @abstractmethod
    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The unit deviance, and minus half its derivative in eta."""

    @abstractmethod
    def weight(self, eta: FloatArray) -> FloatArray:
        """The Fisher information about eta at dispersion 1."""

    def curvature(self, y: FloatArray, eta: FloatArray) -> FloatArray:
        """Half the deviance's second derivative in eta. Under a canonical link that is the weight."""
        return self.weight(eta)

    def intercept(self, y: FloatArray, shares: FloatArray, offset: FloatArray) -> FloatArray:
        """The best intercept, or a good start where there is an offset.

        shares: (rows, fits), summing to 1.
        """
        return self.link(y @ shares) - offset @ shares

    def outcome_quantile(
        self, probability: float, eta: FloatArray, eta_variance: FloatArray, dispersion: float
    ) -> FloatArray | None:
        """A quantile of a new outcome whose eta is uncertain, or None where the family has no useful one."""
        return None


class Gaussian(Family):
    link_name = "identity"
    quadratic = constant_weight = True

    def mean(self, eta: FloatArray) -> FloatArray:
        return eta

    def link(self, mean: FloatArray) -> FloatArray:
        return mean

    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        residual = y - eta
        return residual * residual, residual

    def weight(self, eta: FloatArray) -> FloatArray:
        return np.ones_like(eta)

    def outcome_quantile(
        self, probability: float, eta: FloatArray, eta_variance: FloatArray, dispersion: float
    ) -> FloatArray:
        return eta + float(special.ndtri(probability)) * np.sqrt(eta_variance + dispersion)


class Binomial(Family):
    link_name = "logit"

    def mean(self, eta: FloatArray) -> FloatArray:
        return 1 / (1 + _exp(-eta))

    def link(self, mean: FloatArray) -> FloatArray:
        return np.log(mean / (1 - mean))

    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        odds = _exp(eta)
        total = 1 + odds
        saturated = y * _log(y) + (1 - y) * _log(1 - y)
        return 2 * (np.log(total) - y * np.minimum(eta, LARGEST_LOG) + saturated), y - odds / total

    def weight(self, eta: FloatArray) -> FloatArray:
        odds = _exp(-abs(eta))
        return odds / (1 + odds) ** 2


class Tweedie(Family):
    """Variance μ^power under a log link."""

    link_name = "log"

    def __init__(self, power: float) -> None:
        self.power = power

    def mean(self, eta: FloatArray) -> FloatArray:
        return _exp(eta)

    def link(self, mean: FloatArray) -> FloatArray:
        return np.asarray(np.log(np.maximum(mean, 1e-30 * (mean == 0))))

    def intercept(self, y: FloatArray, shares: FloatArray, offset: FloatArray) -> FloatArray:
        shift = offset.max()
        return np.asarray(self.link(y @ shares) - self.link(_exp(offset - shift) @ shares) - shift)

    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        low, high = 1 - self.power, 2 - self.power
        observed, expected = y * _exp(low * eta), _exp(high * eta)
        return 2 * (y**high / (low * high) - observed / low + expected / high), observed - expected

    def weight(self, eta: FloatArray) -> FloatArray:
        return _exp((2 - self.power) * eta)

    def curvature(self, y: FloatArray, eta: FloatArray) -> FloatArray:
        return (self.power - 1) * y * _exp((1 - self.power) * eta) + (2 - self.power) * self.weight(eta)


class Poisson(Tweedie):
    def __init__(self) -> None:
        super().__init__(1)

    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        residual = y - _exp(eta)
        return 2 * (y * (_log(y) - np.minimum(eta, LARGEST_LOG)) - residual), residual

    def outcome_quantile(
        self, probability: float, eta: FloatArray, eta_variance: FloatArray, dispersion: float
    ) -> FloatArray:
        """Of the negative binomial with the outcome's mean and variance."""
        mean = np.clip(_exp(eta), 1e-9, 1e15)
        excess = np.clip(dispersion - 1 + mean * eta_variance, 1e-6, 1e15)
        return np.ceil(np.nan_to_num(special.nbdtrik(probability, mean / excess, 1 / (1 + excess))))


class Gamma(Tweedie):
    constant_weight = True

    def __init__(self) -> None:
        super().__init__(2)

    def deviance_and_score(self, y: FloatArray, eta: FloatArray) -> tuple[FloatArray, FloatArray]:
        log_ratio = np.minimum(np.log(y) - eta, LARGEST_LOG)
        residual = np.expm1(log_ratio)
        return 2 * (residual - log_ratio), residual

    def outcome_quantile(
        self, probability: float, eta: FloatArray, eta_variance: FloatArray, dispersion: float
    ) -> FloatArray:
        """Of the gamma with the outcome's mean and variance."""
        shape = 1 / np.maximum(dispersion + (1 + dispersion) * eta_variance, 1e-15)
        quantile: FloatArray = _exp(eta) * special.gammaincinv(shape, probability) / shape
        return quantile


def family_named(name: FamilyName, power: float | None) -> Family:
    if name == "tweedie":
        assert power is not None, "a checked spec has its power"
        return Tweedie(power)
    return {"gaussian": Gaussian(), "binomial": Binomial(), "poisson": Poisson(), "gamma": Gamma()}[name]


def _exp(values: FloatArray) -> FloatArray:
    return np.exp(np.minimum(values, LARGEST_LOG))


def _log(values: FloatArray) -> FloatArray:
    """log, with 0 at 0: it is only ever multiplied by its argument."""
    return np.asarray(np.log(values + (values == 0)))
