"""The default fit's time and peak memory as the rows, or the columns, grow tenfold."""

from benchmarks import simulations
from benchmarks.default_fit import measure
from benchmarks.harness import print_table

SERIES = [[(10_000, 20), (100_000, 20), (1_000_000, 20)], [(1000, 200), (1000, 2000), (1000, 20_000)]]


def grow(repeats):
    for shapes in SERIES:
        before = None
        for rows, columns in shapes:
            seconds, _, peak = measure(
                "fit_mrgl.py", (simulations.mixed, rows, columns, "gaussian"), repeats=repeats
            )
            growth = (seconds / before[0], peak / before[1]) if before else ("", "")
            yield f"{rows:,} × {columns:,}", seconds, peak / 1e6, 250 + 80 * rows * columns / 1e6, *growth
            before = seconds, peak


def main(repeats=3):
    print_table(
        ["Table", "Seconds", "Peak (MB)", "250 MB + 10 × table", "Time grew", "Memory grew"], grow(repeats)
    )
