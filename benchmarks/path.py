"""A path of 50 thresholds from the raw table, against adelie on the same problem."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import simulations
from benchmarks.harness import print_table, run_script, take_turns

PEERS = Path(__file__).parent / "peers"
SHAPES = {
    "wide": (simulations.mixed, 500, 2000, 5),
    "square": (simulations.mixed, 10_000, 200, 7),
    "tall": (simulations.mixed, 200_000, 10, 7),
}
HEADER = ["Shape", "Threads", "mrgl (s)", "adelie: matrix (s)", "adelie: path (s)", "Ratio", "To path alone"]


def compare(shapes, family="gaussian", folds=False, repeats=3, thread_counts=(1, 2)):
    """The last column is the most by which our objective exceeds adelie's, relative to it."""
    return print_table([*HEADER, "Objective"], _rows(shapes, family, folds, repeats, thread_counts))


def _rows(shapes, family, folds, repeats, thread_counts):
    for name, (simulate, rows, columns, level) in shapes.items():
        random = np.random.default_rng(0)
        x, eta = simulate(random, rows, columns)
        with tempfile.TemporaryDirectory() as folder:
            np.savez(Path(folder) / "table.npz", x=x, y=simulations.outcome(random, eta, family))
            for threads in thread_counts:
                arguments = folder, family, level, int(folds)
                sides = [
                    partial(run_script, PEERS / script, *arguments, peer=peer, threads=threads)
                    for script, peer in (("path_mrgl.py", None), ("path_adelie.py", "adelie"))
                ]
                ours, peer = take_turns(sides, repeats)
                excess = np.max(np.divide(ours["objectives"], peer["objectives"])) - 1
                seconds = ours["seconds"], peer["matrix"], peer["path"]
                ratios = (peer["matrix"] + peer["path"]) / ours["seconds"], peer["path"] / ours["seconds"]
                yield name, threads, *seconds, *ratios, f"{excess:+.0e}"


def main():
    return compare(SHAPES, repeats=7)
