"""Find the column names among the first rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

from app.tables.cells import Cell, Missing, clean, spell
from app.tables.dates import parse_date, parse_dotted_time
from app.tables.errors import AmbiguousTable, UnreadableTable, listed
from app.tables.numbers import parse_number
from app.tables.options import ReadOptions

Kind = Literal["blank", "number", "date", "word"]
_ROWS_JUDGED, _COLUMNS_JUDGED = 20, 64


class Line(NamedTuple):
    number: int
    cells: Sequence[Cell]
    begins_with_quote: bool = False

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def is_comment(self) -> bool:
        return spell(self.cells[0]).startswith("#")


@dataclass(frozen=True, slots=True)
class Header:
    names: list[str]
    """As they are written; all empty when the table has no header."""
    first_line: int
    found: bool = True
    notes: list[str] = field(default_factory=list)


def find_header(lines: Sequence[Line], options: ReadOptions, expected: Collection[str]) -> Header:
    """`lines` are the first that are not blank. `expected` names, in folded case, mark a header for sure."""
    if not lines:
        raise UnreadableTable("The table is empty.")
    choice = (options.header or "").lower()
    if choice.isdigit() and int(choice):
        place = next((place for place, line in enumerate(lines) if line.number == int(choice)), None)
        if place is None:
            raise UnreadableTable(f"header={choice} names a line that is empty or past the end.")
        return _header_at(lines, place)
    width = common_width(lines)
    if choice in ("false", "0"):
        return _no_header(lines, next(p for p, line in enumerate(lines) if len(line.cells) == width), width)
    missing = Missing(options.missing)
    place = 0 if _is_one_column_from_r(lines, width) else _line_with_names(lines, expected)
    if place is None:
        body = _Body(lines, width, missing)
        place = body.best_header()
        if place is None and choice != "true" and not body.begins_with_header():
            _refuse_if_names_are_above(lines, body.start, width)
            return _no_header(lines, body.start, width)
        place = body.start if place is None else place
    header = _header_at(lines, place)
    if len(lines) > place + 2 and 1 not in (*options.skip, *options.keep):
        _refuse_units(lines[place + 1 :], width, missing)
    return header


def common_width(lines: Sequence[Line]) -> int:
    """The usual number of cells. Later lines count for more, as titles come first."""
    votes: Counter[int] = Counter()
    for place, line in enumerate(lines):
        votes[len(line.cells)] += (len(lines) + place) * min(len(line.cells), 2)
    return votes.most_common(1)[0][0]


def kind_of(cell: Cell, missing: Missing) -> Kind:
    if not isinstance(cell, str):
        return "number"
    if (number := parse_number(cell := clean(cell))) and not number.unit:
        return "word" if re.fullmatch(r"\(\d\d?\)", cell) else "number"  # (1), (2), (3) number the columns.
    if missing.among_values(cell):
        return "blank"
    return "date" if parse_date(cell) or parse_dotted_time(cell) else "word"


class _Body:
    """What the columns hold, judged by the last of the lines, and so which of the first lines are data."""

    def __init__(self, lines: Sequence[Line], width: int, missing: Missing) -> None:
        self.lines, self.width, self.missing = lines, width, missing
        full = [line for line in lines if len(line.cells) == width]
        self.sample = full[-max(1, min(len(full) - 1, len(full) * 2 // 3, _ROWS_JUDGED)) :]
        judged: Sequence[int] = range(width)
        if width > _COLUMNS_JUDGED:
            judged = [*judged[: _COLUMNS_JUDGED // 2], *judged[-_COLUMNS_JUDGED // 2 :]]
        self.kinds: dict[int, Kind] = {}
        """Of the columns that hold numbers or dates."""
        for column in judged:
            kinds = Counter(kind_of(line.cells[column], missing) for line in self.sample)
            del kinds["blank"]
            if kinds and (kind := max(kinds, key=kinds.__getitem__)) != "word":
                self.kinds[column] = kind
        self.wide = self._wide_lines() or [0]
        self.start = next((place for place in self.wide if not self.is_wordy(lines[place])), self.wide[0])
        """The first line that could be data."""

    def _wide_lines(self) -> list[int]:
        """Titles, and details such as "Exported,2024-01-31", are narrower than the table."""
        usual = sorted(line.filled for line in self.sample)[len(self.sample) // 2]
        first = next((place for place, line in enumerate(self.lines) if not _is_title(line, self.width)), 0)
        widest = 0
        for place, line in enumerate(self.lines):
            if widest < usual <= line.filled and place > first:
                alike, unlike = self.compare(line)
                # A line of names above it shows that this is not the header, but units or a stray row.
                named = any(
                    self.compare(above)[1] >= unlike for above in self.lines[:place] if above.cells[0] == ""
                )
                first = place if unlike and not alike and not named else first
            widest = max(widest, line.filled)
        return [
            place
            for place, line in enumerate(self.lines)
            if place >= first and line.filled + (line.cells[0] == "") > usual / 2
        ]

    def compare(self, line: Line) -> tuple[int, int]:
        """How many cells are of their column's kind, and how many are not."""
        alike = unlike = 0
        for column, kind in self.kinds.items():
            found = kind_of(line.cells[column], self.missing) if column < len(line.cells) else "blank"
            alike += found == kind
            unlike += found not in (kind, "blank")
        return alike, unlike

    def is_wordy(self, line: Line) -> bool:
        alike, unlike = self.compare(line)
        return unlike >= alike and unlike > 0

    def _recurs(self, line: Line) -> bool:
        """Among words alone, names are what does not come again in its column."""
        others = [other.cells for other in self.lines if other is not line]
        filled = [(column, cell) for column, cell in enumerate(line.cells[:_COLUMNS_JUDGED]) if cell != ""]
        again = sum(any(cell in cells[column : column + 1] for cells in others) for column, cell in filled)
        return again > len(filled) / 2

    def best_header(self) -> int | None:
        """Among the lines of words above the data, the first full one after the last blank line."""
        above = [place for place in self.wide if place < self.start]
        if not above:
            return None
        fullest = max(self.lines[place].filled for place in above)
        full = [place for place in above if self.lines[place].filled > 0.75 * fullest]
        if fullest <= 0.75 * self.lines[self.start].filled and self._is_series(self.lines[self.start]):
            return None
        # A comment can be the header, as NumPy writes it, but only the last.
        full = [place for place in full if place == full[-1] or not self.lines[place].is_comment]
        last_two = [place for place in full[-2:] if self._follows_a_gap(place)]
        is_double_spaced = self._follows_a_gap(self.start) and self._follows_a_gap(self.start + 1)
        return last_two[-1] if last_two and not is_double_spaced else full[0]

    def _follows_a_gap(self, place: int) -> bool:
        if not 0 < place < len(self.lines):
            return False
        before = self.lines[place - 1]
        breaks = sum(spell(cell).count("\n") for cell in before.cells)
        return self.lines[place].number > before.number + breaks + 1

    def begins_with_header(self) -> bool:
        """Whether the first line that could be data is names all the same."""
        first = self.lines[self.start]
        alike, unlike = self.compare(first)
        if not alike and not unlike:
            return not self._recurs(first)
        if unlike >= alike or self._is_series(first):
            return True
        if unlike:
            raise _names_or_data(first, "has both words and numbers where the rest has numbers")
        return False

    def _is_series(self, line: Line) -> bool:
        """Whether the line's numbers are names: years, wavelengths, or pandas' 0, 1, 2."""
        numbers = self._numbers(line)
        below = [self._numbers(other) for other in self.sample if other is not line]
        rises = self.compare(line)[1] > 0 and all(before < after for before, after in pairwise(numbers))
        if not numbers or not below or not (rises or _runs_in_order(numbers)):
            return False
        if len(numbers) > 1 and sum(map(_runs_in_order, below)) > len(below) / 2:
            return False
        if len(numbers) >= 6 or (line.cells[0] == "" and len(numbers) > 1):
            return True
        # So few could be data by chance, unless no other row comes near them.
        rest = [value for row in below for value in row]
        only_whole_row = all(map(float.is_integer, numbers)) and not any(
            all(map(float.is_integer, row)) for row in below
        )
        near = any(abs(value - numbers[-1]) <= abs(numbers[-1]) / 4 + 2 for value in rest)
        if near and not only_whole_row and len(numbers) > 1 and not rises:
            raise _names_or_data(line, "could be numbered columns, or data")
        return only_whole_row or not near

    def _numbers(self, line: Line) -> list[float]:
        cells = [line.cells[column] for column in self.kinds if column < len(line.cells)]
        parsed = [parse_number(clean(spell(cell))) for cell in cells]
        return [next(v for v in number.values if v == v) for number in parsed if number and not number.unit]


