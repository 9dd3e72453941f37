"""Seeded random tables."""

import random
import struct

import pytest

from app.tables import AmbiguousTable
from tests.tables.dialects import as_read, random_form, random_table
from tests.tables.fuzzing import try_seed
from tests.tables.reading import predict, read, read_column, upload
from tests.tables.writing import as_rows


def round_trip(seed):
    """Whether the table could be read without options."""
    draw = random.Random(seed)
    table = random_table(draw)
    body, settling = random_form(draw, table)
    try:
        result, unaided = upload(body), True
    except AmbiguousTable as refusal:
        assert "decimal=" in str(refusal) or "date_format=" in str(refusal), seed  # noqa: PT017
        result, unaided = upload(body, **settling), False
    assert result.columns == as_read(table), seed
    predicted = predict(result.reader(), body)
    rows = as_rows({name: predicted[name] for name in table})
    assert [row for row in rows if row.count(None) < len(row)] == as_rows(as_read(table)), seed
    return unaided


@pytest.mark.usefixtures("small_blocks")
def test_a_table_in_a_random_dialect_reads_back_the_same_and_seldom_needs_an_option():
    assert sum(map(round_trip, range(400))) > 360


@pytest.mark.usefixtures("small_blocks")
def test_a_damaged_table_is_read_or_clearly_refused():
    assert {try_seed(seed) for seed in range(400)} >= {"read", "ambiguous_table", "unreadable_table"}


def test_any_float_reads_back_to_the_bit_plainly_or_with_a_sign():
    draw = random.Random(0)
    values = [value for (value,) in struct.iter_unpack("d", draw.randbytes(8000)) if value == value]
    assert read("x,y\n" + "".join(f"{value!r},a\n" for value in values))["x"] == values
    assert read_column(*(f"{value!r} €".replace(".", ",") for value in values)) == values
