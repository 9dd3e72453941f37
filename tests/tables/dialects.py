"""Random tables, written in random dialects."""

import csv
import gzip
import io
import json
import unicodedata
from datetime import datetime, timedelta

from mrgl.table import spell_date
from tests.tables.writing import as_parquet, as_rows, as_xlsx

WORDS = [
    "Zürich",
    "New York",
    "None",
    'a "b"',
    "x,y",
    "p;q",
    "o|o",
    "São Paulo",
    "l'été",
    "two\nlines",
    "€uro",
]
NAMES = ["price", "unit cost", "größe", "a,b", "x (kg)", "Date", "n", "Wert %", "q;r", "café"]
DAY_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
TIME_FORMATS = [" %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S+00:00"]


def random_table(draw):
    """Columns of Python values, with None for a missing cell. The first column has no gaps."""
    rows, start = draw.choice([1, 2, 3, 5, 12, 40, 300]), datetime(2020, 1, 1)
    makers = [
        lambda: float(draw.randint(-5, 5)),
        lambda: float(draw.randint(0, 3_000_000)),
        lambda: round(draw.gauss(0, 2000), 2),
        lambda: round(draw.uniform(0, 9), 3),
        lambda: round(draw.uniform(1, 900), 3),
        lambda: draw.choice(WORDS),
        lambda: draw.choice(WORDS[:3]),
        lambda: draw.random() < 0.5,
        lambda: start + timedelta(days=draw.randint(0, 2000)),
        lambda: start + timedelta(seconds=draw.randint(0, 10**8)),
    ]
    table = {}
    for name in draw.sample(NAMES, draw.randint(2, 7)):
        make, gaps = draw.choice(makers), draw.choice([0, 0, 0.1, 0.6]) if table else 0
        table[name] = [None if draw.random() < gaps else make() for _ in range(rows)]
        if set(table[name]) <= {"None", None}:  # With no other word beside it, None is a missing cell.
            table[name][0] = WORDS[0]
    return table


def as_read(table):
    """What reading any form of the table should give."""

    def cell(value):
        if isinstance(value, datetime):
            return spell_date((value - datetime(1970, 1, 1)).total_seconds())
        return str(value).lower() if isinstance(value, bool) else value

    return {name: list(map(cell, values)) for name, values in table.items()}


def random_form(draw, table):
    """The table's bytes, and the options that settle whatever they may leave open."""
    form = draw.choice(["text"] * 12 + ["records", "lines", "columns", "parquet", "xlsx"])
    if form == "parquet":
        return as_parquet(table), {}
    if form == "xlsx":
        return as_xlsx(data=[["A title"], []] * draw.randint(0, 1) + as_rows(table)), {}
    records = [dict(zip(table, row, strict=True)) for row in as_rows(table)[1:]]
    if form == "text":
        text, options = random_text(draw, table)
    elif form == "lines":
        text, options = "".join(json.dumps(record, default=str) + "\n" for record in records), {}
    else:
        text, options = (
            json.dumps(records if form == "records" else table, default=str, ensure_ascii=False),
            {},
        )
    encoding = draw.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])
    if encoding == "cp1252":
        text = text.replace("−", "-")
    elif draw.random() < 0.3:
        text = unicodedata.normalize("NFD", text)
    body = text.encode(encoding)
    return gzip.compress(body) if draw.random() < 0.1 else body, options


def random_text(draw, table):
    delimiter, decimal, day = draw.choice(",,;;\t| "), draw.choice("..,"), draw.choice(DAY_FORMATS)
    missing = draw.choice(["NA", "N/A", "null", "?"] + [""] * 4 * (delimiter != " "))
    columns = {name: _spelled(draw, values, decimal, day, missing) for name, values in table.items()}
    rows = as_rows(columns)
    if draw.random() < 0.15 and delimiter != " ":
        rows = [[str(number or ""), *row] for number, row in enumerate(rows)]
    if draw.random() < 0.15 and delimiter != " ":
        rows = [[*row, ""] for row in rows]
    if draw.random() < 0.15:
        rows = [[f" {cell} " if cell else cell for cell in row] for row in rows]
    filler = [""] * len(rows[0]) * (delimiter != " ")
    for _ in range(draw.choice([0, 0, 0, 3])):
        rows.insert(draw.randint(1, len(rows)), draw.choice([[], filler]))
    rows[:0] = draw.choice([[], [], [], [["Report"], []], [["Quarterly report", *filler[1:]], filler]])
    text, end = io.StringIO(), draw.choice(["\n", "\r\n", "\r"])
    text.write(f"sep={delimiter}{end}" if draw.random() < 0.1 else "")
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(rows)
    return text.getvalue().replace("\r\n", end), {
        "decimal": decimal,
        "date_format": "mdy" if day.startswith("%m") else "dmy",
    }


def _spelled(draw, values, decimal, day, missing):
    thousands = draw.choice(["", "", "", "." if decimal == "," else ",", "\u00a0"])
    frame, minus = draw.choice(["{}"] * 6 + ["${}", "{} €"]), draw.choice("---−")
    has_time = any(isinstance(value, datetime) and value.time() != datetime.min.time() for value in values)
    moment, case = day + draw.choice(TIME_FORMATS) * has_time, draw.choice([str, str.upper, str.lower])

    def cell(value):
        if isinstance(value, float):
            digits = f"{abs(value):,}".removesuffix(".0").translate({44: thousands, 46: decimal})
            return minus * (value < 0) + frame.format(digits)
        if isinstance(value, datetime):
            return value.strftime(moment)
        return missing if value is None else case(str(value)) if isinstance(value, bool) else value

    return list(map(cell, values))
