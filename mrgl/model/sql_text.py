"""Spell names, values and large expressions so that SQLite, DuckDB and PostgreSQL read them alike."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

from mrgl.errors import InvalidSpec

# Long sums and searches become trees. SQLite allows an expression 1,000 deep, but only 100 open parts.
_TERMS_IN_A_SUM = 32
_BRANCHES_IN_A_SEARCH = 8


def name(text: str) -> str:
    return _quoted(text, '"')


def string(text: str) -> str:
    return _quoted(text, "'")


def _quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise InvalidSpec(f"{text[:80]!r} holds a NUL character, which SQL cannot spell. Rename it.")
    return mark + text.replace(mark, 2 * mark) + mark


def table_name(text: str) -> str:
    """Plain words joined by dots are a schema and a table. Anything else is one name."""
    if not text:
        raise InvalidSpec("The table's name is empty. Name the table that the SQL will read.")
    return ".".join(map(name, text.split("."))) if re.fullmatch(r"\w+(\.\w+)+", text) else name(text)


def fold(text: str) -> str:
    """What SQLite's LOWER gives."""
    return text.encode().lower().decode()


def number(value: float) -> str:
    """Without an exponent, DuckDB would compute in decimals of fixed precision."""
    text = repr(float(value) + 0.0)
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {number(abs(value))}"


def exact(value: float) -> str:
    """For the edge of a step. SQLite reads some decimals wrongly in the last bit, but never these."""
    if value == round(value) and abs(value) < 2**53:
        return number(value)
    fraction, exponent = math.frexp(value)
    return f"{int(fraction * 2**53)} * POWER({as_number('2')}, {exponent - 53})"


def as_text(value: str) -> str:
    return f"CAST({value} AS VARCHAR)"


def as_number(value: str) -> str:
    return f"CAST({value} AS DOUBLE PRECISION)"


def select(columns: list[str], source: str) -> str:
    return "SELECT\n" + ",\n".join(columns) + f"\nFROM {source} AS t"


def case(branches: list[str], subject: str = "") -> str:
    # Nothing is indented, since a name or a label may hold a line break.
    return "\n".join([f"CASE {subject}".rstrip(), *branches, "END"])


def total(terms: list[str], plus: str) -> str:
    while len(terms) > _TERMS_IN_A_SUM:
        starts = range(0, len(terms), _TERMS_IN_A_SUM)
        terms = [f"({plus.join(terms[start : start + _TERMS_IN_A_SUM])})" for start in starts]
    return plus.join(terms)


def ranges(x: str, bounds: list[str], formulas: list[str]) -> list[str]:
    """The branches that pick formula i where bounds[i − 1] ≤ x < bounds[i]. None is taken for a NULL."""
    while len(formulas) > _BRANCHES_IN_A_SEARCH:
        size = _BRANCHES_IN_A_SEARCH
        formulas = [
            case(ranges(x, bounds[start : start + size - 1], formulas[start : start + size]))
            for start in range(0, len(formulas), size)
        ]
        bounds = bounds[size - 1 :: size]
    tests = [*(f"< {bound}" for bound in bounds), "IS NOT NULL"]
    return [f"WHEN {x} {test} THEN {formula}" for test, formula in zip(tests, formulas, strict=True)]


def lookup(key: str, values: Mapping[str, float], otherwise: str) -> str:
    """The value of the literal that equals `key`. Many literals with one value become a set."""
    by_value = defaultdict(list)
    for literal, value in values.items():
        by_value[number(value)].append(literal)
    singles, sets = [], []
    for result, literals in by_value.items():
        if len(literals) > _BRANCHES_IN_A_SEARCH:
            sets.append(f"WHEN {key} IN ({', '.join(literals)}) THEN {result}")
        else:
            singles += [f"WHEN {literal} THEN {result}" for literal in literals]
    if sets:
        otherwise = case([*sets, f"ELSE {otherwise}"])
    return case([*singles, f"ELSE {otherwise}"], key) if singles else otherwise


def seconds(text: str) -> str:
    """Seconds since 1970 of ISO 8601 text, or NULL. The engines have no date function in common."""

    def digits(of: str, start: int, count: int) -> str:
        return as_number(f"'0' || SUBSTR({of}, {start}, {count})")

    zone = f"LTRIM(SUBSTR({text}, 12), '0123456789:.')"
    clock = f"SUBSTR({text}, 12, LENGTH(SUBSTR({text}, 12)) - LENGTH({zone}))"
    shift = f"REPLACE(REPLACE({zone}, ':', ''), ' ', '')"
    # Years that start in March end with their leap day.
    months = f"(12 * {digits(text, 1, 4)} + {digits(text, 6, 2)} - 3)"
    year = f"FLOOR({months} / 12)"
    days = (
        f"365 * {year} + FLOOR({year} / 4) - FLOOR({year} / 100) + FLOOR({year} / 400)\n"
        f"+ FLOOR((153 * ({months} - 12 * {year}) + 2) / 5) + {digits(text, 9, 2)} - 719469"
    )
    sign = f"CASE SUBSTR({shift}, 1, 1) WHEN '+' THEN -1 ELSE 1 END"
    parts = [
        f"86400 * ({days})",
        f"3600 * {digits(clock, 1, 2)} + 60 * {digits(clock, 4, 2)}",
        f"{sign} * (3600 * {digits(shift, 2, 2)} + 60 * {digits(shift, 4, 2)})",
        digits(clock, 7, 20),
    ]
    is_iso = f"{text} LIKE '____-__-__%' AND LTRIM({shift}, '-+0123456789') IN ('', 'Z')"
    return case([f"WHEN {is_iso} THEN", "\n+ ".join(parts)])
