"""Damage tables at random: each must be read or clearly refused.

For a long run: python -m tests.tables.fuzzing SECONDS [FIRST_SEED]
"""

import random
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from itertools import count

from app.tables import Limits, TableError
from mrgl.errors import InvalidData
from tests.tables.dialects import random_form, random_table
from tests.tables.reading import predict, upload

SCRAPS = [
    *(bytes([byte]) for byte in b'"\n\r,;\t| .-%$(){}[]:\\\x00\x1a\x81\xe9\xff#'),
    *(
        word.encode()
        for word in ["1e999", "9" * 500, "nan", "inf", "٣", "²", "null", "Total", "sep=;\n", "\ufeff"]
    ),
    *(
        word.encode()
        for word in ["0001-01-01 00:00+14", "9999-12-31 24:00", "99:00", "\\ud800", "1e-400%", '""']
    ),
]
OPTIONS = {
    "delimiter": [",", ";", "tab", "space", '"', "é", "1"],
    "decimal": [".", ","],
    "header": ["true", "false", "0", "1", "2", "7"],
    "missing": [["-1"], ["1,5"], [""], ["inf"], ["a,b"]],
    "date_format": ["dmy", "ymd", "%d/%m/%Y", "%Y%m%d", "%", "%d%d", "%H", "%j %z", "%Y\x00"],
    "sheet": ["1", "0", "data"],
    "text": [["price"], ["n"], ["column_1"]],
    "skip": [[1], [-1], [0], [2, 2], [10**30]],
    "keep": [[1, -1]],
    "ragged": ["fill", "skip"],
    "repeated": ["rename"],
}


def damaged(draw, body):
    body = bytearray(body)
    for _ in range(draw.choice([1, 1, 2, 4, 20])):
        start = draw.randint(0, min(len(body), draw.choice([30, 300, 10**9])))
        end = start + draw.choice([0, 0, 1, 1, 2, 8, 50, 10**9])
        body[start:end] = draw.choice([b"", draw.randbytes(1), draw.choice(SCRAPS), body[start:end][:50] * 2])
    return bytes(body)


def try_seed(seed):
    """Any exception from here is a fault."""
    draw = random.Random(seed)
    table = random_table(draw)
    whole, settling = random_form(draw, table)
    body = damaged(draw, whole)
    options = {name: draw.choice(values) for name, values in OPTIONS.items() if draw.random() < 0.1}
    with suppress(TableError, InvalidData):
        predict(upload(whole, **settling).reader(), body, **options)
    try:
        result = upload(body, Limits(max_bytes=2**26), **options)
    except TableError as refusal:
        assert 10 < len(str(refusal).encode()) < 4000  # noqa: PT017
        return refusal.code
    result.description.model_dump_json()
    names = [column.name for column in result.description.columns]
    for table in (result.stored.open(), result.stored.open(names)):
        assert all(len(table.load(name).values) == result.description.rows for name in names)
    return "read"


def main(seconds, first_seed=0):
    warnings.simplefilter("error")
    outcomes, end = Counter(), time.monotonic() + seconds
    for seed in count(first_seed):
        try:
            outcomes[try_seed(seed)] += 1
        except Exception:
            outcomes["fault"] += 1
            print(f"seed {seed}: {traceback.format_exc(-2)}", flush=True)
        if time.monotonic() > end:
            break
    print(dict(outcomes))
    return min(outcomes["fault"], 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
