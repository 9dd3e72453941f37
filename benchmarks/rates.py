"""The paper's claim: the error adapts to a smoothness that the fit is not told, and p costs only log p."""

from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mrgl
from benchmarks.harness import print_table
from benchmarks.simulations import as_columns

ROWS = [500 * 2**step for step in range(8)]
COLUMNS = [10, 100, 1000, 10_000]
ROWS_FOR_COLUMNS = 1000
TERMS, SEEDS = 3, 3
METHODS = {"theory": "o-", "cv": "s--"}
GRID = np.linspace(0, 1, 8193)
PLOT = Path(__file__).parents[1] / "docs" / "images" / "rates.png"


def component(random, alpha):
    """Cosine m has size m^−(α + ½) and a random sign, so the function is α-smooth and no smoother."""
    waves = np.arange(1, 1025)
    sizes = 3 * random.choice([-1, 1], len(waves)) * waves ** -(alpha + 0.5)
    return np.cos(np.pi * np.outer(GRID, waves)) @ sizes


def error(method, alpha, rows, columns, seed):
    """The mean squared error against the true mean at new points."""
    random = np.random.default_rng([seed, alpha])
    curves = [component(random, alpha) for _ in range(TERMS)]
    x, new = random.random((rows, columns)), random.random((2000, columns))
    truth = [sum(np.interp(at[:, term], GRID, curves[term]) for term in range(TERMS)) for at in (x, new)]
    model = mrgl.fit(as_columns(x, truth[0] + random.normal(size=rows)), {"target": "y", "method": method})
    return np.mean((model.predict(as_columns(new)).predictions - truth[1]) ** 2)


def main():
    figure = Figure(figsize=(10, 4), layout="constrained")
    by_rows, by_columns = figure.subplots(1, 2)
    table = []
    for (alpha, colour), (method, marker) in product(((1, "C0"), (2, "C1")), METHODS.items()):
        growing = [np.mean([error(method, alpha, n, 10, seed) for seed in range(SEEDS)]) for n in ROWS]
        widening = [error(method, alpha, ROWS_FOR_COLUMNS, columns, 0) for columns in COLUMNS]
        rate, slope = -2 * alpha / (2 * alpha + 1), np.polyfit(np.log(ROWS), np.log(growing), 1)[0]
        table.append([alpha, method, rate, float(slope), *map(float, widening)])
        by_rows.loglog(ROWS, growing, marker, color=colour, label=f"α = {alpha}, {method}: slope {slope:.2f}")
        by_rows.loglog(ROWS, growing[-1] * (np.array(ROWS) / ROWS[-1]) ** rate, ":", color=colour)
        by_columns.loglog(COLUMNS, widening, marker, color=colour)
    by_rows.set(xlabel="rows (10 columns); dotted: the minimax slope", ylabel="mean squared error")
    by_columns.set(xlabel=f"columns ({ROWS_FOR_COLUMNS:,} rows)")
    by_rows.legend(frameon=False, fontsize="small")
    figure.savefig(PLOT, dpi=100)
    header = ["α", "Method", "Minimax slope", "Measured slope", *(f"Error at p = {p:,}" for p in COLUMNS)]
    print_table(header, table)
