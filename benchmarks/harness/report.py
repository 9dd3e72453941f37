"""Figures as Markdown, ready for the docs."""

import os
import platform
from collections.abc import Iterable, Sequence
from typing import Any

import psutil


def hardware() -> str:
    memory = psutil.virtual_memory().total / 2**30
    system = f"{platform.system()} on {platform.machine()}"
    return f"{system}, {os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[dict[str, Any]]:
    """Print each row as it comes, so a generator shows its progress, and return the rows by heading.

    Floats get three significant digits.
    """
    print("|", " | ".join(header), "|")
    print("|---" * len(header) + "|", flush=True)
    printed = []
    for row in rows:
        print("|", " | ".join(map(_spell, row)), "|", flush=True)
        printed.append(dict(zip(header, row, strict=True)))
    print()
    return printed


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:#.3g}"
    return f"{cell:,}" if type(cell) is int else str(cell)
