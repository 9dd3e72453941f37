"""Our side of the path benchmarks. Leaves the scales and folds behind for the peer."""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import mrgl
from benchmarks.simulations import as_columns
from mrgl.fitting import pose
from mrgl.folds import Folds
from mrgl.solver.path import follow, largest_scale
from mrgl.solver.solver import Solver
from mrgl.threads import own_threads

folder, family, level, folded = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), sys.argv[4] == "1"
data = np.load(folder / "table.npz")
x, y = data["x"], data["y"]
# The path ends at 0.75 times the noise level, which is about that of a fair coin for a binary target.
smallest = 0.75 * {"gaussian": 1, "binomial": 0.45, "poisson": 1}[family]

start = time.perf_counter()
with own_threads():
    table = mrgl.as_table(as_columns(x, y))
    plan = mrgl.check(table, mrgl.Spec(target="y", family=family, method="theory", max_level=level))
    problem, _ = pose(table, plan, lambda _: None)
    solver = Solver(problem if folded else replace(problem, folds=Folds.none(len(y))), plan.spec.epsilon)
    scales = np.geomspace(largest_scale(solver), smallest, 50)
    objectives = np.concatenate([solutions.objective for solutions in follow(solver, scales)], axis=1)
seconds = time.perf_counter() - start

order, folds = mrgl.folds.arrange(table, plan.spec, plan.response, [recipe.name for recipe in plan.recipes])
training = np.empty((len(y), len(folds)), bool)
training[order] = folds.by_row(folds.trains)
np.savez(folder / "problem.npz", scales=scales, training=training[:, : len(objectives)])
print(json.dumps({"seconds": seconds, "objectives": objectives.tolist()}))
