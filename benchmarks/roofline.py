"""How near the scan comes to this machine's memory bandwidth, and the Gram build to its matrix products."""

import numpy as np
from threadpoolctl import threadpool_limits

import mrgl
from benchmarks import simulations
from benchmarks.harness import median_seconds, print_table
from mrgl.fitting import pose
from mrgl.folds import Folds
from mrgl.solver.gram import Gram
from mrgl.solver.working_set import WorkingSet

# Four values and four indices.
BYTES_A_CELL = 4 * 8 + 4 * 4


def design_of(rows, columns):
    x, eta = simulations.mixed(np.random.default_rng(0), rows, columns)
    table = mrgl.as_table(simulations.as_columns(x, eta))
    return pose(table, mrgl.check(table, mrgl.Spec(target="y", method="theory")), lambda _: None)[0].design


def gram_seconds(design, level):
    """The time, and the operations of one symmetric dense product of the same columns."""
    working = WorkingSet(design)
    working.add(np.flatnonzero(design.level <= level))
    seconds = median_seconds(lambda: Gram(working, np.ones(design.rows), Folds.none(design.rows)))
    return seconds, design.rows * len(working) ** 2


def measure():
    stream, square = np.ones(50_000_000), np.ones((2000, 2000))
    bandwidth = stream.nbytes / median_seconds(lambda: stream @ stream) / 1e9
    peak = 2 * len(square) ** 3 / median_seconds(lambda: square @ square) / 1e9
    tall, cells = design_of(500_000, 10), 5_000_000
    for problems in (1, 12):
        residuals = np.ones((tall.rows, problems))
        seconds = median_seconds(lambda residuals=residuals: tall.scan(residuals))
        moved = (cells * BYTES_A_CELL + 2 * residuals.nbytes) / seconds / 1e9
        yield (
            f"Scan of 500,000 × 10, residuals: {problems}",
            seconds,
            moved,
            bandwidth,
            "GB/s",
            moved / bandwidth,
        )
    for name, design, level in (
        ("columns, 10,000 × 60", design_of(10_000, 60), 4),
        ("intervals, 500,000 × 10", tall, 7),
    ):
        seconds, operations = gram_seconds(design, level)
        rate = operations / seconds / 1e9
        yield f"Gram by {name}", seconds, rate, peak, "GFLOP/s", rate / peak


def main():
    with threadpool_limits(1):
        print_table(["Work", "Seconds", "Reached", "Machine", "Unit", "Share"], measure())
