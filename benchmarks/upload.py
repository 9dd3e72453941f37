"""Uploading a CSV, against pandas.read_csv on the same file."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from app.tables import Limits, ReadOptions, read_upload
from benchmarks.harness import PeakMemory, median_seconds, print_table
from tests.service.server import Service

SHAPES = [(1_000_000, 20), (500, 20_000)]


def write_csv(path: Path, rows: int, columns: int) -> None:
    values = np.random.default_rng(0).normal(size=(columns, rows)).round(6)
    pyarrow.csv.write_csv(pa.table({f"x{column}": cells for column, cells in enumerate(values)}), path)


def measure(rows: int, columns: int, folder: Path) -> list[object]:
    file = folder / "table.csv"
    write_csv(file, rows, columns)
    pandas_default = median_seconds(lambda: pd.read_csv(file))
    with pd.option_context("mode.max_threads", 1):
        pandas_one_thread = median_seconds(lambda: pd.read_csv(file))
    reader = median_seconds(lambda: read_upload(file, folder / "columns", ReadOptions(), Limits()))
    with Service(folder / "service", workers=0) as service:
        service.upload(b"x,y\n1,2\n")
        # -T streams the file; --data-binary would first read all of it into curl's memory.
        curl = ["curl", "-sSf", "-o", "/dev/null", "-X", "POST", "-T", file, f"{service.url}/v1/datasets"]
        with PeakMemory(service.process.pid) as memory:
            subprocess.run(curl, check=True)
        upload = median_seconds(lambda: subprocess.run(curl, check=True))
    size = file.stat().st_size
    times = [upload, reader, pandas_default, pandas_one_thread]
    return [f"{rows:,} × {columns:,}", size / 1e6, *times, upload / pandas_default, memory.growth / size]


def figures() -> Iterator[list[object]]:
    for rows, columns in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            yield measure(rows, columns, Path(folder))


def main() -> None:
    peer = f"pandas {pd.__version__}"
    times = ["Upload, s", "Reader alone, s", f"{peer}, s", "pandas, one thread, s"]
    print_table(["Table", "MB", *times, "Upload ÷ pandas", "Memory growth ÷ file"], figures())
