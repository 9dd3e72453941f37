"""Our side of the default-fit benchmarks."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import mrgl

rows, columns, family = int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
length = Path(sys.argv[1]).stat().st_size // 8 // (columns + 1)


places = {f"x{at}": at for at in range(columns)} | {"y": columns}


def read(names, start, stop):
    """Only these cells, so that the test rows add nothing to the fit's peak memory."""
    return {
        name: np.fromfile(sys.argv[1], count=stop - start, offset=8 * (places[name] * length + start))
        for name in names
    }


training = read(places, 0, rows)
start = time.perf_counter()
model = mrgl.fit(training, {"target": "y", "family": family})
seconds = time.perf_counter() - start

predictions = model.predict(read(["y", *(column.name for column in model.inputs)], rows, length)).predictions
print(json.dumps({"seconds": seconds, "predictions": predictions.tolist()}))
