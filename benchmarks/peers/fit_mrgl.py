"""Our side of the default-fit benchmarks."""

import json
import sys
import time
from pathlib import Path

import numpy as np

import mrgl

rows, columns, family = int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
length = Path(sys.argv[1]).stat().st_size // 8 // (columns + 1)


def read(start, stop):
    """Only these rows, so that the test rows take no memory until the fit is over."""
    names = [*(f"x{at}" for at in range(columns)), "y"]
    return {
        name: np.fromfile(sys.argv[1], count=stop - start, offset=8 * (at * length + start))
        for at, name in enumerate(names)
    }


training = read(0, rows)
start = time.perf_counter()
model = mrgl.fit(training, {"target": "y", "family": family})
seconds = time.perf_counter() - start

predictions = model.predict(read(rows, length)).predictions
print(json.dumps({"seconds": seconds, "predictions": predictions.tolist()}))
