"""The same path for a binary target."""

from benchmarks.path import SHAPES, compare


def main():
    return compare(SHAPES, family="binomial")
