"""The default fit's time and peak memory as the rows, or the columns, grow tenfold."""

from benchmarks import simulations
from benchmarks.default_fit import measure
from benchmarks.harness import print_table

SERIES = [[(10_000, 20), (100_000, 20), (1_000_000, 20)], [(1000, 200), (1000, 2000), (1000, 20_000)]]


def grow(threads, repeats):
    for shapes in SERIES:
        before = None
        for rows, columns in shapes:
            case = simulations.mixed, rows, columns, "gaussian"
            (ours,) = measure(["mrgl"], case, repeats, threads=threads, memory=True)
            seconds, peak = ours["seconds"], ours["peak_bytes"]
            budget = 250 + 80 * rows * columns / 1e6
            growth = (seconds / before[0], peak / before[1]) if before else ("", "")
            yield f"{rows:,} × {columns:,}", threads, seconds, peak / 1e6, budget, *growth
            before = seconds, peak


def main(thread_counts=(1, 2), repeats=3):
    header = ["Table", "Threads", "Seconds", "Peak (MB)", "Budget (MB)", "Time grew", "Memory grew"]
    return print_table(header, (row for threads in thread_counts for row in grow(threads, repeats)))