def _names_or_data(line: Line, doubt: str) -> AmbiguousTable:
    return AmbiguousTable(
        f"Line {line.number} ({listed(line.cells)}) {doubt}. "
        f"Add header={line.number} if it holds the column names, or header=false if not."
    )


def _runs_in_order(numbers: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(numbers)]
    if len(numbers) >= 8:
        return min(steps) > 0 or max(steps) < 0
    years = all(number.is_integer() and 1900 <= number <= 2100 for number in numbers)
    counted = numbers in ([0, 1], [0, 1, 2], [1, 2, 3])
    even = counted or (len(numbers) >= 4 and len(set(steps)) == 1 and steps[0] > 0)
    return bool(numbers) and (even or (years and all(step > 0 for step in steps)))


def _line_with_names(lines: Sequence[Line], expected: Collection[str]) -> int | None:
    for place, line in enumerate(lines if expected else ()):
        if 2 * sum(_as_name(cell).casefold() in expected for cell in line.cells) > len(expected):
            return place
    return None


def _as_name(cell: Cell) -> str:
    name = clean(spell(cell))
    return re.sub(r"\s*[\r\n]\s*", " ", name) if "\n" in name or "\r" in name else name


def _header_at(lines: Sequence[Line], place: int) -> Header:
    line, body = lines[place], lines[place + 1 :]
    names = [_as_name(cell) for cell in line.cells]
    notes = _skipped(lines[:place], f"Line {line.number} is the header")
    if names[0] == "#" and body and len(names) > common_width(body):
        del names[0]
    elif re.match(r"# (?!of )", names[0]):  # As NumPy writes it.
        names[0] = names[0][2:]
        notes.append("The # before the first column's name is taken for a comment sign.")
    if body:
        width = common_width(body)
        while len(names) > width and not names[-1]:
            names.pop()
        if width == len(names) + 1 and _begin_with_row_names(body):
            names.insert(0, "")
        elif width > len(names) and not any(cell != "" for row in body for cell in row.cells[len(names) :]):
            names += [""] * (width - len(names))
    return Header(names, line.number + 1, notes=notes)


