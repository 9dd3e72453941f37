"""Wording shared by warnings and errors that point at rows and columns."""

import numpy as np

from mrgl.arrays import IntArray
from mrgl.results import Notice

FIRST_FEW = 5


def about_rows(code: str, column: str | None, rows: IntArray, message: str) -> Notice:
    """rows: all that the warning concerns, counted from 0."""
    first = (np.sort(rows)[:FIRST_FEW] + 1).tolist()
    return Notice(code=code, column=column, count=len(rows), rows=first, message=message)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: list[str], most: int = FIRST_FEW) -> str:
    """The first few names, quoted, and how many more there are."""
    shown = ", ".join(repr(name if len(name) <= 80 else name[:79] + "…") for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
