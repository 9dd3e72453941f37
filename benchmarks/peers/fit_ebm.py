"""An explainable boosting machine without interactions, otherwise at its defaults."""

import json
import os
import sys
import time

import numpy as np
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from sklearn.base import clone

rows, columns, family = int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
data = np.fromfile(sys.argv[1]).reshape(columns + 1, -1).T
options = {"interactions": 0, "n_jobs": int(os.environ["OMP_NUM_THREADS"])}
if family == "binomial":
    model = ExplainableBoostingClassifier(**options)
else:
    model = ExplainableBoostingRegressor(
        objective="poisson_deviance" if family == "poisson" else "rmse", **options
    )

# Starts its pool of processes, which would otherwise outweigh a small fit.
clone(model).set_params(max_rounds=1).fit(data[:100, :1], data[:100, -1])

start = time.perf_counter()
model.fit(data[:rows, :-1], data[:rows, -1])
seconds = time.perf_counter() - start

new = data[rows:, :-1]
predictions = model.predict_proba(new)[:, 1] if family == "binomial" else model.predict(new)
print(json.dumps({"seconds": seconds, "predictions": predictions.tolist()}))
