"""The same path with correlation, ties and counts, on shapes that the engine was not tuned to."""

from benchmarks import simulations
from benchmarks.path import compare


def main():
    correlated = {"correlated, 1,500 × 600": (simulations.equicorrelated, 1500, 600, 6)}
    tied = {"tied, 30,000 × 40": (simulations.rounded, 30_000, 40, 5)}
    compare(correlated | tied | {"small, 400 × 10": (simulations.mixed, 400, 10, 3)})
    compare({"counts, 20,000 × 30": (simulations.mixed, 20_000, 30, 6)}, family="poisson")
