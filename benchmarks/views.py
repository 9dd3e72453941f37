"""Time all that reads a fitted model over HTTP, on small and very large models; then batch scoring."""

import io
import tempfile
import time

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.harness import PeakMemory, median_seconds, print_table
from tests.service.server import Service

# Rows, columns, and the columns that matter.
SHAPES = {"small": (1000, 10, 4), "wide": (500, 20_000, 4), "dense": (4000, 200, 200)}
BATCH_ROWS, BATCH_TERMS = (300_000, 3_000_000), 20


def table(rows, columns, signals, names=None):
    random = np.random.default_rng(0)
    x = random.random((columns, rows), np.float32).round(3)
    y = np.sin(5 * x[:signals]).sum(axis=0) + random.normal(0, 0.5, rows)
    content = io.BytesIO()
    named = dict(zip(names or [f"x{at}" for at in range(columns)], x.astype(float), strict=True))
    parquet.write_table(pa.table(named | {"y": y, "id": np.arange(rows)}), content)
    return content.getvalue()


def time_routes(service, shape):
    model = service.fit(
        service.upload(table(*shape)), exclude=["id"], max_level=3 if shape[2] > 100 else None
    )
    inputs = [column["name"] for column in service.model(model)["inputs"]]
    rows = {"dataset_id": service.upload(table(10_000, len(inputs), shape[2], inputs))}

    def call(route, method="GET", **options):
        return lambda: service.http.request(method, f"/v1/models/{route}", **options).raise_for_status()

    file = call(f"{model}/export")().content
    calls = {
        "Model, with its summary": call(model),
        "Components": call(f"{model}/components"),
        "Components, a page of up to 1,000": call(f"{model}/components?all=true"),
        "One component": call(f"{model}/components/x0"),
        "Curve as SVG": call(f"{model}/components/x0?format=svg"),
        "Curve as PNG": call(f"{model}/components/x0?format=png"),
        "Levels as SVG": call(f"{model}/components/x0?format=svg&view=levels"),
        "Map as SVG": call(f"{model}/components?format=svg"),
        "Path as SVG": call(f"{model}/path?format=svg"),
        "Export JSON": call(f"{model}/export"),
        "Export SQL": call(f"{model}/export?format=sql"),
        "Import": call("import", "POST", content=file),
        "Predict 1 row, with an interval": call(
            f"{model}/predict?interval=prediction", "POST", json={"rows": [dict.fromkeys(inputs, 0.5)]}
        ),
        "Predict 10,000 rows": call(f"{model}/predict", "POST", json=rows),
        "The same with intervals": call(f"{model}/predict?interval=prediction", "POST", json=rows),
        "Evaluate 10,000 rows": call(f"{model}/evaluate", "POST", json=rows),
    }
    figures = {"Terms selected": len(inputs), "Model file, MB": len(file) / 1e6}
    return figures | {f"{name}, ms": 1000 * median_seconds(work, 3) for name, work in calls.items()}


def time_batches(service):
    model = service.fit(service.upload(table(5000, BATCH_TERMS, BATCH_TERMS)), exclude=["id"])
    for rows in BATCH_ROWS:
        body = {"dataset_id": service.upload(table(rows, BATCH_TERMS, BATCH_TERMS))}
        for query in ("", "ids=id"):
            url, first, lines = f"/v1/models/{model}/predict?{query}", None, 0
            with PeakMemory(service.process.pid) as memory:
                start = time.perf_counter()
                with service.http.stream("POST", url, json=body, headers={"Accept": "text/csv"}) as reply:
                    for chunk in reply.iter_bytes():
                        first, lines = first or time.perf_counter() - start, lines + chunk.count(b"\n")
                seconds = time.perf_counter() - start
            assert lines == rows + 1
            yield rows, "yes" if query else "no", first, seconds, memory.growth / 1e6


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        figures = [time_routes(service, shape) for shape in SHAPES.values()]
        print_table(["", *SHAPES], ([name, *(each[name] for each in figures)] for name in figures[0]))
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        print_table(
            ["Rows", "Id column", "First byte, s", "All, s", "Memory added, MB"], time_batches(service)
        )
