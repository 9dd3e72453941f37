"""JSON as records, as columns, or as one record on each line."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import pydantic_core

from app.tables.blocks import Block, ListBlock
from app.tables.cells import Cell, clean
from app.tables.description import Layout
from app.tables.errors import AmbiguousTable, UnreadableTable, listed, shown
from app.tables.grid import Grid, Request, distinct_names
from app.tables.source import Source

Record = dict[str, Any]
BLOCK_CELLS = 2**17
_SHAPES = 'Send records, as [{"x": 1}, {"x": 2}] or {"rows": [...]}, or columns, as {"x": [1, 2]}.'


def open_json(source: Source, request: Request) -> Grid:
    if _is_json_lines(source):
        return _from_records(lambda: _json_lines(source), request)
    match document := parse_json(source.read()):
        case list():
            return _from_records(lambda: document, request)
        case {"columns": list(names), "data": list(rows)} if all(isinstance(row, list) for row in rows):
            if any(len(row) != len(names) for row in rows):
                raise UnreadableTable(f"Each row of 'data' needs {len(names)} cells, as in 'columns'.")
            columns = [[row[place] for row in rows] for place in range(len(names))]
            return _from_columns(list(map(str, names)), columns, request)
        case dict():
            return _from_object(document, request)
    raise UnreadableTable(f"The JSON is not a table. {_SHAPES}")


def parse_json(text: bytes, line: int | None = None) -> Any:
    """Python's NaN and Infinity are taken. A repeated key is not, as one of its values would be lost."""
    try:
        document = pydantic_core.from_json(text, cache_strings="keys")
        # Looking for repeats is slow, and needless when every key in the text can be counted in the result.
        if text.count(b'":') != _count_keys(document):
            json.loads(text, object_pairs_hook=_refuse_repeats, parse_float=len, parse_int=len)
    except AmbiguousTable:
        raise
    except (ValueError, RecursionError) as error:
        place = f" on line {line}" if line else ""
        joined = " curl -d joins the lines of JSON Lines: use --data-binary." if b"}{" in text else ""
        raise UnreadableTable(f"The JSON{place} is not valid: {error}.{joined}") from None
    return document


def _count_keys(document: Any) -> int:
    if isinstance(document, dict):
        rows = document.get("rows")
        return len(document) + (_count_keys(rows) if rows else 0)
    return sum(len(row) for row in document if isinstance(row, dict)) if isinstance(document, list) else 0


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        raise AmbiguousTable(
            f"An object in the JSON repeats the key {listed(repeated)}. Rename or remove one."
        )


def _is_json_lines(source: Source) -> bool:
    lines = filter(None, map(bytes.strip, _lines(source)))
    first, second = next(lines, b""), next(lines, b"")
    return first.startswith(b"{") and first.endswith(b"}") and second.startswith(b"{")


def _json_lines(source: Source) -> Iterator[Any]:
    return (parse_json(line, number) for number, line in enumerate(_lines(source), 1) if line.strip())


def _lines(source: Source) -> Iterator[bytes]:
    with source.open() as stream:
        for line in stream:
            yield from line.splitlines() if b"\r" in line else [line]


def _from_object(document: Record, request: Request) -> Grid:
    values = list(document.values())
    tables = [
        key
        for key, value in document.items()
        if isinstance(value, list) and (isinstance(value[0], dict) if value else key == "rows")
    ]
    if len(tables) == 1 and sum(isinstance(value, list) for value in values) == 1:
        grid = _from_records(lambda: document[tables[0]], request)
        if others := [key for key in document if key != tables[0]]:
            grid.note(f"The rows are those under {shown(tables[0])}; left out: {listed(others)}.")
        return grid
    if "rows" in document and len(document) == 1 and "rows" not in request.expected:
        raise UnreadableTable(f"'rows' must be a list of objects. {_SHAPES}")
    if values and all(isinstance(value, list) for value in values):
        return _from_columns(list(document), values, request)
    if values and all(isinstance(value, dict) for value in values):
        # pandas writes {column: {row: cell}} by default, and {row: {column: cell}} on request.
        if all(key.isdecimal() for key in document) and not all(key.isdecimal() for key in values[0]):
            return _from_records(lambda: values, request)
        rows = dict.fromkeys(chain.from_iterable(values))
        request.limits.check_shape(len(rows), len(values))
        return _from_columns(list(document), [list(map(value.get, rows)) for value in values], request)
    if not values or any(isinstance(value, list) for value in values):
        raise UnreadableTable(f"The JSON is not a table. {_SHAPES}")
    return _from_records(lambda: [document], request)


def _from_records(records: Callable[[], Iterable[Any]], request: Request) -> Grid:
    keys: Record = {}
    for row, record in enumerate(records(), 1):
        if not isinstance(record, dict):
            raise UnreadableTable(f"Row {row} of the JSON is not an object. {_SHAPES}")
        keys.update(record)
        request.limits.check_shape(row, len(keys))
    # Records from different hands may spell one name in different Unicode forms.
    spellings: dict[str, list[str]] = {}
    for key in keys:
        spellings.setdefault(clean(key), []).append(key)

    def column(batch: Sequence[Record], first: str, *others: str) -> list[Cell]:
        cells = [record.get(first) for record in batch]
        for other in others:
            cells = [record.get(other, cell) for record, cell in zip(batch, cells, strict=True)]
        return as_json_cells(cells)

    for same in (same for same in spellings.values() if len(same) > 1):
        for record in records():
            _refuse_repeats([(clean(key), None) for key in same if key in record])

    def blocks() -> Iterator[Block]:
        remaining = iter(records())
        while batch := list(islice(remaining, max(64, BLOCK_CELLS // max(len(keys), 1)))):
            yield ListBlock([column(batch, *same) for same in spellings.values()], len(batch))

    return _grid(list(spellings), blocks, request)


def _from_columns(names: list[str], columns: Sequence[list[Any]], request: Request) -> Grid:
    rows = len(columns[0]) if columns else 0
    request.limits.check_shape(rows, len(names))
    for name, column in zip(names, columns, strict=True):
        if len(column) != rows:
            raise UnreadableTable(
                f"Column {shown(name)} has {len(column)} values, but {shown(names[0])} has {rows}."
            )
    block = ListBlock([as_json_cells(column) for column in columns], rows)
    return _grid([clean(name) for name in names], lambda: iter([block] if rows else []), request)


def _grid(names: list[str], blocks: Callable[[], Iterator[Block]], request: Request) -> Grid:
    return Grid(Layout(format="json", names=distinct_names(names)), names, blocks, request)


def as_json_cells(values: list[Any]) -> list[Cell]:
    """Booleans, lists and objects become the text that spells them."""
    if {str, int, float}.issuperset(map(type, values)):
        return values
    return [
        value
        if type(value) in (str, int, float)
        else ""
        if value is None
        else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
