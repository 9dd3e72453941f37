"""Run SQL on a table in SQLite and in DuckDB."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pyarrow as pa

from tests.views.tables import cells


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_sqlite(sql, columns, table="data", declared=""):
    """`declared` is the type of every column. Dates are ISO text."""
    with closing(sqlite3.connect(":memory:")) as database:
        names = ", ".join(f"{quoted(name)} {declared}" for name in columns)
        database.execute(f"CREATE TABLE {quoted(table)} ({names})")
        marks = ", ".join("?" * len(columns))
        database.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", cells(columns))
        return _predictions(database.execute(sql))


def in_duckdb(sql, columns, table="data"):
    """Dates are timestamps, and a missing number stays NaN."""
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.from_arrow(pa.table(columns)).create_view("incoming")
        database.execute(f"CREATE TABLE {quoted(table)} AS FROM incoming")
        return _predictions(database.execute(sql))


def _predictions(cursor):
    assert cursor.description[0][0] == "prediction"
    return np.array([row[0] for row in cursor.fetchall()], float)


def assert_sql_gives(expected, sql, columns, table="data"):
    for engine in (in_sqlite, in_duckdb):
        found = engine(sql, columns, table)
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=engine.__name__)
