"""What every benchmark needs: peers, fresh processes, medians, peak memory and tables."""

from benchmarks.harness.environments import interpreter
from benchmarks.harness.measure import PeakMemory, median_seconds, run_script, take_turns, thread_limits
from benchmarks.harness.report import hardware, print_table

__all__ = [
    "PeakMemory",
    "hardware",
    "interpreter",
    "median_seconds",
    "print_table",
    "run_script",
    "take_turns",
    "thread_limits",
]
