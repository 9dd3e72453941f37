"""Starting child processes, keeping them running and stopping them."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from app.logs import log

MISCONFIGURED = os.EX_CONFIG
"""A child that exits with this code would fail again, so it is not restarted."""

_RESTART_SECONDS = 1.0
_EARLY_SECONDS = 30.0
_EARLY_FAILURES = 3
_STOP_SECONDS = 10.0
_PR_SET_PDEATHSIG = 1


def python_module(name: str) -> list[str]:
    # -P keeps the working folder, which may hold someone else's `app`, off the import path.
    return [sys.executable, "-P", "-m", name]


def thread_limits(threads: int) -> dict[str, str]:
    """The variables that limit a child's BLAS. Threads that compete for cores slow it a hundredfold."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    # After each fork, OpenBLAS's new threads spin for 2²⁸ cycles by default: longer than a small fit.
    return dict.fromkeys(names, str(threads)) | {"OPENBLAS_THREAD_TIMEOUT": "20"}


def die_with_parent() -> None:
    """Have Linux kill this process when its parent dies, however that happens."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    environment: dict[str, str] = field(default_factory=dict)
    descriptors: Sequence[int] = ()
    process: subprocess.Popen[bytes] | None = None
    started: float = -_RESTART_SECONDS
    early_failures: int = 0

    def is_hopeless_after(self, exit_code: int) -> bool:
        """Being killed is no sign of that, but failing by itself, soon after each of several starts, is."""
        failed_early = exit_code > 0 and time.monotonic() - self.started < _EARLY_SECONDS
        self.early_failures = self.early_failures + 1 if failed_early else 0
        return exit_code == MISCONFIGURED or self.early_failures == _EARLY_FAILURES

    def start(self) -> None:
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            self.command,
            env=os.environ | self.environment,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            process_group=0,  # Ctrl-C reaches only the supervisor, which stops its children in order.
            preexec_fn=die_with_parent,  # noqa: PLW1509 (the supervisor has one thread)
        )


def supervise(*stages: Sequence[Child]) -> int:
    """Keep the children running until a signal comes, then stop them, last stage first."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(number, lambda received, _frame: signals.append(received))
    try:
        while not signals:
            for child in (child for stage in stages for child in stage):
                if child.process and (code := child.process.poll()) is not None:
                    log.warning("child exited", child=child.name, exit_code=code)
                    if child.is_hopeless_after(code):
                        return code
                    child.process = None
                if not child.process and time.monotonic() - child.started >= _RESTART_SECONDS:
                    child.start()
            time.sleep(0.05)
        return 0
    finally:
        for stage in reversed(stages):
            _stop([child.process for child in stage if child.process])


def _stop(processes: Sequence[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        try:
            process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
