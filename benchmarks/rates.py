"""The paper's claim: the error adapts to a smoothness that the fit is not told, and p costs only log p."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mrgl
from benchmarks.harness import print_table
from benchmarks.simulations import as_columns

ROWS = [500 * 2**step for step in range(9)]
COLUMNS = [10, 100, 1000, 10_000]
ROWS_FOR_COLUMNS = 1000
TERMS, SEEDS = 3, 4
GRID = np.linspace(0, 1, 8193)
PLOT = Path(__file__).parents[1] / "docs" / "images" / "rates.png"


def component(random, alpha):
    """Cosine m has size m^−(α + ½) and a random sign, so the function is α-smooth and no smoother."""
    waves = np.arange(1, 1025)
    sizes = 3 * random.choice([-1, 1], len(waves)) * waves ** -(alpha + 0.5)
    return np.cos(np.pi * np.outer(GRID, waves)) @ sizes


def error(alpha, rows, columns, seed):
    """The mean squared error against the true mean at new points, for method theory with σ estimated."""
    random = np.random.default_rng([seed, alpha])
    curves = [component(random, alpha) for _ in range(TERMS)]
    x, new = random.random((rows, columns)), random.random((2000, columns))
    truth = [sum(np.interp(at[:, term], GRID, curves[term]) for term in range(TERMS)) for at in (x, new)]
    model = mrgl.fit(as_columns(x, truth[0] + random.normal(size=rows)), {"target": "y", "method": "theory"})
    return np.mean((model.predict(as_columns(new)).predictions - truth[1]) ** 2)


def main():
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    by_rows, by_columns = figure.subplots(1, 2)
    table = []
    for alpha in (1, 2):
        growing = [np.mean([error(alpha, rows, 10, seed) for seed in range(SEEDS)]) for rows in ROWS]
        widening = [np.mean([error(alpha, ROWS_FOR_COLUMNS, p, seed) for seed in range(2)]) for p in COLUMNS]
        rate, slope = -2 * alpha / (2 * alpha + 1), np.polyfit(np.log(ROWS), np.log(growing), 1)[0]
        table.append([alpha, rate, float(slope), *map(float, widening)])
        (line,) = by_rows.loglog(ROWS, growing, "o-", label=f"α = {alpha}: slope {slope:.2f}")
        reference = growing[-1] * (np.array(ROWS) / ROWS[-1]) ** rate
        by_rows.loglog(ROWS, reference, ":", color=line.get_color(), label=f"minimax slope {rate:.2f}")
        by_columns.semilogx(COLUMNS, widening, "o-", label=f"α = {alpha}")
    by_rows.set(xlabel="rows (10 columns)", ylabel="mean squared error")
    by_columns.set(xlabel=f"columns ({ROWS_FOR_COLUMNS:,} rows)", ylim=(0, None))
    by_rows.legend(frameon=False)
    by_columns.legend(frameon=False)
    PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(PLOT, dpi=110)
    print_table(["α", "Minimax slope", "Measured slope", *(f"Error at p = {p:,}" for p in COLUMNS)], table)
