"""Every speed and memory target in one table, with a chart. Takes about 80 minutes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks import (
    default_fit,
    million_rows,
    path,
    path_binomial,
    path_folds,
    predicting,
    scaling,
    serving,
)
from benchmarks.harness import print_table

CHART = Path(__file__).parents[1] / "docs" / "images" / "speed.png"
THREADS = (1, 2)


@dataclass(frozen=True)
class Target:
    work: str
    against: str
    bound: float
    reached: list[float]
    """With one thread, and with two."""
    at_most: bool = False

    def row(self) -> tuple[object, ...]:
        met = [figure <= self.bound if self.at_most else figure >= self.bound for figure in self.reached]
        verdict = "yes" if all(met) else "one thread" if met[0] else "two threads" if met[1] else "no"
        return (
            self.work,
            self.against,
            f"{'≤' if self.at_most else '≥'} {self.bound:g}",
            *self.reached,
            verdict,
        )


def by_threads(
    rows: list[dict], heading: str, name: str = "", worst=max, key: str = "Threads"
) -> list[float]:
    """For each thread count, the worst figure under a heading, in the rows whose name starts with `name`."""
    named = [row for row in rows if next(iter(row.values())).startswith(name) and row[heading] != ""]
    return [worst(float(row[heading]) for row in named if row[key] == threads) for threads in THREADS]


def paths() -> Iterator[Target]:
    for work, benchmark, bounds in (
        ("Path", path, (3, 15, 15)),
        ("Path with 5 folds", path_folds, (3, 20, 20)),
        ("Binomial path", path_binomial, (2, 8, 8)),
    ):
        rows = benchmark.main()
        for shape, bound in zip(path.SHAPES, bounds, strict=True):
            yield Target(f"{work}, {shape}", "adelie", bound, by_threads(rows, "Ratio", shape))
        if benchmark is path:
            alone = by_threads(rows, "To path alone", worst=min)
            yield Target("Path, worst shape", "adelie's solver alone", 1, alone)


def fits() -> Iterator[Target]:
    means = default_fit.main()
    for peer, bound in (("grpreg", 5), ("EBM", 20)):
        yield Target("Default fit", peer, bound, [means[threads][f"{peer}: time"] for threads in THREADS])
    rows = million_rows.main()
    for family in ("gaussian", "binomial"):
        yield Target(f"1,000,000 × 20, {family}", "mgcv's bam", 2, by_threads(rows, "Ratio", family))
    errors = [row | {"Ratio": float(row["mrgl's error"]) / float(row["bam's error"])} for row in rows]
    yield Target("1,000,000 × 20, test error", "bam's", 1, by_threads(errors, "Ratio"), at_most=True)


def growth() -> Iterator[Target]:
    rows = [row | {"Share": row["Peak (MB)"] / row["Budget (MB)"]} for row in scaling.main()]
    for work, against, bound, heading in (
        ("Peak memory of a fit", "250 MB + 10 × table", 1, "Share"),
        ("Time at 10 × the rows or columns", "our own", 12, "Time grew"),
        ("Memory at 10 × the rows or columns", "our own", 12, "Memory grew"),
    ):
        yield Target(work, against, bound, by_threads(rows, heading), at_most=True)


def service() -> Iterator[Target]:
    rows = predicting.main()
    for work, name in (("One-row predict", "One row"), ("100,000-row CSV predict", "100,000")):
        yield Target(work, "MLflow with an EBM", 3, by_threads(rows, "Ratio", name, key="Cores"))
    submits, medians, tails = serving.main()
    for work, against, bound, reached in (
        ("Submit to `succeeded`, ms more", "`mrgl.fit`", 100, by_threads(submits, "More, ms")),
        (
            "One-row predict's latency",
            "`/health/live`",
            2,
            by_threads(medians, "Times `/health/live`", "One"),
        ),
        ("Status poll's latency", "`/health/live`", 2, by_threads(medians, "Times `/health/live`", "Poll")),
        ("Predict's p99 when busy", "idle", 5, by_threads(tails, "Ratio", "One")),
        ("Poll's p99 when busy", "idle", 5, by_threads(tails, "Ratio", "Poll")),
    ):
        yield Target(work, against, bound, reached, at_most=True)


def draw(targets: list[Target]) -> None:
    figure = Figure(figsize=(9, 1.2 + 0.36 * len(targets)), layout="constrained")
    axes, lines = figure.subplots(), np.arange(len(targets))
    for at, (label, colour) in enumerate((("one thread", "#1f5fa8"), ("two threads", "#8db8e6"))):
        ratios = np.array([target.reached[at] for target in targets])
        bars = axes.barh(lines + 0.36 * at - 0.18, ratios - 1, 0.36, left=1, color=colour, label=label)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0}
        axes.bar_label(bars, [f"{ratio:.1f}" for ratio in ratios], padding=3, fontsize=8, bbox=backing)
    axes.vlines([target.bound for target in targets], lines - 0.45, lines + 0.45, "#c2410c", label="target")
    axes.set_xscale("log")
    axes.set_xticks(ticks := [1, 2, 5, 10, 20, 50], [f"{tick}×" for tick in ticks])
    axes.set_yticks(lines, [f"{target.work} · {target.against}" for target in targets])
    axes.set(xlabel="times as fast as the peer", ylim=(len(targets) - 0.4, -0.6), xmargin=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(CHART, dpi=100)


def main() -> None:
    targets = [*paths(), *fits(), *growth(), *service()]
    print_table(["Work", "Against", "Target", "One thread", "Two threads", "Met"], map(Target.row, targets))
    draw([target for target in targets if not target.at_most])
