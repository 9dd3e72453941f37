"""Time and memory, of a function here or of a script in a fresh process."""

import json
import os
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import psutil

from benchmarks.harness.environments import interpreter

ROOT = Path(__file__).parents[2]
TOO_LONG_TO_REPEAT = 180
"""Seconds."""


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def thread_limits(threads: int) -> dict[str, str]:
    """The environment variables that hold BLAS, OpenMP and Arrow to a thread count."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    return dict.fromkeys(names, str(threads))


def run_script(
    script: Path, *arguments: object, peer: str | None = None, threads: int = 1, memory: bool = False
) -> dict[str, Any]:
    """Run a script in a peer's environment, or in ours, and return the JSON object that it prints last.

    The script times its own work, so start-up is not counted. `memory` adds `peak_bytes`; watching it takes
    some of a core.
    """
    command = [str(part) for part in (interpreter(peer) if peer else sys.executable, script, *arguments)]
    environment = os.environ | thread_limits(threads) | {"PYTHONPATH": str(ROOT), "PYTHONSAFEPATH": "1"}
    if peer == "r":  # mgcv's own threads and those of BLAS get in each other's way.
        environment["OPENBLAS_NUM_THREADS"] = "1"
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        with PeakMemory(process.pid) if memory else nullcontext() as watched:
            output, _ = process.communicate()
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command, output)
    return json.loads(output.splitlines()[-1]) | ({"peak_bytes": watched.peak} if watched else {})


def take_turns(sides: list[Callable[[], dict[str, Any]]], repeats: int) -> list[dict[str, Any]]:
    """Run the sides in turn, so that a slow spell of the machine meets them all.

    A side's figures are medians over its runs, and its other values those of the first.
    """
    runs = [[side()] for side in sides]
    for _ in range(repeats - 1):
        for side, own in zip(sides, runs, strict=True):
            if own[0].get("seconds", 0) < TOO_LONG_TO_REPEAT:
                own.append(side())
    return [
        {
            key: statistics.median(run[key] for run in own) if type(value) in (int, float) else value
            for key, value in own[0].items()
        }
        for own in runs
    ]


class PeakMemory:
    """The resident memory of a process and its descendants, sampled every 5 ms while the block runs."""

    def __init__(self, pid: int | None = None) -> None:
        self._processes = [psutil.Process(pid)]
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)
        self._find_descendants()
        self.start = self.peak = self._resident()

    @property
    def growth(self) -> int:
        return self.peak - self.start

    def __enter__(self) -> Self:
        self._sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._sampler.join()

    def _sample(self) -> None:
        samples = 0
        while not self._done.wait(0.005):
            samples += 1
            if samples % 50 == 0:  # Listing processes is slow enough to disturb the timing.
                self._find_descendants()
            self.peak = max(self.peak, self._resident())

    def _find_descendants(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._processes[1:] = self._processes[0].children(recursive=True)

    def _resident(self) -> int:
        total = 0
        for process in self._processes:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total