def _is_one_column_from_r(lines: Sequence[Line], width: int) -> bool:
    """Its name, alone above the row names and the values, would pass for a title."""
    is_narrow = (len(lines[0].cells), width) == (1, 2) and lines[0].begins_with_quote
    return is_narrow and lines[1].begins_with_quote and lines[1].cells[0] == "1"


def _begin_with_row_names(body: Sequence[Line]) -> bool:
    """R writes no header cell above them. Without a clear sign of that, the header may just be short."""
    firsts = [clean(spell(line.cells[0])) for line in body]
    if len(set(firsts)) < len(firsts) or all(line.cells[-1] == "" for line in body):
        return False
    counted = any(firsts == [str(start + row) for row in range(len(firsts))] for start in (0, 1))
    return counted or all(line.begins_with_quote for line in body)


def _no_header(lines: Sequence[Line], place: int, width: int) -> Header:
    # Rows that are mostly empty are still data; a title has one cell.
    while place and len(lines[place - 1].cells) == width and not _is_title(lines[place - 1], width):
        place -= 1
    notes = ["There is no header, so the columns are named column_1, column_2 and so on."]
    notes += _skipped(lines[:place], f"The data begin at line {lines[place].number}")
    return Header([""] * width, lines[place].number, found=False, notes=notes)


def _is_title(line: Line, width: int) -> bool:
    return line.filled == 1 < width and kind_of(line.cells[0], Missing(())) == "word"


def _refuse_if_names_are_above(lines: Sequence[Line], start: int, width: int) -> None:
    line = lines[max(start - 1, 0)]
    words = sum(kind_of(cell, Missing(())) == "word" for cell in line.cells[:_COLUMNS_JUDGED])
    if start and words == line.filled > 1 and not line.is_comment:
        raise AmbiguousTable(
            f"Line {line.number} ({listed(line.cells)}) has {line.filled} names, but the rows under it have "
            f"{width} cells. Add header={line.number} if it is the header, or header=false if there is none."
        )


def _skipped(above: Sequence[Line], fact: str) -> list[str]:
    titles = [" ".join(spell(cell) for cell in line.cells[:20] if cell != "") for line in above]
    return [f"{fact}; left out above it: {listed(titles, 3)}."] if above else []


def _refuse_units(lines: Sequence[Line], width: int, missing: Missing) -> None:
    first, rest = lines[0], lines[1:]
    if len(first.cells) != width or len(rest[0].cells) != width:
        return
    alike, unlike = _Body(rest[:4], width, missing).compare(first)
    if unlike and not alike:
        raise AmbiguousTable(
            f"Line {first.number} ({listed(first.cells)}) has words where the rows under it have numbers "
            f"or dates. Add skip=1 if it holds units, header={first.number} if it is the header, "
            "or keep=1 if it is data."
        )
