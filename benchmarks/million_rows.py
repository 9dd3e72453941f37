"""The default fit on 1,000,000 × 20 against mgcv's bam."""

from benchmarks import simulations
from benchmarks.default_fit import measure
from benchmarks.harness import print_table


def compare(thread_counts, repeats):
    for family in ("gaussian", "binomial"):
        for threads in thread_counts:
            case = (simulations.mixed, 1_000_000, 20, family)
            ours, peer = measure(["mrgl", "bam"], case, repeats, threads=threads)
            seconds = ours["seconds"], peer["seconds"], peer["seconds"] / ours["seconds"]
            yield family, threads, *seconds, f"{ours['error']:.2g}", f"{peer['error']:.2g}"


def main(thread_counts=(1, 2), repeats=3):
    header = ["Family", "Threads", "mrgl (s)", "bam (s)", "Ratio", "mrgl's error", "bam's error"]
    return print_table(header, compare(thread_counts, repeats))
