"""What settles `1,234` and `01/02/2024` when their own column does not."""

from collections.abc import Collection
from urllib.parse import quote

from app.tables.cells import Missing
from app.tables.dates import ORDERS
from app.tables.description import Layout, Reading, Style
from app.tables.errors import UnreadableTable, listed, shown
from app.tables.numbers import MARKS
from app.tables.options import Decimal, ReadOptions


class Conventions:
    """In order of authority: the caller's options, the table's other columns, the training table."""

    def __init__(self, options: ReadOptions, layout: Layout, training: Reading | None = None) -> None:
        inherited = training.options if training else options
        self.options, self.layout, self.training = options, layout, training
        self.trained = training.style if training else Style()
        self.missing = Missing([*options.missing, *inherited.missing])
        self.pattern, self.order = _date_format(options.date_format)
        if not options.date_format and "%" in (inherited.date_format or ""):
            self.pattern, self.order = _date_format(inherited.date_format)
        self.proved: set[str] = set()
        """Decimal marks and date orders that some column of this table leaves no doubt about."""
        self.missing_seen: set[str] = set()
        self.thousands = options.decimal is not None
        self.date_orders: dict[str, str] = {}
        self.units: dict[str, str] = {}
        self.departures: dict[str, str] = {}
        """By column: how it was read differently from the training column."""
        self._noted: dict[str, list[str]] = {}

    def decimal_for(self, mark: Decimal) -> Decimal | None:
        """The decimal mark of a column whose cells all look like 1,234, or like 1.234, as `mark` says."""
        if self.options.decimal:
            return self.options.decimal
        proved = [decimal for decimal in MARKS if decimal in self.proved]
        # Where commas part the cells, one stray 1,5 must not make 1.234 a thousand.
        stray = (
            proved == [","] and mark == "." and self.layout.delimiter == "," and self.trained.decimal != ","
        )
        if proved:
            return None if len(proved) > 1 or stray else proved[0]
        if self.training and (trained := self.trained.decimal):
            alike = self.layout.delimiter in (self.training.layout.delimiter, None)
            # A new delimiter that goes with the other mark hints that the table comes from another place.
            foreign = not alike and self.layout.delimiter == (";" if trained == "." else ",")
            if trained == mark or self.trained.thousands:
                return None if foreign or (trained != mark == "." and not alike) else trained
        # Semicolons are the sign of a place where the comma is the decimal mark.
        return "." if mark == "." and self.layout.delimiter != ";" else None

    def order_for(self, name: str, possible: Collection[str]) -> str | None:
        proved = self.proved.intersection(possible)
        if len(proved) == 1:
            return proved.pop()
        trained = self.trained.date_orders.get(name)
        return trained if trained in possible else None

    def note(self, decision: str, name: str) -> None:
        """Columns that share a decision share a note."""
        self._noted.setdefault(decision, []).append(name)

    def notes(self) -> list[str]:
        notes = [f"{decision}: {listed(names)}." for decision, names in self._noted.items()]
        if self.style().decimal == ",":
            notes.insert(0, "The decimal mark is a comma.")
        if spellings := sorted(self.missing_seen.union(self.options.missing) - {""}):
            notes.append(f"Read as missing: {listed(spellings, 10)}.")
        return notes

    def style(self) -> Style:
        proved = [decimal for decimal in MARKS if decimal in self.proved]
        decimal = self.options.decimal or (proved[0] if len(proved) == 1 else None)
        return Style(
            decimal=decimal, thousands=self.thousands, date_orders=self.date_orders, units=self.units
        )


def parameter(name: str, value: object) -> str:
    """A query parameter that can be pasted into a URL."""
    return f"{name}={quote(str(value)[:200], safe='')}"


def _date_format(given: str | None) -> tuple[str | None, str | None]:
    """The strptime pattern, and the order of day, month and year, which also holds for other spellings."""
    if not given:
        return None, None
    if given.lower() in ORDERS:
        return None, given.lower()
    if "%" not in given:
        raise UnreadableTable(
            f"date_format={shown(given)} is not dmy, mdy, ymd or a strptime format. In a URL, write % as %25."
        )
    places = {part: given.replace("%Y", "%y").find(f"%{part}") for part in "dmy"}
    order = "".join(sorted(places, key=places.__getitem__))
    return given, order if order in ORDERS and min(places.values()) >= 0 else None
