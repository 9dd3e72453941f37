"""The default fit, held-out figures included, against cv.grpreg and EBM on tables of everyday shapes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import simulations
from benchmarks.harness import print_table, run_script, take_turns

PEERS = Path(__file__).parent / "peers"
SCRIPTS = {
    "mrgl": ("fit_mrgl.py", None),
    "grpreg": ("fit_grpreg.R", "r"),
    "EBM": ("fit_ebm.py", "ebm"),
    "bam": ("fit_mgcv.R", "r"),
}
TEST_ROWS = 2000
# EBM takes minutes on wider tables, which would flatter the ratio.
EBM_COLUMNS = 75
# The shapes of the accuracy cases, but for the gamma one, which grpreg cannot fit.
GAUSSIAN = {
    simulations.equicorrelated: [(200, 1000), (400, 200), (172, 100), (96, 200), (210, 19)],
    simulations.mixed: [(2000, 100), (16_512, 9)],
    simulations.chain: [(1000, 300), (264, 9), (318, 7)],
    simulations.weak: [(1000, 100)],
    simulations.few_smooth: [(400, 4)],
    simulations.single: [(106, 1)],
    simulations.rounded: [(1000, 30), (2400, 8), (824, 8), (2344, 73)],
}
CASES = [(simulate, *shape, "gaussian") for simulate, shapes in GAUSSIAN.items() for shape in shapes] + [
    (simulations.equicorrelated, 2000, 80, "binomial"),
    (simulations.rounded, 3680, 57, "binomial"),
    (simulations.chain, 370, 9, "binomial"),
    (simulations.chain, 614, 8, "binomial"),
    (simulations.mixed, 2000, 50, "poisson"),
    (simulations.mixed, 4091, 6, "poisson"),
    (simulations.rounded, 54_285, 6, "poisson"),
]


def write_case(folder, simulate, rows, columns, family):
    """Training rows, then test rows with their true mean, as raw float64 columns with y last."""
    random = np.random.default_rng(rows + columns)
    x, eta = simulate(random, rows + TEST_ROWS, columns)
    y = np.r_[simulations.outcome(random, eta, family)[:rows], simulations.mean(eta, family)[rows:]]
    np.c_[x, y].T.tofile(Path(folder) / "table.bin")
    return y[rows:]


def measure(names, case, repeats, **options):
    """Each named side's figures, with its squared error against the true mean on new rows."""
    with tempfile.TemporaryDirectory() as folder:
        truth = write_case(folder, *case)
        arguments = Path(folder) / "table.bin", *case[1:]
        sides = [
            partial(run_script, PEERS / script, *arguments, peer=peer, **options)
            for script, peer in map(SCRIPTS.get, names)
        ]
        results = take_turns(sides, repeats)
    return [result | {"error": float(np.mean((result["predictions"] - truth) ** 2))} for result in results]


def compare(threads, repeats):
    ratios = {"grpreg": [], "EBM": []}
    for case in CASES:
        simulate, rows, columns, family = case
        names = ["grpreg"] if columns > EBM_COLUMNS else ["grpreg", "EBM"]
        (ours, *peers), cells = measure(["mrgl", *names], case, repeats, threads=threads), [""] * 4
        for at, (name, peer) in enumerate(zip(names, peers, strict=True)):
            ratios[name].append([peer[figure] / ours[figure] for figure in ("seconds", "error")])
            cells[2 * at : 2 * at + 2] = ratios[name][-1]
        yield f"{simulate.__name__}, {rows:,} × {columns:,}, {family}", ours["seconds"], *cells
    yield (
        "Geometric mean",
        "",
        *(float(mean) for own in ratios.values() for mean in np.exp(np.log(own).mean(axis=0))),
    )


def main(thread_counts=(1, 2), repeats=3):
    """Returns the geometric means for each thread count."""
    header = ["mrgl (s)", "grpreg: time", "grpreg: error", "EBM: time", "EBM: error"]
    return {
        threads: print_table([f"Case (threads: {threads})", *header], compare(threads, repeats))[-1]
        for threads in thread_counts
    }
