"""Give a column its type: from its cells on upload, and from the training column at prediction."""

import numpy as np

from app.tables.cells import Cells
from app.tables.conventions import Conventions, parameter
from app.tables.errors import AmbiguousTable, UnreadableTable, shown
from app.tables.values import FEW, Attempt, Draft, draft, try_dates, try_numbers

_PROBED = 200


def infer(name: str, cells: Cells, conventions: Conventions) -> Draft | None:
    """None for a column of text."""
    values = cells.values
    if len(values) > 5 * _PROBED:  # A few of many spellings are enough to rule a type out.
        probe = values[:: len(values) // _PROBED]
        kinds = [kind for kind in (try_numbers, try_dates) if kind(probe, conventions).valued.mean() > 0.2]
    else:
        kinds = [try_numbers, try_dates]
    # With no value beside them, *, ** and *** are labels.
    is_empty = sum(not conventions.missing.among_words(str(cell)) for cell in values[:_PROBED]) <= 1
    attempts = []
    for kind in kinds[::-1] if conventions.pattern else kinds:
        attempt = kind(values, conventions)
        if not len(attempt.words) and (attempt.valued.any() or (attempt.type == "number" and is_empty)):
            return draft(name, cells, attempt, conventions)
        attempts.append(attempt)
    best = max(attempts, key=lambda attempt: int(attempt.valued.sum()), default=None)
    if best and best.valued.any():
        _refuse_stray_words(name, cells, best)
        conventions.note(f"Kept as text, though some cells are {best.type}s", name)
    return None


def _refuse_stray_words(name: str, cells: Cells, attempt: Attempt) -> None:
    counts, words = cells.counts(), attempt.words
    valued, wordy, distinct = counts[attempt.valued].sum(), counts[words].sum(), attempt.valued.sum()
    if distinct <= FEW and wordy >= max(5, valued / 20):
        return  # Labels, such as 0, 1, 2 and 3+.
    few_spellings = len(words) <= 20 and valued > max(wordy, 4)
    if not (valued >= 3 * wordy or few_spellings or (distinct > FEW and len(words) <= 5)):
        return
    rows = np.flatnonzero(np.isin(cells.codes, words))
    remedies = [
        f"{parameter('missing', cells.values[cells.codes[rows[0]]])} for each that stands for a missing cell"
    ]
    if len(rows) == 1:
        remedies.append(f"skip={rows[0] + 1} to leave the row out")
    if rows[0] < 10 and rows[-1] < 20:
        remedies.append("header=N if the names are on line N")
    raise AmbiguousTable(
        f"Column {shown(name)} holds {attempt.type}s, except for {cells.locate(words, 5)}. Correct them, "
        f"or add {', '.join(remedies)}, or {parameter('text', name)} to read it all as categories."
    )


def require(name: str, kind: str, cells: Cells, conventions: Conventions) -> Draft:
    """The column as numbers or dates, as it was in training."""
    if kind == "date":
        attempt = try_dates(cells.values, conventions)
    else:
        attempt = try_numbers(cells.values, conventions, conventions.trained.units.get(name, ""))
    if len(words := attempt.words):
        first = cells.values[words[0]]
        spelling = ", such as 2024-01-31" if kind == "date" else ""
        raise UnreadableTable(
            f"Column {shown(name)} must hold {kind}s{spelling}, as in training, but has "
            f"{cells.locate(words)}. Correct them, or add {parameter('missing', first)} for a missing cell."
        )
    return draft(name, cells, attempt, conventions)
