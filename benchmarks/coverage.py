"""The default fit: how often 95% intervals cover, how many terms are false, and what pure noise selects."""

import numpy as np

import mrgl
from benchmarks import simulations
from benchmarks.harness import print_table
from benchmarks.simulations import as_columns

SEEDS, TEST_ROWS, NOISE_DRAWS = 20, 2000, 200
# The simulation, its rows, its noise level, and how many of its leading columns have an effect.
CASES = {
    "Equicorrelated, 400 × 200": (simulations.equicorrelated, 400, 1.32, 4),
    "Chain, 1,000 × 300": (simulations.chain, 1000, 1.5, 7),
    "Few smooth, 400 × 4": (simulations.few_smooth, 400, 2, 3),
    "Mixed smoothness, 2,000 × 100": (simulations.mixed, 2000, 1, 6),
    "Many weak, 1,000 × 100": (simulations.weak, 1000, 2, 20),
}


def one_draw(simulate, rows, noise, signals, seed):
    random = np.random.default_rng(seed)
    x, mean = simulate(random, rows + TEST_ROWS)
    y = mean + noise * random.normal(size=len(mean))
    model, new = mrgl.fit(as_columns(x[:rows], y[:rows]), {"target": "y"}), as_columns(x[rows:])
    covered = []
    for interval, truth in (("confidence", mean[rows:]), ("prediction", y[rows:])):
        result = model.predict(new, interval=interval)
        covered.append(np.mean((result.lower <= truth) & (truth <= result.upper)))
    false = sum(int(name[1:]) >= signals for name in model.summary.selected)
    return *covered, false, len(model.summary.selected)


def coverage():
    for name, case in CASES.items():
        mean, outcome, false, selected = np.mean([one_draw(*case, seed) for seed in range(SEEDS)], axis=0)
        yield (
            name,
            f"{mean:.1%}",
            f"{outcome:.1%}",
            f"{false / selected:.1%}",
            f"{selected - false:.1f} of {case[-1]}",
        )


def noise(rows=200, columns=2000):
    summaries = []
    for seed in range(NOISE_DRAWS):
        random = np.random.default_rng(seed)
        table = as_columns(random.random((rows, columns)), random.normal(size=rows))
        summaries.append(mrgl.fit(table, {"target": "y"}).summary)
    empty = np.mean([not summary.selected for summary in summaries])
    yield (
        f"{rows} × {columns:,}",
        f"{empty:.1%}",
        float(np.mean([summary.held_out.r2 for summary in summaries])),
    )


def main():
    print_table(
        ["Simulation", "Mean covered", "Outcome covered", "False terms", "True terms found"], coverage()
    )
    print_table(["Pure noise", "Fits that select nothing", "Mean held-out R²"], noise())
