"""Our side of the default-fit benchmarks."""

import json
import sys
import time

import numpy as np

import mrgl

rows, columns, family = int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
# Mapped, so that the test rows take no memory until the fit is over.
data = np.asarray(np.memmap(sys.argv[1], np.float64, "r")).reshape(columns + 1, -1)
names = [*(f"x{at}" for at in range(columns)), "y"]
training = dict(zip(names, data[:, :rows], strict=True))

start = time.perf_counter()
model = mrgl.fit(training, {"target": "y", "family": family})
seconds = time.perf_counter() - start

predictions = model.predict(dict(zip(names, data[:, rows:], strict=True))).predictions
print(json.dumps({"seconds": seconds, "predictions": predictions.tolist()}))
