"""The columns of predictions in CSV, written so that users' text stays text."""

from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from app.api.schemas import PredictQuery
from mrgl import Prediction
from mrgl.results import Notice

# Spreadsheets take full-width signs for these too, and may trim spaces first.
_FORMULA = r"^[\t\r\n]|^[\s\p{Z}]*[-=+@－＝＋＠]"
_NEGATIVE_NUMBER = r"^-[0-9]+([.,][0-9]+)?$"


class CsvWriter:
    def __init__(self, file: BinaryIO, query: PredictQuery, notices: list[Notice]) -> None:
        """`notices` concern every row."""
        self._file, self._query, self._notices = file, query, notices
        self._has_header = False

    def write(self, ids: dict[str, list[str]], found: Prediction) -> None:
        rows = len(found.predictions)
        ours: dict[str, Any] = {"prediction": found.predictions}
        if self._query.interval:
            bounds = {"lower": found.lower, "upper": found.upper}
            ours |= {name: pa.nulls(rows) if bound is None else bound for name, bound in bounds.items()}
        if found.contributions is not None:
            ours["intercept"] = np.full(rows, found.intercept)
            ours |= {f"contribution:{name}": values for name, values in found.contributions.items()}
        ours["warnings"] = self._warnings(found)
        names = self._text([f"id:{name}" if name in ours else name for name in ids]).to_pylist()
        table = pa.table([*map(self._text, ids.values()), *ours.values()], [*names, *ours])
        csv.write_csv(
            table, self._file, csv.WriteOptions(include_header=not self._has_header, batch_size=8192)
        )
        self._has_header = True

    def _text(self, cells: list[str]) -> Any:
        text = pa.array(cells, pa.large_string())
        if not self._query.escape_formulas:
            return text
        risky = compute.match_substring_regex(text, _FORMULA)
        if not compute.any(risky).as_py():
            return text
        risky = compute.and_not(risky, compute.match_substring_regex(text, _NEGATIVE_NUMBER))
        return compute.if_else(risky, compute.utf8_replace_slice(text, 0, 0, "'"), text)

    def _warnings(self, found: Prediction) -> Any:
        """Each row's warnings as `code: column`, joined by ` | `. Null for a row that has none."""
        general = [notice for notice in found.warnings if not notice.rows]
        cells = np.full(len(found.predictions), "".join(map(_entry, self._notices + general)), object)
        for notice, rows in found.warning_rows:
            cells[rows] += _entry(notice)
        entries = pa.array(cells, pa.large_string(), mask=cells == "")
        return compute.utf8_slice_codeunits(entries, len(" | "))


def _entry(notice: Notice) -> str:
    return f" | {notice.code}" if notice.column is None else f" | {notice.code}: {notice.column}"
