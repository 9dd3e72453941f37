"""The same path on all rows and on 5 folds, against adelie on the same folds."""

from benchmarks.path import SHAPES, compare


def main():
    return compare(SHAPES, folds=True)
