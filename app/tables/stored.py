"""A stored dataset: its typed columns, and the uploaded bytes from which any of them can be read again."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.tables.blocks import gather
from app.tables.cells import Cells
from app.tables.columns_file import open_columns
from app.tables.conventions import Conventions
from app.tables.description import Reading
from app.tables.formats import open_grid
from app.tables.grid import Grid, Request
from app.tables.labels import as_text
from app.tables.options import Limits
from mrgl.arrays import BoolArray
from mrgl.table import Column, Table

# The file passed the limits of its day, and must stay readable when they are lowered.
_NO_LIMITS = Limits(sys.maxsize, sys.maxsize, sys.maxsize)


@dataclass(frozen=True, slots=True)
class StoredTable:
    source: Path
    columns: Path
    reading: Reading

    def open(self, as_text: Sequence[str] = ()) -> Table:
        """The table for a fit. `source` is read only for those of `as_text` that are not stored as text."""
        table = open_columns(self.columns)
        names = self.reading.layout.names
        wanted = {name for name in as_text if table.types.get(name, "text") != "text"}
        places = [place for place, name in enumerate(names) if name in wanted]
        if not places:
            return table
        with self.grid() as grid:
            texts = {
                names[place]: self.labels(cells, table.load(names[place]).missing)
                for place, cells in gather(grid.blocks(), places)
            }
        types = {name: "text" if name in texts else kind for name, kind in table.types.items()}
        return Table(table.rows, types, lambda name: texts[name] if name in texts else table.load(name))

    @contextmanager
    def grid(self) -> Iterator[Grid]:
        with open_grid(
            self.source, Request(self.reading.options, _NO_LIMITS, layout=self.reading.layout)
        ) as grid:
            yield grid

    def labels(self, cells: Cells, missing: BoolArray) -> Column:
        """Numbers or dates as they were spelled. What was missing as a value is missing as a label."""
        blanked = list(cells.values)
        for code in np.unique(cells.codes[missing]).tolist():
            blanked[code] = ""
        return as_text(Cells(blanked, cells.codes), Conventions(self.reading.options, self.reading.layout))
